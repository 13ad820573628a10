/* SPDX-License-Identifier: MIT */
/*
 * What a recorder does with the tcmd_link in its options:
 *
 *	net_link_open_sink()	if net_link_has_destination(); else its own file sink
 *	net_link_start()	with the metadata captured, before the sink's begin()
 *	  ... tracing ...
 *	net_link_stop()		with tracing off and the last metadata captured,
 *				before the sink's finish()
 */
#ifndef NET_LINK_H
#define NET_LINK_H

#include <stdbool.h>

struct dat_meta;
struct dat_sink;
struct tcmd_error;
struct tcmd_link;

/* True if the recording goes to a peer and not to a file. Accepts NULL. */
bool net_link_has_destination(const struct tcmd_link *link);

/* @output is the file that would have been written; it gets the data if the peer is lost. */
struct tcmd_error *net_link_open_sink(struct tcmd_link *link, const char *output,
				      struct dat_sink **ret);

/*
 * Starts the link's agents, whose files are named after @output, and gives @meta a
 * trace id if it has none. @buffer_dir is the tracefs directory of the first
 * buffer, whose clock peers are aligned with. Does nothing for a NULL link.
 */
struct tcmd_error *net_link_start(struct tcmd_link *link, const char *output,
				  const char *buffer_dir, struct dat_meta *meta);

/*
 * Stops the agents, finishes their files and adds the options that tie them to
 * @meta. Finish the sink even if this fails. Does nothing for a NULL link.
 */
struct tcmd_error *net_link_stop(struct tcmd_link *link, struct dat_meta *meta);

#endif

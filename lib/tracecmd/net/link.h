/* SPDX-License-Identifier: MIT */
/*
 * What a recorder does with the tcmd_link in its options:
 *
 *	net_link_open_sink()	if net_link_has_destination(); else its own file sink
 *	net_link_open_clock()	with the plan applied
 *	net_link_start()	with the metadata captured, before the sink's begin()
 *	  ... tracing ...
 *	net_link_stop()		with tracing off and the last metadata captured,
 *				before the sink's finish()
 *	net_link_close_clock()	before the plan is undone
 *
 * The last four do nothing for a NULL link.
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

/* Peers are aligned with the clock of the buffer in the tracefs directory @buffer_dir. */
struct tcmd_error *net_link_open_clock(struct tcmd_link *link, const char *buffer_dir);
void net_link_close_clock(struct tcmd_link *link);

/* Starts the agents, whose files are named after @output, and gives @meta a trace id. */
struct tcmd_error *net_link_start(struct tcmd_link *link, const char *output,
				  struct dat_meta *meta);

/* Stops the agents and finishes their files. Finish the sink even if this fails. */
struct tcmd_error *net_link_stop(struct tcmd_link *link, struct dat_meta *meta);

#endif

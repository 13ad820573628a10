/* SPDX-License-Identifier: MIT */
/*
 * Sends raw pages to a stock peer, over one socket or FIFO for each CPU. That
 * protocol cannot resume, so once the peer fails the rest goes to a local file.
 */
#ifndef NET_STOCK_PAGE_SENDER_H
#define NET_STOCK_PAGE_SENDER_H

#include "net/conn.h"
#include "trace-dat/write/sink.h"

struct net_page_sender;

/* What these point to must outlive the page sender. */
struct net_page_sender_opts {
	const struct tcmd_observer *observer;
	const char *peer_name;
	const char *rescue_path; /* NULL: a failure of the peer ends the recording */
	uint64_t retry_ns;
	bool datagrams;
};

struct tcmd_error *net_page_sender_create(const struct net_page_sender_opts *opts,
					  const struct dat_meta *meta,
					  struct net_page_sender **ret);
void net_page_sender_destroy(struct net_page_sender *page_sender);

/* Closed at first; the caller connects each before the first chunk. */
struct net_conn *net_page_sender_conn(struct net_page_sender *page_sender, uint32_t buffer,
				      uint32_t cpu);

/* Consumes @why, and sends nothing from now on. Any thread may call it. */
void net_page_sender_fail(struct net_page_sender *page_sender, struct tcmd_error *why);

/* As for a sink. Finishing closes the connections, and returns the peer's failure, if any. */
struct tcmd_error *net_page_sender_chunk(struct net_page_sender *page_sender,
					 const struct dat_sink_chunk *chunk);
struct tcmd_error *net_page_sender_commit(struct net_page_sender *page_sender,
					  const struct dat_meta *meta);
struct tcmd_error *net_page_sender_finish(struct net_page_sender *page_sender,
					  const struct dat_meta *meta);

#endif

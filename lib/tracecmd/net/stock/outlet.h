/* SPDX-License-Identifier: MIT */
/*
 * Sends raw pages to a stock peer, over one socket or FIFO for each CPU. That
 * protocol cannot resume, so once the peer fails the rest goes to a local file.
 */
#ifndef NET_STOCK_OUTLET_H
#define NET_STOCK_OUTLET_H

#include "net/conn.h"
#include "trace-dat/sink.h"

struct net_outlet;

/* What these point to must outlive the outlet. */
struct net_outlet_opts {
	const struct tcmd_observer *observer;
	const char *peer_name;
	const char *rescue_path; /* NULL: a failure of the peer ends the recording */
	uint64_t retry_ns;
	bool datagrams;
};

struct tcmd_error *net_outlet_create(const struct net_outlet_opts *opts,
				     const struct dat_meta *meta, struct net_outlet **ret);
void net_outlet_destroy(struct net_outlet *outlet);

/* Closed at first; the caller connects each before the first chunk. */
struct net_conn *net_outlet_conn(struct net_outlet *outlet, uint32_t buffer, uint32_t cpu);

/* Consumes @why, and sends nothing from now on. Any thread may call it. */
void net_outlet_fail(struct net_outlet *outlet, struct tcmd_error *why);

/* As for a sink. Finishing closes the connections, and returns the peer's failure, if any. */
struct tcmd_error *net_outlet_chunk(struct net_outlet *outlet, const struct dat_sink_chunk *chunk);
struct tcmd_error *net_outlet_commit(struct net_outlet *outlet, const struct dat_meta *meta);
struct tcmd_error *net_outlet_finish(struct net_outlet *outlet, const struct dat_meta *meta);

#endif

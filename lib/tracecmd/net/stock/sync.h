/* SPDX-License-Identifier: MIT */
/* A thread that aligns a guest's clock with its host's, for as long as they record. */
#ifndef NET_STOCK_SYNC_H
#define NET_STOCK_SYNC_H

#include "net/stock/exchange.h"

struct net_sync;

struct net_sync_opts {
	enum net_sync_method method;
	const struct net_trace_clock *clock;
	bool host;

	/* For the host, which measures at the start, at each interval and at the end. */
	uint32_t guest_cpus;
	struct net_vm vm;
	uint64_t interval_ns; /* 0: none */
};

/* Takes over @conn. As the host, returns only after the first round. */
struct tcmd_error *net_sync_start(const struct net_sync_opts *opts, struct net_conn *conn,
				  struct net_sync **ret);

/* These accept NULL. As the host, stopping asks for the last round, and does not wait. */
void net_sync_stop(struct net_sync *sync);
struct tcmd_error *net_sync_finish(struct net_sync *sync);
void net_sync_destroy(struct net_sync *sync);

/* After finishing, as the host: stores the time shift in the guest's metadata. */
struct tcmd_error *net_sync_store(const struct net_sync *sync, uint64_t host_trace_id,
				  struct dat_meta *guest);

#endif

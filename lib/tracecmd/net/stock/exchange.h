/* SPDX-License-Identifier: MIT */
/* Stock's two ways of measuring one guest CPU's clock against the host's. */
#ifndef NET_STOCK_EXCHANGE_H
#define NET_STOCK_EXCHANGE_H

#include "net/stock/message.h"
#include "net/trace_clock.h"
#include "net/vm/machine.h"

enum net_sync_method {
	NET_SYNC_NONE, /* also the name on the messages that steer the others */
	NET_SYNC_PTP, /* timed round trips */
	NET_SYNC_KVM, /* what the hypervisor says about the guest's cycle counter */
};

const char *net_sync_method_name(enum net_sync_method method);

struct net_exchange {
	enum net_sync_method method;
	struct net_conn *conn;
	const struct net_trace_clock *clock;
	struct net_vm vm; /* on the host */
	uint32_t series;
};

/* The host names a CPU, and one exchange follows; or it ends all exchanges. */
struct tcmd_error *net_exchange_as_host(struct net_exchange *exchange, uint32_t cpu,
					struct dat_shift_sample *ret);
struct tcmd_error *net_exchange_end(struct net_exchange *exchange);

/* Serves the host until it ends the exchanges. Moves the calling thread from CPU to CPU. */
struct tcmd_error *net_exchange_as_guest(struct net_exchange *exchange);

#endif

/* SPDX-License-Identifier: MIT */
/* The inside of a tcmd_link. */
#ifndef NET_LINK_STATE_H
#define NET_LINK_STATE_H

#include "net/stock/message.h"
#include "net/tls.h"
#include "net/trace_clock.h"
#include "private/net.h"
#include "trace-dat/write/sink.h"

#define NET_DEFAULT_SPOOL_BYTES (64 * MIB)
#define NET_DEFAULT_RETRY_NS (10 * NS_PER_S)

struct net_remote;

struct tcmd_link {
	struct tcmd_link_opts opts; /* with defaults filled in; its strings are not kept */
	char *listener_name; /* NULL if there is no listener */
	struct net_endpoint listener;
	struct net_key *key;
	struct net_trace_clock clock; /* open from net_link_open_clock() on */
	VEC(struct net_remote *) remotes;

	/* Set by an agent: the recording goes to the recorder that asked for it. */
	struct tcmd_error *(*open_sink)(void *context, struct dat_sink **ret);
	void *context;
};

/*
 * A sink that finds out in begin() which protocol the link's listener speaks.
 * Without a @rescue_path it carries a file, which can wait and needs no rescue.
 */
struct tcmd_error *net_listener_sink_create(struct tcmd_link *link, const char *rescue_path,
					    struct dat_sink **ret);

#endif

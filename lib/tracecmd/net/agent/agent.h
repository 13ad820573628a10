/* SPDX-License-Identifier: MIT */
/*
 * The network side of an agent. Whoever can run a recorder does this:
 *
 *	net_agent_open()
 *	while ((request = net_agent_next()))
 *		net_request_prepare(), create a recorder with its plan and link,
 *		net_request_on_stop(), start, net_request_started(), wait, finish,
 *		net_request_on_stop(NULL), destroy the recorder, net_request_end()
 *	net_agent_close()
 */
#ifndef NET_AGENT_AGENT_H
#define NET_AGENT_AGENT_H

#include "private/net.h"

struct net_request;

/* Starts and ends the thread that answers callers. */
struct tcmd_error *net_agent_open(struct tcmd_agent *agent);
void net_agent_close(struct tcmd_agent *agent);

/* Waits for a recorder. Returns NULL once the agent is asked to stop. */
struct net_request *net_agent_next(struct tcmd_agent *agent);

/* Borrowed from the request. */
struct net_order {
	const struct tcmd_observer *observer;
	const struct tcmd_plan *plan;
	struct tcmd_link *link;
	bool date;
	bool tsc2nsec;
	bool busy_poll;
	uint32_t interval_us;
	uint32_t rt_priority;
};

/* Fails for any option that a peer may not give. */
struct tcmd_error *net_request_prepare(struct net_request *request, struct net_order *ret);

/* @stop is called, from any thread, when the recording is to end; at once if that is so already. */
void net_request_on_stop(struct net_request *request, void (*stop)(void *context), void *context);

struct tcmd_error *net_request_started(struct net_request *request);

/* Passes @err, which it consumes, to the log and to the peer, and frees @request. */
void net_request_end(struct net_request *request, struct tcmd_error *err);

#endif

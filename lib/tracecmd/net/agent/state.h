/* SPDX-License-Identifier: MIT */
/* What an agent's threads share. */
#ifndef NET_AGENT_STATE_H
#define NET_AGENT_STATE_H

#include <pthread.h>

#include "net/agent/agent.h"
#include "net/link_state.h"
#include "net/server.h"

struct tcmd_agent {
	struct net_server server;
	bool proxy;
	pthread_t accept_thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct net_request *current;
	struct net_request *waiting;
	bool closed;
};

struct net_request {
	struct tcmd_agent *agent;
	struct net_conn conn; /* until a sender takes it over */
	struct net_address peer;
	struct net_message message;
	struct net_trace_req asked;
	struct tcmd_plan *plan;
	struct tcmd_link *link;
	struct dat_sink *sink; /* the recorder's */
	struct net_trace_resp response;

	/* Under the agent's lock. */
	bool stopping;
	void (*stop)(void *context);
	void *context;
	struct net_conn new_conn; /* the recorder's new connection, after a break */
	struct latch came_back;
};

struct tcmd_error *net_request_create(struct tcmd_agent *agent, struct net_request **ret);
void net_request_destroy(struct net_request *request);

/* Ends the recording of the request @argument. The second needs the agent's lock. */
void net_request_stop(void *argument);
void net_request_stop_locked(struct net_request *request);

/* The sinks of the two protocols, each with what it does once tracing is on. */
struct tcmd_error *net_agent_native_sink(struct net_request *request, struct dat_sink **ret);
struct tcmd_error *net_agent_native_started(struct dat_sink *sink);
struct tcmd_error *net_agent_stock_sink(struct net_request *request, struct dat_sink **ret);
struct tcmd_error *net_agent_stock_started(struct dat_sink *sink);

#endif

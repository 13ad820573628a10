/* SPDX-License-Identifier: MIT */
/* An agent as its recorder sees it: `record -A` and `record --proxy`. */
#ifndef NET_REMOTE_REMOTE_H
#define NET_REMOTE_REMOTE_H

#include <pthread.h>

#include "net/link_state.h"
#include "net/output.h"
#include "net/stock/intake.h"
#include "net/stock/sync.h"
#include "tracefs/names.h"

struct net_remote {
	const struct tcmd_link *link;
	char *label;
	struct net_endpoint endpoint;
	struct net_vm vm;
	struct names words; /* the options that it is sent */
	bool proxy;

	/* From the start on. */
	struct net_conn conn;
	struct net_trace_req request;
	struct net_trace_resp response;
	struct dat_tsc2nsec tsc2nsec; /* the recorder's, which the agent's times need too */
	struct net_output output;
	struct latch started;
	struct latch stop;
	struct latch ended;
	struct latch cancel;
	pthread_t thread;
	bool has_thread;
	struct tcmd_error *error; /* the thread's result */

	/* For stock's protocol. */
	VEC(int) fifos;
	struct net_intake *intake;
	struct net_sync *sync;
	struct buf prefix;
	struct buf own_options; /* from a proxy, for the recorder's own file */
};

struct tcmd_error *net_remote_create(const struct tcmd_link *link,
				     const struct tcmd_remote_opts *opts, struct net_remote **ret);
void net_remote_destroy(struct net_remote *remote);

/* Returns once the agent is tracing. Ties the recorder's @meta to the agent's file. */
struct tcmd_error *net_remote_start(struct net_remote *remote, const char *output,
				    struct dat_meta *meta);
/* After raising @stop: waits until the agent's file is finished. */
struct tcmd_error *net_remote_finish(struct net_remote *remote, struct dat_meta *meta);

/* Connects, sends the request and reads the response. */
struct tcmd_error *net_remote_call(struct net_remote *remote, struct net_ports *ports);

/* The two protocols. Each *_run() is the thread's work, from the start to the finished file. */
struct tcmd_error *net_remote_native_run(struct net_remote *remote);
struct tcmd_error *net_remote_stock_start(struct net_remote *remote, const struct net_ports *ports);
struct tcmd_error *net_remote_stock_run(struct net_remote *remote);

#endif

/* SPDX-License-Identifier: MIT */
/* A listener gives each client a thread. */
#ifndef NET_LISTEN_LISTENER_H
#define NET_LISTEN_LISTENER_H

#include "net/listen/folder.h"
#include "net/listen/reserve.h"
#include "net/server.h"

struct net_client {
	struct tcmd_listener *listener;
	pthread_t thread;
	struct net_conn conn;
	struct latch cancel;

	/* Under the listener's lock. */
	const struct net_hello *recording; /* whose file it has open */
	bool ended;
};

struct tcmd_listener {
	struct net_server server;
	struct net_folder folder;
	struct net_reserve reserve;
	struct net_limits limits;
	unsigned int max_clients;
	uint64_t idle_ns;
	uint64_t stock_idle_ns; /* while a stock sender records */
	struct latch reap; /* a client has ended */

	pthread_mutex_t lock;
	pthread_cond_t released; /* a client has closed its recording */
	VEC(struct net_client *) clients;
};

/* Serves the connection to its end, and logs the outcome. */
void net_client_serve(struct net_client *client);

#endif

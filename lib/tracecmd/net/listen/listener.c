// SPDX-License-Identifier: MIT
#include "net/listen/listener.h"

#include <stdio.h>

#include "base/opts.h"
#include "base/pool.h"
#include "net/stock/greeting.h"

#define DEFAULT_MAX_CLIENTS 256
#define DEFAULT_IDLE_NS (60 * NS_PER_S)

static const struct net_default_peers tcp_peers = { "127.0.0.0/8,::1", "TRACE_CMD_LISTEN_ALLOW",
						    "only loopback senders are taken",
						    "listen --allow" };
static const struct net_default_peers vsock_peers = { "1", "TRACE_CMD_LISTEN_ALLOW",
						      "only loopback senders (CID 1) are taken",
						      "listen --allow" };

static struct tcmd_error *configure(struct tcmd_listener *listener,
				    const struct tcmd_server_opts *server,
				    const struct tcmd_listener_opts *opts)
{
	listener->max_clients = opts->max_clients ?: DEFAULT_MAX_CLIENTS;
	listener->idle_ns = opts->idle_ns ?: DEFAULT_IDLE_NS;
	listener->stock_idle_ns = opts->idle_ns ?: NET_FOREVER;
	listener->limits = NET_DEFAULT_LIMITS;
	if (opts->max_cpus)
		listener->limits.max_cpus = opts->max_cpus;
	if (opts->max_message_bytes)
		listener->limits.max_message_bytes = MIN(opts->max_message_bytes, INT32_MAX);

	TRY(net_folder_open(&listener->folder, opts));
	TRY(net_reserve_init(&listener->reserve, listener->folder.directory, opts->min_free_bytes));
	TRY(latch_open(&listener->reap));
	return net_server_open(&listener->server, server,
			       server->vsock ? &vsock_peers : &tcp_peers);
}

struct tcmd_error *tcmd_listener_create(const struct tcmd_server_opts *given_server,
					const struct tcmd_listener_opts *given_opts,
					struct tcmd_listener **ret)
{
	struct tcmd_server_opts server;
	struct tcmd_listener_opts opts;

	TRY(OPTS_LOAD(&server, given_server));
	TRY(OPTS_LOAD(&opts, given_opts));

	struct tcmd_listener *listener = calloc(1, sizeof(*listener));

	if (!listener)
		return error_nomem();
	listener->server.fd = -1;
	pthread_mutex_init(&listener->lock, NULL);
	pthread_cond_init(&listener->released, NULL);

	struct tcmd_error *err = configure(listener, &server, &opts);

	if (err) {
		tcmd_listener_destroy(listener);
		return err;
	}
	if (net_server_is_exposed(&listener->server))
		notice_warning(listener->server.observer,
			       "this port is open to the network without a key: "
			       "traces can be read and forged on the way (see --key, --bind)");
	*ret = listener;
	return NULL;
}

void tcmd_listener_destroy(struct tcmd_listener *listener)
{
	if (!listener)
		return;
	net_server_close(&listener->server);
	net_folder_close(&listener->folder);
	latch_close(&listener->reap);
	pthread_cond_destroy(&listener->released);
	pthread_mutex_destroy(&listener->lock);
	vec_deinit(&listener->clients);
	free(listener);
}

unsigned int tcmd_listener_port(const struct tcmd_listener *listener)
{
	return net_address_port(&listener->server.address);
}

void tcmd_listener_request_stop(struct tcmd_listener *listener)
{
	latch_raise(&listener->server.stop);
}

static void *run_client(void *argument)
{
	struct net_client *client = argument;
	struct tcmd_listener *listener = client->listener;

	net_client_serve(client);
	pthread_mutex_lock(&listener->lock);
	client->ended = true;
	pthread_mutex_unlock(&listener->lock);
	latch_raise(&listener->reap);
	return NULL;
}

static void client_destroy(struct net_client *client)
{
	net_conn_close(&client->conn);
	latch_close(&client->cancel);
	free(client);
}

static void reap_clients(struct tcmd_listener *listener)
{
	latch_lower(&listener->reap);
	pthread_mutex_lock(&listener->lock);
	for (size_t i = listener->clients.count; i--;) {
		struct net_client *client = listener->clients.items[i];

		if (!client->ended)
			continue;
		listener->clients.items[i] = listener->clients.items[--listener->clients.count];
		pthread_join(client->thread, NULL);
		client_destroy(client);
	}
	pthread_mutex_unlock(&listener->lock);
}

static struct tcmd_error *start_client(struct tcmd_listener *listener, struct net_client *client)
{
	TRY(latch_open(&client->cancel));
	if (!vec_reserve(&listener->clients, listener->clients.count + 1))
		return error_nomem();
	TRY(thread_start("trace-client", run_client, client, &client->thread));
	listener->clients.items[listener->clients.count++] = client;
	return NULL;
}

/* On failure @conn stays open. */
static struct tcmd_error *admit(struct tcmd_listener *listener, struct net_conn *conn)
{
	TRY(net_server_check_peer(&listener->server, &conn->peer));
	if (listener->clients.count >= listener->max_clients)
		return error_new(LIMIT, "the limit of %u clients is reached (--max-clients)",
				 listener->max_clients);

	struct net_client *client = calloc(1, sizeof(*client));

	if (!client)
		return error_nomem();
	client->listener = listener;
	client->conn = net_conn_closed(&client->cancel, listener->idle_ns);
	net_conn_move(&client->conn, conn);

	pthread_mutex_lock(&listener->lock);

	struct tcmd_error *err = start_client(listener, client);

	pthread_mutex_unlock(&listener->lock);
	if (err) {
		net_conn_move(conn, &client->conn);
		client_destroy(client);
	}
	return err;
}

struct tcmd_error *tcmd_listener_run(struct tcmd_listener *listener)
{
	struct net_server *server = &listener->server;

	net_server_announce(server);
	notice_info(server->observer, "leaving %llu MiB of the disk free (--min-free)",
		    (unsigned long long)(listener->reserve.bytes / MIB));
	while (!latch_is_raised(&server->stop)) {
		cleanup_conn struct net_conn conn = net_conn_closed(NULL, 0);
		bool accepted = net_server_accept(server, &listener->reap, &conn);

		reap_clients(listener);

		cleanup_error struct tcmd_error *err = accepted ? admit(listener, &conn) : NULL;

		if (err) {
			net_greeting_refuse(&conn, tcmd_error_message(err));
			net_server_log(server, TCMD_NOTICE_WARNING, &conn.peer, "%s",
				       tcmd_error_message(err));
		}
	}

	vec_for_each(client, &listener->clients)
		latch_raise(&(*client)->cancel);
	while (listener->clients.count) {
		latch_wait(&listener->reap, NET_FOREVER);
		reap_clients(listener);
	}
	return NULL;
}

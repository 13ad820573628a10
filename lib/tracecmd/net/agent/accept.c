// SPDX-License-Identifier: MIT
/* An agent's port: it accepts one recorder at a time, and refuses the others. */
#include "base/opts.h"
#include "base/pool.h"
#include "net/agent/state.h"

/* Requests are read one at a time, so none may take long. */
#define REQUEST_PATIENCE_NS (5 * NS_PER_S)

/* TCP has no default: there an agent starts only with an allowed client or a key. */
static const struct net_default_peers tcp_peers = { .flag = "agent --allow" };
static const struct net_default_peers vsock_peers = { "2", "TRACE_CMD_AGENT_ALLOW",
						      "only the host (CID 2) may trace this kernel",
						      "agent --vsock --allow" };

DEFINE_CLEANUP(struct tcmd_agent *, tcmd_agent_destroy)

struct tcmd_error *tcmd_agent_create(const struct tcmd_server_opts *given_server,
				     const struct tcmd_agent_opts *given_opts,
				     struct tcmd_agent **ret)
{
	struct tcmd_server_opts server;
	struct tcmd_agent_opts opts;

	TRY(OPTS_LOAD(&server, given_server));
	TRY(OPTS_LOAD(&opts, given_opts));

	bool has_allowed = server.allow && server.allow[0];

	if (!server.vsock && !server.key_file && !has_allowed)
		return error_new(INVALID, "over TCP an agent needs an allowed client (-N, --allow) "
					  "or a key (--key)");
	if (opts.proxy && (!server.vsock || !has_allowed || server.key_file))
		return error_new(INVALID, "a proxy serves one guest over vsock, and takes no key");

	cleanup_with(tcmd_agent_destroy) struct tcmd_agent *agent = calloc(1, sizeof(*agent));

	if (!agent)
		return error_nomem();
	agent->proxy = opts.proxy;
	pthread_mutex_init(&agent->lock, NULL);
	pthread_cond_init(&agent->changed, NULL);
	TRY(net_server_open(&agent->server, &server, server.vsock ? &vsock_peers : &tcp_peers));
	/* Without -V, what was meant for any guest would open this kernel to the network. */
	if (!server.vsock && !server.key_file && agent->server.allow.anyone)
		return error_new(INVALID, "over TCP an agent takes 'any' only with a key (--key); "
					  "for vsock, add --vsock");
	if (!server.vsock && !server.key_file)
		notice_warning(
			server.observer,
			"without a key, every user of an allowed host can trace this kernel, "
			"and traces can be read on the way (see --key)");
	*ret = take_ptr(agent);
	return NULL;
}

void tcmd_agent_destroy(struct tcmd_agent *agent)
{
	if (!agent)
		return;
	net_server_close(&agent->server);
	pthread_cond_destroy(&agent->changed);
	pthread_mutex_destroy(&agent->lock);
	free(agent);
}

unsigned int tcmd_agent_port(const struct tcmd_agent *agent)
{
	return net_address_port(&agent->server.address);
}

void tcmd_agent_request_stop(struct tcmd_agent *agent)
{
	latch_raise(&agent->server.stop);
}

static struct tcmd_error *secure(const struct net_server *server, struct net_conn *conn)
{
	uint8_t first = 0;

	TRY(net_conn_wait(conn, conn->fd, POLLIN));
	recv(conn->fd, &first, 1, MSG_PEEK);
	if (server->key && first != NET_TLS_HANDSHAKE)
		return error_new(PERMISSION,
				 "this agent takes only recorders that have its key (--key)");
	if (!server->key && first == NET_TLS_HANDSHAKE)
		return error_new(PROTOCOL, "the recorder has a key, and this agent none");
	return server->key ? net_tls_start(conn, server->key, true) : NULL;
}

static struct tcmd_error *hear_request(struct net_request *request)
{
	const struct tcmd_agent *agent = request->agent;
	struct net_conn *conn = &request->conn;

	TRY(net_server_check_peer(&agent->server, &conn->peer));
	conn->deadline_ns = net_deadline(REQUEST_PATIENCE_NS);
	TRY(secure(&agent->server, conn));
	TRY(net_message_read(conn, &request->message));
	TRY(net_trace_req_parse(&request->message, &request->asked));
	conn->deadline_ns = 0;
	if (conn->tls && !request->asked.native)
		return error_new(PROTOCOL, "stock's protocol cannot be used with a key");
	if (request->asked.proxy && !agent->proxy)
		return error_new(PERMISSION, "this agent is not a proxy (-P)");
	return NULL;
}

/* Needs the lock. */
static struct tcmd_error *pass_new_connection(struct net_request *current,
					      struct net_request *request)
{
	if (!current || !current->asked.native ||
	    memcmp(current->asked.token, request->asked.token, NET_TOKEN_BYTES) != 0)
		return error_new(NOT_FOUND, "the recording is over");
	net_conn_close(&current->new_conn);
	net_conn_move(&current->new_conn, &request->conn);
	latch_raise(&current->came_back);
	return NULL;
}

/* Sets @request to NULL if it is taken over. */
static struct tcmd_error *place(struct tcmd_agent *agent, struct net_request **request)
{
	struct tcmd_error *err = NULL;

	pthread_mutex_lock(&agent->lock);
	if ((*request)->asked.resume)
		err = pass_new_connection(agent->current, *request);
	else if (agent->waiting || (agent->current && !agent->current->stopping))
		err = error_new(BUSY, "the agent is busy with another recorder");
	else
		agent->waiting = take_ptr(*request);
	pthread_cond_broadcast(&agent->changed);
	pthread_mutex_unlock(&agent->lock);
	return err;
}

static void answer(struct tcmd_agent *agent, struct net_conn *conn)
{
	struct net_request *request = NULL;
	cleanup_error struct tcmd_error *err = net_request_create(agent, &request);

	if (!err) {
		request->peer = conn->peer;
		net_conn_move(&request->conn, conn);
		err = hear_request(request) ?: place(agent, &request);
	}
	if (err)
		net_server_log(&agent->server, TCMD_NOTICE_WARNING, &conn->peer, "%s",
			       tcmd_error_message(err));
	if (err && request)
		net_message_refuse(&request->conn, err);
	net_request_destroy(request);
}

static void *accept_clients(void *argument)
{
	struct tcmd_agent *agent = argument;

	for (struct net_conn conn = net_conn_closed(NULL, 0);
	     net_server_accept(&agent->server, NULL, &conn); net_conn_close(&conn))
		answer(agent, &conn);

	pthread_mutex_lock(&agent->lock);
	agent->closed = true;
	if (agent->current)
		net_request_stop_locked(agent->current);
	pthread_cond_broadcast(&agent->changed);
	pthread_mutex_unlock(&agent->lock);
	return NULL;
}

struct tcmd_error *net_agent_open(struct tcmd_agent *agent)
{
	TRY(thread_start("trace-accept", accept_clients, agent, &agent->accept_thread));
	net_server_announce(&agent->server);
	return NULL;
}

void net_agent_close(struct tcmd_agent *agent)
{
	tcmd_agent_request_stop(agent);
	pthread_join(agent->accept_thread, NULL);
	net_request_destroy(take_ptr(agent->waiting));
}

struct net_request *net_agent_next(struct tcmd_agent *agent)
{
	pthread_mutex_lock(&agent->lock);
	while (!agent->waiting && !agent->closed)
		pthread_cond_wait(&agent->changed, &agent->lock);

	struct net_request *request = agent->closed ? NULL : take_ptr(agent->waiting);

	agent->current = request;
	pthread_mutex_unlock(&agent->lock);
	return request;
}

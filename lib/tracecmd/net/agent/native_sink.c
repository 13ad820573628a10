// SPDX-License-Identifier: MIT
/* Serving a recorder of ours. After a broken connection, it waits for the recorder to reconnect. */
#include "net/agent/state.h"
#include "net/native/sender.h"
#include "trace-dat/meta/options.h"

#define COMEBACK_POLL_NS NS_PER_S

struct native_sink {
	struct dat_sink sink;
	struct net_request *request;
	struct dat_sink *sender;
};

static struct native_sink *self_of(struct dat_sink *sink)
{
	return container_of(sink, struct native_sink, sink);
}

static struct tcmd_error *respond(const struct net_request *request, struct net_conn *conn)
{
	const struct net_ports none = {};

	return net_trace_resp_send(conn, &request->response, &none);
}

static struct tcmd_error *await_new_connection(void *context, struct net_conn *conn)
{
	struct net_request *request = context;
	struct pollfd polled[] = { latch_pollfd(&request->came_back), latch_pollfd(conn->cancel) };

	net_poll(polled, ARRAY_SIZE(polled), net_deadline(COMEBACK_POLL_NS));
	pthread_mutex_lock(&request->agent->lock);
	latch_lower(&request->came_back);
	net_conn_move(conn, &request->new_conn);
	pthread_mutex_unlock(&request->agent->lock);
	return conn->fd < 0 ? error_new(PROTOCOL, "it has gone away") : respond(request, conn);
}

static struct tcmd_error *sink_begin(struct dat_sink *sink, const struct dat_meta *meta)
{
	struct native_sink *self = self_of(sink);
	struct net_request *request = self->request;
	const struct net_trace_req *asked = &request->asked;
	const struct net_sender_opts opts = {
		.observer = request->agent->server.observer,
		.peer_name = "the recorder",
		.spool_bytes = NET_DEFAULT_SPOOL_BYTES,
		.retry_ns = NET_DEFAULT_RETRY_NS,
		.reconnect = await_new_connection,
		.stop = net_request_stop,
		.context = request,
		.clock = asked->offers_ptp && asked->trace_id ? &request->link->clock : NULL,
		.peer_trace_id = asked->trace_id,
		.sync_interval_ns = asked->sync_interval_ms * NS_PER_MS,
	};

	request->response = (struct net_trace_resp){ .native = true,
						     .cpus = meta->cpu_count,
						     .trace_id = dat_meta_trace_id(meta) };
	TRY(respond(request, &request->conn));
	TRY(net_sender_create(&opts, &request->conn, &self->sender));
	return self->sender->ops->begin(self->sender, meta);
}

static struct tcmd_error *sink_chunk(struct dat_sink *sink, const struct dat_sink_chunk *chunk)
{
	struct dat_sink *sender = self_of(sink)->sender;

	return sender->ops->chunk(sender, chunk);
}

static struct tcmd_error *sink_commit(struct dat_sink *sink, const struct dat_meta *meta)
{
	struct dat_sink *sender = self_of(sink)->sender;

	return sender->ops->commit(sender, meta);
}

static struct tcmd_error *sink_finish(struct dat_sink *sink, const struct dat_meta *meta)
{
	struct dat_sink *sender = self_of(sink)->sender;

	return sender ? sender->ops->finish(sender, meta) : NULL;
}

static void sink_destroy(struct dat_sink *sink)
{
	struct native_sink *self = self_of(sink);

	if (self->sender)
		self->sender->ops->destroy(self->sender);
	free(self);
}

static const struct dat_sink_ops sink_ops = {
	.begin = sink_begin,
	.chunk = sink_chunk,
	.commit = sink_commit,
	.finish = sink_finish,
	.destroy = sink_destroy,
};

struct tcmd_error *net_agent_native_sink(struct net_request *request, struct dat_sink **ret)
{
	struct native_sink *self = calloc(1, sizeof(*self));

	if (!self)
		return error_nomem();
	*self = (struct native_sink){ .sink.ops = &sink_ops, .request = request };
	*ret = &self->sink;
	return NULL;
}

struct tcmd_error *net_agent_native_started(struct dat_sink *sink)
{
	net_sender_announce_start(self_of(sink)->sender);
	return NULL;
}

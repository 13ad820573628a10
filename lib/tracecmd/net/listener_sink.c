// SPDX-License-Identifier: MIT
/* The sending end of `record -N`, `send` and `replay -N`. */
#include "base/cleanup.h"
#include "base/output_file.h"
#include "net/key_file.h"
#include "net/link_state.h"
#include "net/native/sender.h"
#include "net/output.h"
#include "net/stock/greeting.h"
#include "net/stock/page_sender.h"
#include "net/stock/ports.h"
#include "net/stock/prefix.h"

struct listener_sink {
	struct dat_sink sink;
	struct tcmd_link *link;
	char *rescue_path;
	struct net_tinit tinit;

	/* For a listener of ours. */
	struct dat_sink *native;

	/* For stock's, which takes each buffer over a connection of its own. */
	struct net_page_sender *page_sender;
	VEC(struct net_conn) controls;
};

static struct listener_sink *self_of(struct dat_sink *sink)
{
	return container_of(sink, struct listener_sink, sink);
}

/* No @ports come back if the listener speaks our protocol. */
static struct tcmd_error *call_listener(struct listener_sink *self, struct net_conn *conn,
					struct net_ports *ports)
{
	struct net_message message;

	TRY(net_conn_dial(conn, &self->link->listener));
	TRY(net_greet_listener(conn, self->link->key));
	if (self->link->key)
		return NULL;
	TRY(net_tinit_send(conn, &self->tinit));
	TRY(net_message_expect(conn, NET_RINIT, &message));
	TRY(net_rinit_parse(&message, ports));
	if (ports->numbers.count < self->tinit.cpus &&
	    (ports->numbers.count || !self->tinit.native))
		return error_new(PROTOCOL, "the listener opened too few ports");
	return NULL;
}

static struct tcmd_error *reconnect(void *context, struct net_conn *conn)
{
	cleanup_ports struct net_ports ports = {};

	TRY(call_listener(context, conn, &ports));
	return ports.numbers.count ? error_new(PROTOCOL, "the listener can no longer resume") :
				     NULL;
}

static struct tcmd_error *create_native(struct listener_sink *self, struct net_conn *conn)
{
	const struct tcmd_link *link = self->link;
	struct net_sender_opts opts = { .observer = link->opts.observer,
					.peer_name = link->listener_name,
					.spool_bytes = link->opts.spool_bytes,
					.retry_ns = link->opts.retry_ns,
					.lossless = !self->rescue_path,
					.rescue_path = self->rescue_path,
					.reconnect = reconnect,
					.context = self,
					.clock = link->clock.fd >= 0 ? &link->clock : NULL };

	TRY(net_random(opts.token, sizeof(opts.token)));
	return net_sender_create(&opts, conn, &self->native);
}

static struct tcmd_error *begin_stock_buffer(struct listener_sink *self,
					     const struct dat_meta *meta, uint32_t buffer,
					     const struct net_ports *ports)
{
	struct net_conn *control = &self->controls.items[buffer];
	cleanup_buf struct buf prefix = {};

	if (meta->buffers[buffer].latency)
		return error_new(UNSUPPORTED, "stock's protocol cannot carry a latency trace");
	if (!ports->numbers.count)
		return error_new(PROTOCOL, "the listener opened no ports");
	TRY(net_prefix_emit(meta, buffer, &prefix, NULL));
	TRY(net_data_send(control, prefix.data, prefix.len));
	TRY(net_message_send_bare(control, NET_FIN_DATA));
	for (uint32_t cpu = 0; cpu < meta->cpu_count; cpu++)
		TRY(net_port_connect(control, ports->numbers.items[cpu],
				     self->tinit.stream ? SOCK_STREAM : SOCK_DGRAM,
				     net_page_sender_conn(self->page_sender, buffer, cpu)));
	return NULL;
}

static struct tcmd_error *create_page_sender(struct listener_sink *self,
					     const struct dat_meta *meta)
{
	const struct tcmd_link *link = self->link;
	const struct net_page_sender_opts opts = { .observer = link->opts.observer,
						   .peer_name = link->listener_name,
						   .rescue_path = self->rescue_path,
						   .retry_ns = link->opts.retry_ns,
						   .datagrams = link->opts.udp };

	self->sink.wants_pages = true;
	self->tinit.native = false;
	return net_page_sender_create(&opts, meta, &self->page_sender);
}

static struct tcmd_error *connect_all(struct listener_sink *self, const struct dat_meta *meta)
{
	for (uint32_t buffer = 0; buffer < meta->buffer_count; buffer++) {
		cleanup_conn struct net_conn conn =
			net_conn_closed(NULL, self->link->opts.retry_ns);
		cleanup_ports struct net_ports ports = {};

		self->tinit.page_bytes = meta->buffers[buffer].page_bytes;
		TRY(call_listener(self, &conn, &ports));
		if (!buffer && !ports.numbers.count)
			return create_native(self, &conn);
		if (!buffer)
			TRY(create_page_sender(self, meta));
		if (!vec_push(&self->controls, conn))
			return error_nomem();
		conn.fd = -1;
		TRY(begin_stock_buffer(self, meta, buffer, &ports));
	}
	return NULL;
}

static struct tcmd_error *sink_begin(struct dat_sink *sink, const struct dat_meta *meta)
{
	struct listener_sink *self = self_of(sink);
	bool udp = self->link->opts.udp;

	self->tinit = (struct net_tinit){ .cpus = meta->cpu_count, .stream = !udp, .native = !udp };

	struct tcmd_error *err = connect_all(self, meta);

	if (err) {
		net_page_sender_destroy(take_ptr(self->page_sender));
		return error_wrap(err, "%s", self->link->listener_name);
	}
	return self->native ? self->native->ops->begin(self->native, meta) : NULL;
}

static struct tcmd_error *sink_chunk(struct dat_sink *sink, const struct dat_sink_chunk *chunk)
{
	struct listener_sink *self = self_of(sink);

	return self->native ? self->native->ops->chunk(self->native, chunk) :
			      net_page_sender_chunk(self->page_sender, chunk);
}

/* A listener has nothing to say before CLOSE, unless it refuses or dies. */
static void check_on_listener(struct listener_sink *self)
{
	vec_for_each(control, &self->controls) {
		struct net_message message;

		if (net_conn_has_input(control, NULL, 0))
			net_page_sender_fail(self->page_sender,
					     net_message_read(control, &message));
	}
}

static struct tcmd_error *sink_commit(struct dat_sink *sink, const struct dat_meta *meta)
{
	struct listener_sink *self = self_of(sink);

	if (self->native)
		return self->native->ops->commit(self->native, meta);
	check_on_listener(self);
	return net_page_sender_commit(self->page_sender, meta);
}

/* Stock confirms nothing, but closes the connection once it has written the file. */
static struct tcmd_error *await_close(struct listener_sink *self, struct net_conn *control)
{
	struct net_message message;
	char byte;

	if (!net_conn_has_input(control, NULL, control->idle_ns)) {
		notice_warning(self->link->opts.observer,
			       "%s has been sent everything, but has not finished its file yet",
			       self->link->listener_name);
		return NULL;
	}
	return recv(control->fd, &byte, 1, MSG_PEEK) ? net_message_read(control, &message) : NULL;
}

static struct tcmd_error *sink_finish(struct dat_sink *sink, const struct dat_meta *meta)
{
	struct listener_sink *self = self_of(sink);
	struct tcmd_error *closing = NULL;

	if (self->native)
		return self->native->ops->finish(self->native, meta);
	if (!self->page_sender)
		return error_new(OTHER, "%s: nothing was sent", self->link->listener_name);
	check_on_listener(self);

	struct tcmd_error *err = net_page_sender_finish(self->page_sender, meta);

	/* Even after a failure: without CLOSE, stock throws away the pages that it has. */
	vec_for_each(control, &self->controls)
		closing = error_first(closing, net_message_send_bare(control, NET_CLOSE));
	vec_for_each(control, &self->controls) {
		if (!err && !closing)
			closing = await_close(self, control);
	}
	return error_first(err, error_wrap(closing, "%s", self->link->listener_name));
}

static void sink_destroy(struct dat_sink *sink)
{
	struct listener_sink *self = self_of(sink);

	if (self->native)
		self->native->ops->destroy(self->native);
	net_page_sender_destroy(self->page_sender);
	vec_for_each(control, &self->controls)
		net_conn_close(control);
	vec_deinit(&self->controls);
	free(self->rescue_path);
	free(self);
}

static const struct dat_sink_ops sink_ops = {
	.begin = sink_begin,
	.chunk = sink_chunk,
	.commit = sink_commit,
	.finish = sink_finish,
	.destroy = sink_destroy,
};

/* Only a failed delivery writes there, and by then it is too late to name another place. */
static struct tcmd_error *check_rescue_path(const char *path)
{
	cleanup_output_target struct output_target target = {};

	TRY(net_output_check_settings());
	TRY(output_resolve(path, &target));
	if (target.descriptor >= 0)
		return error_new(INVALID, "undelivered events cannot be kept in %s", target.path);
	return NULL;
}

struct tcmd_error *net_listener_sink_create(struct tcmd_link *link, const char *rescue_path,
					    struct dat_sink **ret)
{
	cleanup_free struct listener_sink *self = calloc(1, sizeof(*self));

	if (!self)
		return error_nomem();
	if (rescue_path) {
		TRY(check_rescue_path(rescue_path));
		TRY(net_format(&self->rescue_path, "%s", rescue_path));
	}
	self->sink.ops = &sink_ops;
	self->link = link;
	*ret = &take_ptr(self)->sink;
	return NULL;
}

// SPDX-License-Identifier: MIT
/* Serving a recorder in stock's protocol, also as a proxy. */
#include <stdio.h>

#include "base/pool.h"
#include "net/agent/state.h"
#include "net/stock/page_sender.h"
#include "net/stock/ports.h"
#include "net/stock/prefix.h"
#include "net/stock/sync.h"
#include "net/vm/fifos.h"
#include "trace-dat/meta/sections.h"

struct stock_sink {
	struct dat_sink sink;
	struct net_request *request;
	struct net_conn *control;
	struct net_page_sender *page_sender;
	VEC(int) listening; /* for each CPU, unless FIFOs are used */
	struct net_vm vm; /* a proxy's guest */
	struct net_sync *sync;
	struct buf prefix;
	size_t sent_prefix_bytes;

	struct latch connected; /* or failed to; chunks wait for it */
	struct latch finishing;
	pthread_t watcher;
	bool has_watcher;
	struct tcmd_error *farewell; /* NULL if the recorder said CLOSE */
};

static struct stock_sink *self_of(struct dat_sink *sink)
{
	return container_of(sink, struct stock_sink, sink);
}

static bool open_fifos(struct stock_sink *self, uint32_t cpus)
{
	uint32_t opened = 0;

	for (; opened < cpus; opened++) {
		struct net_conn *conn = net_page_sender_conn(self->page_sender, 0, opened);

		conn->fd = net_fifo_open_in_guest(opened);
		conn->is_fifo = conn->fd >= 0;
		if (!conn->is_fifo)
			break;
	}
	for (uint32_t cpu = 0; opened < cpus && cpu < opened; cpu++)
		net_conn_close(net_page_sender_conn(self->page_sender, 0, cpu));
	return opened == cpus;
}

static struct tcmd_error *open_data_ports(struct stock_sink *self, uint32_t cpus,
					  struct net_ports *ports)
{
	if (!vec_reserve(&self->listening, cpus))
		return error_nomem();
	for (; self->listening.count < cpus; self->listening.count++)
		TRY(net_port_open(self->control, SOCK_STREAM, ports,
				  &self->listening.items[self->listening.count]));
	return NULL;
}

static enum net_sync_method choose_sync(const struct stock_sink *self, const struct dat_meta *meta)
{
	const struct net_trace_req *asked = &self->request->asked;
	struct dat_shift_sample sample;

	if (asked->offers_kvm && self->control->peer.any.sa_family == AF_VSOCK &&
	    str_equal(meta->buffers[0].clock, "x86-tsc") &&
	    (!asked->proxy || net_vm_read_tsc(&self->vm, 0, &sample)))
		return NET_SYNC_KVM;
	return asked->offers_ptp ? NET_SYNC_PTP : NET_SYNC_NONE;
}

static struct tcmd_error *start_sync(struct stock_sink *self, enum net_sync_method method,
				     int listening_fd)
{
	const struct net_request *request = self->request;
	cleanup_conn struct net_conn conn =
		net_conn_closed(self->control->cancel, NET_STOCK_PATIENCE_NS);
	const struct net_sync_opts opts = { .method = method,
					    .clock = &request->link->clock,
					    .host = request->asked.proxy,
					    .guest_cpus = request->asked.proxy_cpus,
					    .vm = self->vm };

	TRY(net_port_accept(self->control, listening_fd, &conn));
	return net_sync_start(&opts, &conn, &self->sync);
}

static struct tcmd_error *respond(struct stock_sink *self, const struct dat_meta *meta)
{
	struct net_trace_resp *response = &self->request->response;
	enum net_sync_method method = choose_sync(self, meta);
	cleanup_ports struct net_ports ports = {};
	cleanup_close int sync_fd = -1;

	*response = (struct net_trace_resp){
		.fifos = self->request->asked.fifos && open_fifos(self, meta->cpu_count),
		.cpus = meta->cpu_count,
		.page_bytes = meta->page_bytes,
		.trace_id = dat_meta_trace_id(meta),
	};
	if (!response->fifos)
		TRY(open_data_ports(self, meta->cpu_count, &ports));
	if (method) {
		TRY(net_port_open(self->control, SOCK_STREAM, &ports, &sync_fd));
		response->sync_port = ports.numbers.items[--ports.numbers.count];
		snprintf(response->sync_name, sizeof(response->sync_name), "%s",
			 net_sync_method_name(method));
	}
	TRY(net_trace_resp_send(self->control, response, &ports));
	return method ? start_sync(self, method, sync_fd) : NULL;
}

/* A proxy holds the options back until the end, where stock expects them. */
static struct tcmd_error *prepare_prefix(struct stock_sink *self, const struct dat_meta *given)
{
	const struct net_trace_req *asked = &self->request->asked;
	cleanup_dat_meta struct dat_meta *meta = NULL;
	size_t options_at;

	TRY(dat_meta_copy(given, &meta));
	if (asked->proxy) {
		self->vm = net_vm_find(NULL, self->control->peer.vsock.svm_cid);
		TRY(net_vm_describe(&self->vm, *self->vm.name ? self->vm.name : "guest",
				    asked->trace_id, asked->proxy_cpus, meta));
	}
	TRY(net_prefix_emit(meta, 0, &self->prefix, &options_at));
	TRY(dat_emit_strings_section(meta->big_endian, &self->prefix));
	self->sent_prefix_bytes = asked->proxy ? options_at : self->prefix.len;
	return NULL;
}

static struct tcmd_error *sink_begin(struct dat_sink *sink, const struct dat_meta *meta)
{
	struct stock_sink *self = self_of(sink);
	const struct net_page_sender_opts opts = { .peer_name = "the recorder",
						   .retry_ns = NET_STOCK_PATIENCE_NS };

	if (meta->buffer_count > 1)
		return error_new(UNSUPPORTED, "stock's protocol carries only one buffer");
	TRY(net_page_sender_create(&opts, meta, &self->page_sender));
	TRY(prepare_prefix(self, meta));
	TRY(respond(self, meta));
	return net_data_send(self->control, self->prefix.data, self->sent_prefix_bytes);
}

static void *watch(void *argument)
{
	struct stock_sink *self = argument;
	struct net_message message;

	if (net_conn_has_input(self->control, &self->finishing, NET_FOREVER))
		self->farewell = net_message_expect(self->control, NET_CLOSE, &message);
	else
		self->farewell = error_new(INTERRUPTED, "stopped before the recorder asked");
	net_request_stop(self->request);
	return NULL;
}

static struct tcmd_error *connect_cpus(struct stock_sink *self)
{
	TRY(net_message_send_bare(self->control, NET_FIN_DATA));
	for (size_t cpu = 0; cpu < self->listening.count; cpu++) {
		struct net_conn *conn = net_page_sender_conn(self->page_sender, 0, cpu);

		conn->is_fifo = false;
		TRY(net_port_accept(self->control, self->listening.items[cpu], conn));
		close(take_fd(self->listening.items[cpu]));
	}
	TRY(thread_start("trace-watch", watch, self, &self->watcher));
	self->has_watcher = true;
	return NULL;
}

/* The recorder runs its command once it has the metadata, so that ends only with tracing on. */
struct tcmd_error *net_agent_stock_started(struct dat_sink *sink)
{
	struct stock_sink *self = self_of(sink);
	struct tcmd_error *err = connect_cpus(self);

	net_page_sender_fail(self->page_sender, tcmd_error_copy(err));
	latch_raise(&self->connected);
	return err;
}

static struct tcmd_error *sink_chunk(struct dat_sink *sink, const struct dat_sink_chunk *chunk)
{
	struct stock_sink *self = self_of(sink);

	if (!latch_is_raised(&self->connected) &&
	    !latch_wait(&self->connected, NET_STOCK_PATIENCE_NS))
		return error_from_errno(ETIMEDOUT, "the recorder did not connect to its ports");
	return net_page_sender_chunk(self->page_sender, chunk);
}

static struct tcmd_error *sink_commit(struct dat_sink *sink, const struct dat_meta *meta)
{
	return NULL;
}

static void stop_watching(struct stock_sink *self)
{
	if (!self->has_watcher)
		return;
	latch_raise(&self->finishing);
	pthread_join(self->watcher, NULL);
	self->has_watcher = false;
}

/* The guest's own file needs the time shift that we, as its host, have measured. */
static struct tcmd_error *list_guest_options(struct stock_sink *self, const struct dat_meta *host,
					     struct buf *out)
{
	const struct dat_tsc2nsec tsc2nsec = dat_meta_tsc2nsec(host);
	cleanup_dat_meta struct dat_meta *guest = NULL;

	TRY(dat_meta_create(&guest));
	guest->cpu_count = self->request->asked.proxy_cpus;
	if (tsc2nsec.mult)
		TRY(dat_meta_set_tsc2nsec(guest, &tsc2nsec));
	if (self->sync)
		TRY(net_sync_store(self->sync, dat_meta_trace_id(host), guest));
	dat_emit_meta_options(guest, out);
	return buf_error(out);
}

static struct tcmd_error *finish_as_proxy(struct stock_sink *self, const struct dat_meta *meta)
{
	cleanup_buf struct buf options = {};
	struct net_message message;

	TRY(net_data_send(self->control, self->prefix.data + self->sent_prefix_bytes,
			  self->prefix.len - self->sent_prefix_bytes));
	TRY(net_message_send_bare(self->control, NET_FIN_DATA));
	TRY(net_message_expect(self->control, NET_CONT, &message));
	TRY(list_guest_options(self, meta, &options));
	TRY(net_data_send(self->control, options.data, options.len));
	return net_message_send_bare(self->control, NET_FIN_DATA);
}

static struct tcmd_error *sink_finish(struct dat_sink *sink, const struct dat_meta *meta)
{
	struct stock_sink *self = self_of(sink);

	stop_watching(self);

	struct tcmd_error *err = net_page_sender_finish(self->page_sender, meta);

	TRY(error_first(take_ptr(self->farewell), err));

	cleanup_error struct tcmd_error *unaligned = net_sync_finish(self->sync);

	if (unaligned)
		net_server_log(&self->request->agent->server, TCMD_NOTICE_WARNING,
			       &self->request->peer, "%s", tcmd_error_message(unaligned));
	if (self->request->asked.proxy)
		TRY(finish_as_proxy(self, meta));
	return net_message_send_bare(self->control, NET_CLOSE_RESP);
}

static void sink_destroy(struct dat_sink *sink)
{
	struct stock_sink *self = self_of(sink);

	stop_watching(self);
	net_sync_destroy(self->sync);
	net_page_sender_destroy(self->page_sender);
	vec_for_each(fd, &self->listening)
		close_at_exit(fd);
	vec_deinit(&self->listening);
	latch_close(&self->connected);
	latch_close(&self->finishing);
	tcmd_error_destroy(self->farewell);
	buf_deinit(&self->prefix);
	free(self);
}

static const struct dat_sink_ops sink_ops = {
	.begin = sink_begin,
	.chunk = sink_chunk,
	.commit = sink_commit,
	.finish = sink_finish,
	.destroy = sink_destroy,
};

struct tcmd_error *net_agent_stock_sink(struct net_request *request, struct dat_sink **ret)
{
	struct stock_sink *self = calloc(1, sizeof(*self));

	if (!self)
		return error_nomem();
	self->sink = (struct dat_sink){ .ops = &sink_ops, .wants_pages = true };
	self->request = request;
	self->control = &request->conn;

	struct tcmd_error *err = latch_open(&self->connected) ?: latch_open(&self->finishing);

	if (err)
		sink_destroy(&self->sink);
	else
		*ret = &self->sink;
	return err;
}

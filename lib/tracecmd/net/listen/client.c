// SPDX-License-Identifier: MIT
/* One client of a listener, in whichever protocol it speaks. */
#include "base/cleanup.h"
#include "net/listen/listener.h"
#include "net/stock/greeting.h"
#include "net/stock/intake.h"
#include "net/stock/prefix.h"

/* After CLOSE: streams end by themselves, but datagrams have no end. */
#define STREAM_QUIET_NS (5 * NS_PER_S)
#define BRIEF_QUIET_NS (200 * NS_PER_MS)

/* A client has this many idle times to deliver its metadata, however busy it looks meanwhile. */
#define IDLE_TIMES_TO_BEGIN 5

struct call {
	struct net_client *client;
	struct tcmd_listener *listener;
	struct net_conn *conn;
	struct net_greeting greeting;
	struct net_output output;
	struct tcmd_error *(*charge_folder)(void *context, uint64_t bytes); /* may be NULL */
	uint64_t granted_bytes; /* by the listener's reserve */
};

#define call_log(call, level, ...)                                                          \
	net_server_log(&(call)->listener->server, TCMD_NOTICE_##level, &(call)->conn->peer, \
		       __VA_ARGS__)

static struct tcmd_error *charge(void *context, uint64_t bytes)
{
	struct call *call = context;

	TRY(net_reserve_grant(&call->listener->reserve, bytes, &call->granted_bytes));
	return call->charge_folder ? call->charge_folder(&call->listener->folder, bytes) : NULL;
}

/* Once the folder has named the output: its growth must leave the reserve free, too. */
static void respect_reserve(struct call *call)
{
	call->charge_folder = call->output.charge;
	call->output.charge = charge;
	call->output.context = call;
}

static void await_metadata(struct net_conn *conn)
{
	conn->deadline_ns = net_deadline(MIN(conn->idle_ns, NET_FOREVER / IDLE_TIMES_TO_BEGIN) *
					 IDLE_TIMES_TO_BEGIN);
}

static void log_outcome(struct call *call, const struct tcmd_error *err)
{
	const char *path = call->output.path;
	struct dat_totals totals =
		call->output.writer ? net_output_totals(&call->output) : (struct dat_totals){};
	unsigned long long events = totals.records;

	if (err && !call->output.writer)
		call_log(call, WARNING, "%s", tcmd_error_message(err));
	else if (err)
		call_log(call, WARNING, "%s; %s is cut short, with the %llu events that arrived",
			 tcmd_error_message(err), path, events);
	else if (totals.lost || totals.uncounted_marks)
		call_log(call, WARNING, "wrote %s: %llu events; %llu%s lost", path, events,
			 (unsigned long long)totals.lost,
			 totals.uncounted_marks ? " and an unknown number" : "");
	else if (call->output.writer)
		call_log(call, INFO, "wrote %s: %llu events", path, events);
}

static struct net_client *holder_of(const struct tcmd_listener *listener,
				    const struct net_hello *hello)
{
	vec_for_each(client, &listener->clients) {
		const struct net_hello *held = (*client)->recording;

		if (held && !memcmp(held->token, hello->token, sizeof(hello->token)))
			return *client;
	}
	return NULL;
}

/*
 * Makes @client the only one with @hello's recording, ending any earlier one: a sender notices a
 * broken link before we do, and reconnects while its old client still waits. NULL releases.
 */
static void claim_recording(struct net_client *client, const struct net_hello *hello)
{
	struct tcmd_listener *listener = client->listener;

	pthread_mutex_lock(&listener->lock);
	for (struct net_client *holder; hello && (holder = holder_of(listener, hello));) {
		latch_raise(&holder->cancel);
		pthread_cond_wait(&listener->released, &listener->lock);
	}
	client->recording = hello;
	pthread_cond_broadcast(&listener->released);
	pthread_mutex_unlock(&listener->lock);
}

static struct tcmd_error *receive_native(struct call *call, const struct net_hello *hello)
{
	struct tcmd_listener *listener = call->listener;
	struct net_receiver receiver = { .observer = listener->server.observer,
					 .limits = listener->limits,
					 .output = &call->output };
	struct tcmd_error *err = net_folder_find(&listener->folder, &call->conn->peer, hello,
						 &call->output, &receiver.finished);

	if (err) {
		net_frame_refuse(call->conn, err);
		return err;
	}
	respect_reserve(call);
	call_log(call, INFO, "%s %s", hello->has_file ? "resuming" : "receiving",
		 call->output.path);
	await_metadata(call->conn);
	err = net_receive(&receiver, call->conn);
	if (receiver.parted || receiver.refused || (!call->output.writer && !receiver.finished))
		net_folder_forget(&listener->folder, hello);
	return err;
}

static void serve_native(struct call *call)
{
	const struct net_ports no_ports = {};
	struct net_hello hello;
	cleanup_error struct tcmd_error *err =
		net_greeting_accept(call->conn, &call->greeting, &no_ports) ?:
			net_hello_read(call->conn, &hello);

	if (!err) {
		claim_recording(call->client, &hello);
		err = receive_native(call, &hello);
	}
	log_outcome(call, err);
	net_output_close(&call->output);
	claim_recording(call->client, NULL);
}

/* Version 1 frames nothing: the metadata runs to the end of the connection, and of the trace. */
static struct tcmd_error *read_unframed(struct call *call, struct buf *prefix)
{
	const size_t step = 64 * KIB;
	size_t got = 1;

	while (got &&
	       net_conn_has_input(call->conn, NULL, prefix->len ? NS_PER_S : call->conn->idle_ns)) {
		char *at = buf_reserve(prefix, step);

		if (!at)
			return error_nomem();
		TRY(net_conn_check_deadline(call->conn));
		TRY(net_conn_read_some(call->conn, at, step, &got));
		buf_commit(prefix, at + got);
		if (prefix->len > call->listener->limits.max_message_bytes)
			return error_new(LIMIT, "the metadata is past the limit (--max-message)");
	}
	return NULL;
}

static struct tcmd_error *create_stock_file(struct call *call)
{
	cleanup_dat_meta struct dat_meta *meta = NULL;
	cleanup_buf struct buf prefix = {};

	TRY(call->greeting.version_1 ?
		    read_unframed(call, &prefix) :
		    net_data_read(call->conn, call->listener->limits.max_message_bytes, &prefix));

	NET_PASS(call->output.meta_gate);

	TRY(net_prefix_parse(&prefix, call->greeting.tinit.cpus, &call->listener->limits, &meta));
	TRY(net_output_create(&call->output, meta));
	call_log(call, INFO, "receiving %s over %s", call->output.path,
		 call->greeting.tinit.stream ?
			 "stock's protocol" :
			 "UDP, which loses events (the sender's -t does not)");
	return NULL;
}

static struct tcmd_error *await_close(struct call *call, struct net_intake *intake)
{
	struct net_message message;
	size_t got;

	TRY(net_intake_run(intake, NULL, call->listener->stock_idle_ns));
	if (!call->greeting.version_1)
		return net_message_expect(call->conn, NET_CLOSE, &message);
	TRY(net_conn_read_some(call->conn, message.data, sizeof(message.data), &got));
	return got ? error_new(PROTOCOL, "the sender's metadata came too slowly") : NULL;
}

static struct tcmd_error *receive_stock(struct call *call)
{
	const struct net_tinit *tinit = &call->greeting.tinit;
	cleanup_intake struct net_intake *intake = NULL;
	cleanup_ports struct net_ports ports = {};

	await_metadata(call->conn);
	TRY(net_limits_check_cpus(&call->listener->limits, tinit->cpus));
	TRY(net_folder_name(&call->listener->folder, &call->conn->peer, &call->output));
	respect_reserve(call);
	TRY(net_intake_create(call->conn, tinit->cpus, &intake));
	TRY(net_intake_listen(intake, tinit->stream ? SOCK_STREAM : SOCK_DGRAM, &ports));
	TRY(net_greeting_accept(call->conn, &call->greeting, &ports));
	TRY(create_stock_file(call));
	call->conn->deadline_ns = 0;
	TRY(net_intake_start(intake, &call->output));

	struct tcmd_error *err = await_close(call, intake);
	uint64_t quiet_ns = tinit->stream && !err ? STREAM_QUIET_NS : BRIEF_QUIET_NS;

	err = error_first(err, net_intake_drain(intake, quiet_ns));
	if (net_intake_lost_pages(intake))
		call_log(call, WARNING, "at least %llu pages were lost on the way",
			 (unsigned long long)net_intake_lost_pages(intake));
	TRY(err);
	TRY(net_intake_check_ended(intake));
	TRY(net_output_finish(&call->output, NULL));
	net_output_store(&call->output, call->listener->server.observer);
	return NULL;
}

void net_client_serve(struct net_client *client)
{
	struct call call = { .client = client,
			     .listener = client->listener,
			     .conn = &client->conn };

	/* A client cannot hold its place by sending its greeting a byte at a time. */
	call.conn->deadline_ns = net_deadline(call.conn->idle_ns);

	cleanup_error struct tcmd_error *err =
		net_greet_sender(call.conn, call.listener->server.key, &call.greeting);

	if (err) {
		log_outcome(&call, err);
	} else if (call.greeting.tinit.native) {
		serve_native(&call);
	} else {
		err = receive_stock(&call);
		if (err)
			net_message_refuse(call.conn, err);
		log_outcome(&call, err);
		net_output_close(&call.output);
	}
	net_reserve_release(&call.listener->reserve, &call.granted_bytes);
	net_conn_close_gently(call.conn);
}

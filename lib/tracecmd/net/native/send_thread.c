// SPDX-License-Identifier: MIT
#include "net/native/send_thread.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "net/native/skew.h"

#define COMMIT_INTERVAL_NS NS_PER_S
/* The receiver's disk then works while we compress, and the spool reuses its memory. */
#define COMMIT_BYTES (4 * MIB)
#define FIRST_PAUSE_NS (50 * NS_PER_MS)
#define LAST_PAUSE_NS NS_PER_S
#define REFUSAL_WAIT_NS (100 * NS_PER_MS)
#define MAX_REPLY_BYTES (64 * KIB)
#define PROBES_PER_SAMPLE 16
#define PROBING_NS (250 * NS_PER_MS)

/* What has been sent over one connection. */
struct delivery {
	struct net_send_thread *send_thread;
	struct net_conn *conn;
	struct net_skew *skew;
	struct net_frame reply;
	struct dat_meta *sent_meta;
	uint64_t sent_version;
	struct net_queued_frame *last_sent; /* NULL once it is confirmed */
	uint64_t sent_sequence;
	uint64_t uncommitted_bytes;
	uint64_t commit_due_ns;
	uint64_t sync_due_ns;
	uint64_t heard_ns;
	bool told_started;
	bool refused;
};

static void confirm(struct delivery *delivery, uint64_t sequence)
{
	struct net_send_thread *send_thread = delivery->send_thread;
	uint64_t bytes_before = send_thread->spool.bytes;

	sequence = MIN(sequence, delivery->sent_sequence);
	if (sequence == delivery->sent_sequence)
		delivery->last_sent = NULL;
	net_spool_confirm(&send_thread->spool, sequence);
	send_thread->accepted = true;
	if (!send_thread->spool.bytes || send_thread->spool.bytes < bytes_before)
		send_thread->progress_ns = delivery->heard_ns;
}

/* Reads one frame into delivery->reply, and acts on those that may come at any time. */
static struct tcmd_error *read_reply(struct delivery *delivery)
{
	struct net_send_thread *send_thread = delivery->send_thread;
	const struct net_frame *reply = &delivery->reply;

	TRY(net_frame_read(delivery->conn, MAX_REPLY_BYTES, &delivery->reply));
	delivery->heard_ns = net_now_ns();
	delivery->refused = reply->type == NET_FRAME_REFUSE;
	if (delivery->refused)
		return net_refusal(reply->payload.data, reply->payload.len);
	if (reply->type == NET_FRAME_STOP && send_thread->opts.stop)
		send_thread->opts.stop(send_thread->opts.context);

	pthread_mutex_lock(&send_thread->lock);
	if (reply->type == NET_FRAME_ACK)
		confirm(delivery, reply->number);
	if (reply->type == NET_FRAME_ALIVE || reply->type == NET_FRAME_SAFE)
		send_thread->progress_ns = delivery->heard_ns;
	if (reply->type == NET_FRAME_SAFE)
		send_thread->delivered = send_thread->finishing;
	pthread_cond_broadcast(&send_thread->changed);
	pthread_mutex_unlock(&send_thread->lock);
	return NULL;
}

static struct tcmd_error *read_reply_until(struct delivery *delivery, enum net_frame_type type)
{
	do
		TRY(read_reply(delivery));
	while (delivery->reply.type != type);
	return NULL;
}

static struct tcmd_error *say_hello(struct delivery *delivery)
{
	struct net_send_thread *send_thread = delivery->send_thread;
	cleanup_buf struct buf hello = {};

	net_frame_begin(&hello);
	buf_add(&hello, send_thread->opts.token, sizeof(send_thread->opts.token));
	TRY(net_frame_end(&hello, NET_FRAME_HELLO, send_thread->accepted));
	TRY(net_conn_write(delivery->conn, hello.data, hello.len));
	TRY(read_reply_until(delivery, NET_FRAME_WELCOME));

	pthread_mutex_lock(&send_thread->lock);

	bool resumed = send_thread->failure;

	tcmd_error_destroy(take_ptr(send_thread->failure));
	send_thread->connected = true;
	send_thread->delivered = delivery->reply.number && send_thread->finishing;
	snprintf(send_thread->remote_name, sizeof(send_thread->remote_name), "%s",
		 buf_str(&delivery->reply.payload));
	net_make_printable(send_thread->remote_name, false);
	pthread_mutex_unlock(&send_thread->lock);

	if (resumed)
		notice_info(send_thread->opts.observer, "%s: resumed", send_thread->opts.peer_name);
	return NULL;
}

/* The probe with the shortest round trip leaves the least doubt about when it was answered. */
static struct tcmd_error *compare_clocks(struct delivery *delivery)
{
	const struct net_sender_opts *opts = &delivery->send_thread->opts;
	uint64_t best_ns = UINT64_MAX, own_time = 0, peer_time = 0, deadline_ns = NET_FOREVER;

	delivery->sync_due_ns = NET_FOREVER;
	if (!opts->clock)
		return NULL;

	for (int probe = 0; probe < PROBES_PER_SAMPLE && net_now_ns() < deadline_ns; probe++) {
		uint64_t start_ns = net_now_ns();
		uint64_t before = net_trace_clock_now(opts->clock);

		TRY(net_frame_send(delivery->conn, NET_FRAME_PING, 0, NULL));
		TRY(read_reply_until(delivery, NET_FRAME_PONG));

		uint64_t after = net_trace_clock_now(opts->clock);
		uint64_t round_trip_ns = net_now_ns() - start_ns;

		if (round_trip_ns < best_ns && before && after >= before) {
			best_ns = round_trip_ns;
			own_time = before + (after - before) / 2;
			peer_time = delivery->reply.number;
		}
		/* The first probe waited behind all that was sent before it. */
		if (!probe)
			deadline_ns = net_deadline(PROBING_NS);
	}
	if (opts->sync_interval_ns)
		delivery->sync_due_ns = net_deadline(opts->sync_interval_ns);
	return peer_time ? net_skew_add(delivery->skew, own_time, peer_time, best_ns) : NULL;
}

static struct tcmd_error *send_meta(struct delivery *delivery)
{
	struct net_send_thread *send_thread = delivery->send_thread;
	cleanup_dat_meta struct dat_meta *meta = NULL;
	cleanup_buf struct buf frame = {};

	pthread_mutex_lock(&send_thread->lock);
	delivery->sent_version = send_thread->meta_version;

	struct tcmd_error *err = dat_meta_copy(send_thread->meta, &meta);

	pthread_mutex_unlock(&send_thread->lock);
	TRY(err);
	TRY(net_skew_store(delivery->skew, &send_thread->opts, meta));

	net_frame_begin(&frame);
	TRY(dat_meta_encode(meta, delivery->sent_meta, &frame));
	TRY(net_frame_end(&frame, NET_FRAME_META, 0));
	dat_meta_destroy(delivery->sent_meta);
	delivery->sent_meta = take_ptr(meta);
	return net_conn_write(delivery->conn, frame.data, frame.len);
}

static struct tcmd_error *send_queued_frame(struct delivery *delivery,
					    struct net_queued_frame *queued)
{
	delivery->last_sent = queued;
	delivery->sent_sequence = queued->sequence;
	delivery->uncommitted_bytes += queued->bytes;
	return net_conn_write(delivery->conn, queued->frame, queued->bytes);
}

/* It is also the heartbeat that keeps an idle connection open. */
static struct tcmd_error *send_commit(struct delivery *delivery)
{
	delivery->uncommitted_bytes = 0;
	delivery->commit_due_ns =
		net_deadline(MIN(COMMIT_INTERVAL_NS, delivery->conn->idle_ns / 2));
	return net_frame_send(delivery->conn, NET_FRAME_COMMIT, delivery->sent_sequence, NULL);
}

static struct tcmd_error *send_finish(struct delivery *delivery)
{
	TRY(compare_clocks(delivery));
	TRY(send_meta(delivery));
	TRY(net_frame_send(delivery->conn, NET_FRAME_FINISH, 0, NULL));
	TRY(read_reply_until(delivery, NET_FRAME_SAFE));
	return read_reply_until(delivery, NET_FRAME_DONE);
}

struct work {
	struct net_queued_frame *queued;
	bool meta;
	bool commit;
	bool started;
	bool finish;
};

static struct work next_work(struct delivery *delivery)
{
	struct net_send_thread *send_thread = delivery->send_thread;

	/* Always: a raise that raced with the last lowering left the descriptor readable. */
	latch_lower(&send_thread->wake);
	pthread_mutex_lock(&send_thread->lock);

	struct net_queued_frame *queued =
		delivery->last_sent ? delivery->last_sent->next : send_thread->spool.first;
	struct work work = { .queued = queued,
			     .meta = send_thread->meta_version != delivery->sent_version,
			     .commit = !queued && send_thread->commit_wanted,
			     .started = send_thread->started && !delivery->told_started,
			     .finish = !queued && send_thread->finishing };

	if (work.commit)
		send_thread->commit_wanted = false;
	pthread_mutex_unlock(&send_thread->lock);
	return work;
}

static struct tcmd_error *do_work(struct delivery *delivery, const struct work *work)
{
	uint64_t now_ns = net_now_ns();

	if (work->meta)
		TRY(send_meta(delivery));
	if (work->started)
		TRY(net_frame_send(delivery->conn, NET_FRAME_STARTED, 0, NULL));
	delivery->told_started |= work->started;
	if (work->queued)
		TRY(send_queued_frame(delivery, work->queued));
	if (work->commit || now_ns >= delivery->commit_due_ns ||
	    delivery->uncommitted_bytes >
		    MIN(COMMIT_BYTES, delivery->send_thread->opts.spool_bytes / 4))
		TRY(send_commit(delivery));
	return now_ns >= delivery->sync_due_ns ? compare_clocks(delivery) : NULL;
}

static struct tcmd_error *read_pending_replies(struct delivery *delivery, bool busy)
{
	uint64_t now_ns = net_now_ns();
	uint64_t due_ns = MIN(delivery->commit_due_ns, delivery->sync_due_ns);
	uint64_t wait_ns = busy || due_ns < now_ns ? 0 : due_ns - now_ns;

	for (; net_conn_has_input(delivery->conn, &delivery->send_thread->wake, wait_ns);
	     wait_ns = 0)
		TRY(read_reply(delivery));
	if (net_now_ns() - delivery->heard_ns > delivery->conn->idle_ns)
		return error_from_errno(ETIMEDOUT, "the peer stopped answering");
	return NULL;
}

static struct tcmd_error *send_recording(struct delivery *delivery)
{
	TRY(say_hello(delivery));
	if (delivery->send_thread->delivered)
		return NULL;
	TRY(compare_clocks(delivery));
	TRY(send_meta(delivery));
	delivery->heard_ns = net_now_ns();

	for (;;) {
		struct work work = next_work(delivery);

		if (work.finish)
			return send_finish(delivery);
		TRY(do_work(delivery, &work));
		TRY(read_pending_replies(delivery, work.queued));
	}
}

/* A receiver that refuses also closes, so a failed write may have its reason waiting. */
static struct tcmd_error *prefer_refusal(struct delivery *delivery, struct tcmd_error *err)
{
	int code = tcmd_error_errno(err);

	delivery->conn->deadline_ns = net_deadline(REFUSAL_WAIT_NS);
	while (code == EPIPE || code == ECONNRESET) {
		struct tcmd_error *heard = read_reply(delivery);

		if (delivery->refused)
			return error_first(heard, err);
		if (heard)
			return error_first(err, heard);
	}
	return err;
}

static struct tcmd_error *send_over_connection(struct net_send_thread *send_thread,
					       struct net_skew *skew, bool *refused)
{
	struct delivery delivery = { .send_thread = send_thread,
				     .conn = &send_thread->conn,
				     .skew = skew };
	struct tcmd_error *err = NULL;

	delivery.conn->deadline_ns = 0;
	if (delivery.conn->fd < 0)
		err = send_thread->opts.reconnect(send_thread->opts.context, delivery.conn);
	if (!err)
		err = send_recording(&delivery);
	if (!err)
		err = net_frame_send(delivery.conn, NET_FRAME_BYE, 0, NULL);
	else if (delivery.conn->fd >= 0)
		err = prefer_refusal(&delivery, err);

	*refused = delivery.refused;
	net_conn_close(delivery.conn);
	net_frame_deinit(&delivery.reply);
	dat_meta_destroy(delivery.sent_meta);
	return err;
}

/* Returns whether another connection should be tried. */
static bool note_end_of_trip(struct net_send_thread *send_thread, struct tcmd_error *err,
			     bool refused)
{
	const struct net_sender_opts *opts = &send_thread->opts;

	pthread_mutex_lock(&send_thread->lock);

	bool cancelled = latch_is_raised(&send_thread->cancel);
	bool abandoned = opts->stop && net_now_ns() - send_thread->progress_ns > opts->retry_ns;
	bool again = err && !send_thread->delivered && !refused && !cancelled && !abandoned;

	if (again && send_thread->connected)
		notice_warning(opts->observer, "%s: %s; trying to resume", opts->peer_name,
			       tcmd_error_message(err));
	if (cancelled) {
		tcmd_error_destroy(err);
	} else {
		tcmd_error_destroy(send_thread->failure);
		send_thread->failure = err;
	}
	send_thread->connected = false;
	send_thread->ended = !again;
	pthread_cond_broadcast(&send_thread->changed);
	pthread_mutex_unlock(&send_thread->lock);
	return again;
}

void *net_send_thread_run(void *argument)
{
	struct net_send_thread *send_thread = argument;
	struct net_skew skew = {};

	for (uint64_t pause_ns = 0;; latch_wait(&send_thread->cancel, pause_ns)) {
		bool refused;
		struct tcmd_error *err = send_over_connection(send_thread, &skew, &refused);

		pause_ns = send_thread->connected ? 0 : pause_ns;
		pause_ns = MIN(MAX(2 * pause_ns, FIRST_PAUSE_NS), LAST_PAUSE_NS);
		if (!note_end_of_trip(send_thread, err, refused))
			break;
	}
	if (send_thread->opts.stop)
		send_thread->opts.stop(send_thread->opts.context);
	vec_deinit(&skew.samples);
	return NULL;
}

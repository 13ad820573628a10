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
#define LAST_WORDS_NS (100 * NS_PER_MS)
#define MAX_REPLY_BYTES (64 * KIB)
#define PROBES_PER_SAMPLE 16
#define PROBING_NS (250 * NS_PER_MS)

/* What one connection has carried. */
struct trip {
	struct net_send_thread *send_thread;
	struct net_conn *conn;
	struct net_skew *skew;
	struct net_frame reply;
	struct dat_meta *sent_meta;
	uint64_t sent_version;
	struct net_queued_frame *sent_queued_frame; /* NULL once it is confirmed */
	uint64_t sent_sequence;
	uint64_t uncommitted_bytes;
	uint64_t commit_due_ns;
	uint64_t sync_due_ns;
	uint64_t heard_ns;
	bool told_started;
	bool refused;
};

static void confirm(struct trip *trip, uint64_t sequence)
{
	struct net_send_thread *send_thread = trip->send_thread;
	uint64_t bytes_before = send_thread->spool.bytes;

	sequence = MIN(sequence, trip->sent_sequence);
	if (sequence == trip->sent_sequence)
		trip->sent_queued_frame = NULL;
	net_spool_confirm(&send_thread->spool, sequence);
	send_thread->accepted = true;
	if (!send_thread->spool.bytes || send_thread->spool.bytes < bytes_before)
		send_thread->progress_ns = trip->heard_ns;
}

/* Reads one frame into trip->reply, and acts on those that may come at any time. */
static struct tcmd_error *hear(struct trip *trip)
{
	struct net_send_thread *send_thread = trip->send_thread;
	const struct net_frame *reply = &trip->reply;

	TRY(net_frame_read(trip->conn, MAX_REPLY_BYTES, &trip->reply));
	trip->heard_ns = net_now_ns();
	trip->refused = reply->type == NET_FRAME_REFUSE;
	if (trip->refused)
		return net_refusal(reply->payload.data, reply->payload.len);
	if (reply->type == NET_FRAME_STOP && send_thread->opts.stop)
		send_thread->opts.stop(send_thread->opts.context);

	pthread_mutex_lock(&send_thread->lock);
	if (reply->type == NET_FRAME_ACK)
		confirm(trip, reply->number);
	if (reply->type == NET_FRAME_ALIVE || reply->type == NET_FRAME_SAFE)
		send_thread->progress_ns = trip->heard_ns;
	if (reply->type == NET_FRAME_SAFE)
		send_thread->delivered = send_thread->finishing;
	pthread_cond_broadcast(&send_thread->changed);
	pthread_mutex_unlock(&send_thread->lock);
	return NULL;
}

static struct tcmd_error *hear_until(struct trip *trip, enum net_frame_type type)
{
	do
		TRY(hear(trip));
	while (trip->reply.type != type);
	return NULL;
}

static struct tcmd_error *say_hello(struct trip *trip)
{
	struct net_send_thread *send_thread = trip->send_thread;
	cleanup_buf struct buf hello = {};

	net_frame_begin(&hello);
	buf_add(&hello, send_thread->opts.token, sizeof(send_thread->opts.token));
	TRY(net_frame_end(&hello, NET_FRAME_HELLO, send_thread->accepted));
	TRY(net_conn_write(trip->conn, hello.data, hello.len));
	TRY(hear_until(trip, NET_FRAME_WELCOME));

	pthread_mutex_lock(&send_thread->lock);

	bool resumed = send_thread->failure;

	tcmd_error_destroy(take_ptr(send_thread->failure));
	send_thread->connected = true;
	send_thread->delivered = trip->reply.number && send_thread->finishing;
	snprintf(send_thread->remote_name, sizeof(send_thread->remote_name), "%s",
		 buf_str(&trip->reply.payload));
	net_make_printable(send_thread->remote_name, false);
	pthread_mutex_unlock(&send_thread->lock);

	if (resumed)
		notice_info(send_thread->opts.observer, "%s: resumed", send_thread->opts.peer_name);
	return NULL;
}

/* The probe with the shortest round trip leaves the least doubt about when it was answered. */
static struct tcmd_error *compare_clocks(struct trip *trip)
{
	const struct net_sender_opts *opts = &trip->send_thread->opts;
	uint64_t best_ns = UINT64_MAX, own_time = 0, peer_time = 0, deadline_ns = NET_FOREVER;

	trip->sync_due_ns = NET_FOREVER;
	if (!opts->clock)
		return NULL;

	for (int probe = 0; probe < PROBES_PER_SAMPLE && net_now_ns() < deadline_ns; probe++) {
		uint64_t start_ns = net_now_ns();
		uint64_t before = net_trace_clock_now(opts->clock);

		TRY(net_frame_send(trip->conn, NET_FRAME_PING, 0, NULL));
		TRY(hear_until(trip, NET_FRAME_PONG));

		uint64_t after = net_trace_clock_now(opts->clock);
		uint64_t round_trip_ns = net_now_ns() - start_ns;

		if (round_trip_ns < best_ns && before && after >= before) {
			best_ns = round_trip_ns;
			own_time = before + (after - before) / 2;
			peer_time = trip->reply.number;
		}
		/* The first probe waited behind all that was sent before it. */
		if (!probe)
			deadline_ns = net_deadline(PROBING_NS);
	}
	if (opts->sync_interval_ns)
		trip->sync_due_ns = net_deadline(opts->sync_interval_ns);
	return peer_time ? net_skew_add(trip->skew, own_time, peer_time, best_ns) : NULL;
}

static struct tcmd_error *send_meta(struct trip *trip)
{
	struct net_send_thread *send_thread = trip->send_thread;
	cleanup_dat_meta struct dat_meta *meta = NULL;
	cleanup_buf struct buf frame = {};

	pthread_mutex_lock(&send_thread->lock);
	trip->sent_version = send_thread->meta_version;

	struct tcmd_error *err = dat_meta_copy(send_thread->meta, &meta);

	pthread_mutex_unlock(&send_thread->lock);
	TRY(err);
	TRY(net_skew_store(trip->skew, &send_thread->opts, meta));

	net_frame_begin(&frame);
	TRY(dat_meta_encode(meta, trip->sent_meta, &frame));
	TRY(net_frame_end(&frame, NET_FRAME_META, 0));
	dat_meta_destroy(trip->sent_meta);
	trip->sent_meta = take_ptr(meta);
	return net_conn_write(trip->conn, frame.data, frame.len);
}

static struct tcmd_error *send_queued_frame(struct trip *trip, struct net_queued_frame *queued)
{
	trip->sent_queued_frame = queued;
	trip->sent_sequence = queued->sequence;
	trip->uncommitted_bytes += queued->bytes;
	return net_conn_write(trip->conn, queued->frame, queued->bytes);
}

/* It is also the sign of life that keeps an idle connection open. */
static struct tcmd_error *send_commit(struct trip *trip)
{
	trip->uncommitted_bytes = 0;
	trip->commit_due_ns = net_deadline(MIN(COMMIT_INTERVAL_NS, trip->conn->idle_ns / 2));
	return net_frame_send(trip->conn, NET_FRAME_COMMIT, trip->sent_sequence, NULL);
}

static struct tcmd_error *send_finish(struct trip *trip)
{
	TRY(compare_clocks(trip));
	TRY(send_meta(trip));
	TRY(net_frame_send(trip->conn, NET_FRAME_FINISH, 0, NULL));
	TRY(hear_until(trip, NET_FRAME_SAFE));
	return hear_until(trip, NET_FRAME_DONE);
}

struct errand {
	struct net_queued_frame *queued;
	bool meta;
	bool commit;
	bool started;
	bool finish;
};

static struct errand next_errand(struct trip *trip)
{
	struct net_send_thread *send_thread = trip->send_thread;

	/* Always: a raise that crossed the last lowering left the descriptor readable. */
	net_latch_lower(&send_thread->wake);
	pthread_mutex_lock(&send_thread->lock);

	struct net_queued_frame *queued =
		trip->sent_queued_frame ? trip->sent_queued_frame->next : send_thread->spool.first;
	struct errand errand = { .queued = queued,
				 .meta = send_thread->meta_version != trip->sent_version,
				 .commit = !queued && send_thread->commit_wanted,
				 .started = send_thread->started && !trip->told_started,
				 .finish = !queued && send_thread->finishing };

	if (errand.commit)
		send_thread->commit_wanted = false;
	pthread_mutex_unlock(&send_thread->lock);
	return errand;
}

static struct tcmd_error *run_errand(struct trip *trip, const struct errand *errand)
{
	uint64_t now_ns = net_now_ns();

	if (errand->meta)
		TRY(send_meta(trip));
	if (errand->started)
		TRY(net_frame_send(trip->conn, NET_FRAME_STARTED, 0, NULL));
	trip->told_started |= errand->started;
	if (errand->queued)
		TRY(send_queued_frame(trip, errand->queued));
	if (errand->commit || now_ns >= trip->commit_due_ns ||
	    trip->uncommitted_bytes > MIN(COMMIT_BYTES, trip->send_thread->opts.spool_bytes / 4))
		TRY(send_commit(trip));
	return now_ns >= trip->sync_due_ns ? compare_clocks(trip) : NULL;
}

static struct tcmd_error *listen_between_errands(struct trip *trip, bool busy)
{
	uint64_t now_ns = net_now_ns();
	uint64_t due_ns = MIN(trip->commit_due_ns, trip->sync_due_ns);
	uint64_t wait_ns = busy || due_ns < now_ns ? 0 : due_ns - now_ns;

	for (; net_conn_has_input(trip->conn, &trip->send_thread->wake, wait_ns); wait_ns = 0)
		TRY(hear(trip));
	if (net_now_ns() - trip->heard_ns > trip->conn->idle_ns)
		return error_from_errno(ETIMEDOUT, "the peer stopped answering");
	return NULL;
}

static struct tcmd_error *converse(struct trip *trip)
{
	TRY(say_hello(trip));
	if (trip->send_thread->delivered)
		return NULL;
	TRY(compare_clocks(trip));
	TRY(send_meta(trip));
	trip->heard_ns = net_now_ns();

	for (;;) {
		struct errand errand = next_errand(trip);

		if (errand.finish)
			return send_finish(trip);
		TRY(run_errand(trip, &errand));
		TRY(listen_between_errands(trip, errand.queued));
	}
}

/* A receiver that refuses also closes, so a failed write may have its reason waiting. */
static struct tcmd_error *prefer_last_words(struct trip *trip, struct tcmd_error *err)
{
	int code = tcmd_error_errno(err);

	trip->conn->deadline_ns = net_deadline(LAST_WORDS_NS);
	while (code == EPIPE || code == ECONNRESET) {
		struct tcmd_error *heard = hear(trip);

		if (trip->refused)
			return error_first(heard, err);
		if (heard)
			return error_first(err, heard);
	}
	return err;
}

static struct tcmd_error *make_trip(struct net_send_thread *send_thread, struct net_skew *skew,
				    bool *refused)
{
	struct trip trip = { .send_thread = send_thread, .conn = &send_thread->conn, .skew = skew };
	struct tcmd_error *err = NULL;

	trip.conn->deadline_ns = 0;
	if (trip.conn->fd < 0)
		err = send_thread->opts.redial(send_thread->opts.context, trip.conn);
	if (!err)
		err = converse(&trip);
	if (!err)
		err = net_frame_send(trip.conn, NET_FRAME_BYE, 0, NULL);
	else if (trip.conn->fd >= 0)
		err = prefer_last_words(&trip, err);

	*refused = trip.refused;
	net_conn_close(trip.conn);
	net_frame_deinit(&trip.reply);
	dat_meta_destroy(trip.sent_meta);
	return err;
}

/* Returns whether another connection should be tried. */
static bool note_end_of_trip(struct net_send_thread *send_thread, struct tcmd_error *err,
			     bool refused)
{
	const struct net_sender_opts *opts = &send_thread->opts;

	pthread_mutex_lock(&send_thread->lock);

	bool cancelled = net_latch_is_raised(&send_thread->cancel);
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

	for (uint64_t pause_ns = 0;; net_latch_wait(&send_thread->cancel, pause_ns)) {
		bool refused;
		struct tcmd_error *err = make_trip(send_thread, &skew, &refused);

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

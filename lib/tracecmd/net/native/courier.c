// SPDX-License-Identifier: MIT
#include "net/native/courier.h"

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
	struct net_courier *courier;
	struct net_conn *conn;
	struct net_skew *skew;
	struct net_frame reply;
	struct dat_meta *sent_meta;
	uint64_t sent_version;
	struct net_parcel *sent_parcel; /* NULL once it is confirmed */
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
	struct net_courier *courier = trip->courier;
	uint64_t bytes_before = courier->spool.bytes;

	sequence = MIN(sequence, trip->sent_sequence);
	if (sequence == trip->sent_sequence)
		trip->sent_parcel = NULL;
	net_spool_confirm(&courier->spool, sequence);
	courier->accepted = true;
	if (!courier->spool.bytes || courier->spool.bytes < bytes_before)
		courier->progress_ns = trip->heard_ns;
}

/* Reads one frame into trip->reply, and acts on those that may come at any time. */
static struct tcmd_error *hear(struct trip *trip)
{
	struct net_courier *courier = trip->courier;
	const struct net_frame *reply = &trip->reply;

	TRY(net_frame_read(trip->conn, MAX_REPLY_BYTES, &trip->reply));
	trip->heard_ns = net_now_ns();
	trip->refused = reply->type == NET_FRAME_REFUSE;
	if (trip->refused)
		return net_refusal(reply->payload.data, reply->payload.len);
	if (reply->type == NET_FRAME_STOP && courier->opts.stop)
		courier->opts.stop(courier->opts.context);

	pthread_mutex_lock(&courier->lock);
	if (reply->type == NET_FRAME_ACK)
		confirm(trip, reply->number);
	if (reply->type == NET_FRAME_ALIVE || reply->type == NET_FRAME_SAFE)
		courier->progress_ns = trip->heard_ns;
	if (reply->type == NET_FRAME_SAFE)
		courier->delivered = courier->finishing;
	pthread_cond_broadcast(&courier->changed);
	pthread_mutex_unlock(&courier->lock);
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
	struct net_courier *courier = trip->courier;
	cleanup_buf struct buf hello = {};

	net_frame_begin(&hello);
	buf_add(&hello, courier->opts.token, sizeof(courier->opts.token));
	TRY(net_frame_end(&hello, NET_FRAME_HELLO, courier->accepted));
	TRY(net_conn_write(trip->conn, hello.data, hello.len));
	TRY(hear_until(trip, NET_FRAME_WELCOME));

	pthread_mutex_lock(&courier->lock);

	bool resumed = courier->failure;

	tcmd_error_destroy(take_ptr(courier->failure));
	courier->connected = true;
	courier->delivered = trip->reply.number && courier->finishing;
	snprintf(courier->remote_name, sizeof(courier->remote_name), "%s",
		 buf_str(&trip->reply.payload));
	net_make_printable(courier->remote_name, false);
	pthread_mutex_unlock(&courier->lock);

	if (resumed)
		notice_info(courier->opts.observer, "%s: resumed", courier->opts.peer_name);
	return NULL;
}

/* The probe with the shortest round trip leaves the least doubt about when it was answered. */
static struct tcmd_error *compare_clocks(struct trip *trip)
{
	const struct net_sender_opts *opts = &trip->courier->opts;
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
	struct net_courier *courier = trip->courier;
	cleanup_dat_meta struct dat_meta *meta = NULL;
	cleanup_buf struct buf frame = {};

	pthread_mutex_lock(&courier->lock);
	trip->sent_version = courier->meta_version;

	struct tcmd_error *err = dat_meta_copy(courier->meta, &meta);

	pthread_mutex_unlock(&courier->lock);
	TRY(err);
	TRY(net_skew_store(trip->skew, &courier->opts, meta));

	net_frame_begin(&frame);
	TRY(dat_meta_encode(meta, trip->sent_meta, &frame));
	TRY(net_frame_end(&frame, NET_FRAME_META, 0));
	dat_meta_destroy(trip->sent_meta);
	trip->sent_meta = take_ptr(meta);
	return net_conn_write(trip->conn, frame.data, frame.len);
}

static struct tcmd_error *send_parcel(struct trip *trip, struct net_parcel *parcel)
{
	trip->sent_parcel = parcel;
	trip->sent_sequence = parcel->sequence;
	trip->uncommitted_bytes += parcel->bytes;
	return net_conn_write(trip->conn, parcel->frame, parcel->bytes);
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
	struct net_parcel *parcel;
	bool meta;
	bool commit;
	bool started;
	bool finish;
};

static struct errand next_errand(struct trip *trip)
{
	struct net_courier *courier = trip->courier;

	/* Always: a raise that crossed the last lowering left the descriptor readable. */
	net_latch_lower(&courier->wake);
	pthread_mutex_lock(&courier->lock);

	struct net_parcel *parcel =
		trip->sent_parcel ? trip->sent_parcel->next : courier->spool.first;
	struct errand errand = { .parcel = parcel,
				 .meta = courier->meta_version != trip->sent_version,
				 .commit = !parcel && courier->commit_wanted,
				 .started = courier->started && !trip->told_started,
				 .finish = !parcel && courier->finishing };

	if (errand.commit)
		courier->commit_wanted = false;
	pthread_mutex_unlock(&courier->lock);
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
	if (errand->parcel)
		TRY(send_parcel(trip, errand->parcel));
	if (errand->commit || now_ns >= trip->commit_due_ns ||
	    trip->uncommitted_bytes > MIN(COMMIT_BYTES, trip->courier->opts.spool_bytes / 4))
		TRY(send_commit(trip));
	return now_ns >= trip->sync_due_ns ? compare_clocks(trip) : NULL;
}

static struct tcmd_error *listen_between_errands(struct trip *trip, bool busy)
{
	uint64_t now_ns = net_now_ns();
	uint64_t due_ns = MIN(trip->commit_due_ns, trip->sync_due_ns);
	uint64_t wait_ns = busy || due_ns < now_ns ? 0 : due_ns - now_ns;

	for (; net_conn_has_input(trip->conn, &trip->courier->wake, wait_ns); wait_ns = 0)
		TRY(hear(trip));
	if (net_now_ns() - trip->heard_ns > trip->conn->idle_ns)
		return error_from_errno(ETIMEDOUT, "the peer stopped answering");
	return NULL;
}

static struct tcmd_error *converse(struct trip *trip)
{
	TRY(say_hello(trip));
	if (trip->courier->delivered)
		return NULL;
	TRY(compare_clocks(trip));
	TRY(send_meta(trip));
	trip->heard_ns = net_now_ns();

	for (;;) {
		struct errand errand = next_errand(trip);

		if (errand.finish)
			return send_finish(trip);
		TRY(run_errand(trip, &errand));
		TRY(listen_between_errands(trip, errand.parcel));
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

static struct tcmd_error *make_trip(struct net_courier *courier, struct net_skew *skew,
				    bool *refused)
{
	struct trip trip = { .courier = courier, .conn = &courier->conn, .skew = skew };
	struct tcmd_error *err = NULL;

	trip.conn->deadline_ns = 0;
	if (trip.conn->fd < 0)
		err = courier->opts.redial(courier->opts.context, trip.conn);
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
static bool note_end_of_trip(struct net_courier *courier, struct tcmd_error *err, bool refused)
{
	const struct net_sender_opts *opts = &courier->opts;

	pthread_mutex_lock(&courier->lock);

	bool cancelled = net_latch_is_raised(&courier->cancel);
	bool abandoned = opts->stop && net_now_ns() - courier->progress_ns > opts->retry_ns;
	bool again = err && !courier->delivered && !refused && !cancelled && !abandoned;

	if (again && courier->connected)
		notice_warning(opts->observer, "%s: %s; trying to resume", opts->peer_name,
			       tcmd_error_message(err));
	if (cancelled) {
		tcmd_error_destroy(err);
	} else {
		tcmd_error_destroy(courier->failure);
		courier->failure = err;
	}
	courier->connected = false;
	courier->ended = !again;
	pthread_cond_broadcast(&courier->changed);
	pthread_mutex_unlock(&courier->lock);
	return again;
}

void *net_courier_run(void *argument)
{
	struct net_courier *courier = argument;
	struct net_skew skew = {};

	for (uint64_t pause_ns = 0;; net_latch_wait(&courier->cancel, pause_ns)) {
		bool refused;
		struct tcmd_error *err = make_trip(courier, &skew, &refused);

		pause_ns = courier->connected ? 0 : pause_ns;
		pause_ns = MIN(MAX(2 * pause_ns, FIRST_PAUSE_NS), LAST_PAUSE_NS);
		if (!note_end_of_trip(courier, err, refused))
			break;
	}
	if (courier->opts.stop)
		courier->opts.stop(courier->opts.context);
	vec_deinit(&skew.samples);
	return NULL;
}

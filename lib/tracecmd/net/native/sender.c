// SPDX-License-Identifier: MIT
#include "net/native/sender.h"

#include "base/pool.h"
#include "net/native/courier.h"

/* How long a full spool holds the recording up for a receiver that has gone quiet. */
#define BACKPRESSURE_NS (2 * NS_PER_S)

struct sender {
	struct dat_sink sink;
	struct net_courier courier;
	pthread_t thread;
	bool has_thread;
	struct dat_meta *shape; /* the metadata as it was at the beginning */
	struct net_lane *lanes;
	uint64_t dropped; /* events; under the courier's lock */
};

static struct sender *sender_of(struct dat_sink *sink)
{
	return container_of(sink, struct sender, sink);
}

/*
 * Waits, with the lock held, for news from the courier. Returns false once it has
 * ended, or has got nothing through for @patience_ns after @since_ns.
 */
static bool await_news(struct net_courier *courier, uint64_t since_ns, uint64_t patience_ns)
{
	uint64_t deadline_ns = MAX(since_ns, courier->progress_ns) + patience_ns;
	struct timespec deadline = timespec_from_ns(deadline_ns);

	if (courier->ended || net_now_ns() >= deadline_ns)
		return false;
	pthread_cond_timedwait(&courier->changed, &courier->lock, &deadline);
	return true;
}

/* Needs the lock. */
static struct tcmd_error *why_undelivered(const struct net_courier *courier)
{
	struct tcmd_error *err = tcmd_error_copy(courier->failure) ?:
					 error_from_errno(ETIMEDOUT, "the peer stopped answering");

	return error_wrap(err, "%s", courier->opts.peer_name);
}

static struct tcmd_error *update_meta(struct net_courier *courier, const struct dat_meta *meta)
{
	cleanup_dat_meta struct dat_meta *copy = NULL;

	TRY(dat_meta_copy(meta, &copy));
	pthread_mutex_lock(&courier->lock);

	struct dat_meta *old = courier->meta;

	courier->meta = copy;
	courier->meta_version++;
	copy = old;
	pthread_mutex_unlock(&courier->lock);
	return NULL;
}

static void tell_courier(struct net_courier *courier, bool *news)
{
	pthread_mutex_lock(&courier->lock);
	*news = true;
	pthread_mutex_unlock(&courier->lock);
	net_latch_raise(&courier->wake);
}

/* Waits for the receiver's file, so that a refusal comes before anything is traced. */
static struct tcmd_error *sender_begin(struct dat_sink *sink, const struct dat_meta *meta)
{
	struct sender *sender = sender_of(sink);
	struct net_courier *courier = &sender->courier;

	sender->lanes = calloc(meta->buffer_count * meta->cpu_count + 1, sizeof(*sender->lanes));
	if (!sender->lanes)
		return error_nomem();
	TRY(dat_meta_copy(meta, &sender->shape));
	TRY(update_meta(courier, meta));
	courier->progress_ns = net_now_ns();
	TRY(thread_start("trace-send", net_courier_run, courier, &sender->thread));
	sender->has_thread = true;

	pthread_mutex_lock(&courier->lock);
	while (!courier->accepted && await_news(courier, 0, courier->opts.retry_ns))
		;

	struct tcmd_error *err = courier->accepted ? NULL : why_undelivered(courier);

	pthread_mutex_unlock(&courier->lock);
	return err;
}

static struct tcmd_error *enqueue(struct sender *sender, struct net_lane *lane,
				  const struct dat_packed *packed)
{
	struct net_courier *courier = &sender->courier;
	struct net_parcel *parcel;

	TRY(net_lane_wrap(lane, packed, &parcel));
	pthread_mutex_lock(&courier->lock);
	net_spool_push(&courier->spool, parcel);
	pthread_mutex_unlock(&courier->lock);
	net_latch_raise(&courier->wake);
	return NULL;
}

static struct tcmd_error *enqueue_loss(struct sender *sender, size_t index)
{
	struct net_lane *lane = &sender->lanes[index];
	cleanup_dat_packed struct dat_packed *mark = NULL;
	uint32_t cpus = sender->shape->cpu_count;

	if (!lane->lost)
		return NULL;
	TRY(net_pack_loss(sender->shape, index / cpus, index % cpus, (int64_t)lane->lost,
			  lane->lost_ts, &mark));
	lane->lost = 0;
	return enqueue(sender, lane, mark);
}

/* Needs the lock. */
static bool wait_for_room(struct net_courier *courier)
{
	const struct net_sender_opts *opts = &courier->opts;
	uint64_t since_ns = opts->lossless ? net_now_ns() : 0;
	uint64_t patience_ns = opts->lossless ? opts->retry_ns : BACKPRESSURE_NS;

	while (courier->spool.bytes >= opts->spool_bytes) {
		courier->commit_wanted = true;
		net_latch_raise(&courier->wake);
		if ((!opts->lossless && !courier->connected) ||
		    !await_news(courier, since_ns, patience_ns))
			return false;
		courier->commit_wanted = false;
	}
	return true;
}

static struct tcmd_error *sender_chunk(struct dat_sink *sink, const struct dat_sink_chunk *chunk)
{
	struct sender *sender = sender_of(sink);
	struct net_courier *courier = &sender->courier;
	size_t index = (size_t)chunk->buffer * sender->shape->cpu_count + chunk->cpu;

	pthread_mutex_lock(&courier->lock);

	bool room = wait_for_room(courier);
	bool first_drop = !room && !sender->dropped && !courier->opts.lossless;
	struct tcmd_error *err = !room && courier->opts.lossless ? why_undelivered(courier) : NULL;

	if (!room && !err)
		sender->dropped += chunk->packed->summary.records;
	pthread_mutex_unlock(&courier->lock);
	TRY(err);

	if (room) {
		TRY(enqueue_loss(sender, index));
		return enqueue(sender, &sender->lanes[index], chunk->packed);
	}
	if (first_drop)
		notice_warning(courier->opts.observer,
			       "%s: the spool is full (--spool), so events are being lost",
			       courier->opts.peer_name);
	net_lane_drop(&sender->lanes[index], chunk->packed);
	return NULL;
}

/* A refusal ends the recording here. Chunks are still taken, so that they can be rescued. */
static struct tcmd_error *sender_commit(struct dat_sink *sink, const struct dat_meta *meta)
{
	struct net_courier *courier = &sender_of(sink)->courier;

	if (meta)
		TRY(update_meta(courier, meta));
	tell_courier(courier, &courier->commit_wanted);

	pthread_mutex_lock(&courier->lock);

	struct tcmd_error *err = courier->ended ? why_undelivered(courier) : NULL;

	pthread_mutex_unlock(&courier->lock);
	return err;
}

static void recall_courier(struct sender *sender)
{
	if (!sender->has_thread)
		return;
	net_latch_raise(&sender->courier.cancel);
	pthread_join(sender->thread, NULL);
	sender->has_thread = false;
}

static struct tcmd_error *rescue(struct net_courier *courier)
{
	const struct net_sender_opts *opts = &courier->opts;
	cleanup_output struct net_output output = { .replace = true };

	if (!opts->rescue_path || !courier->accepted)
		return NULL;
	TRY(net_format(&output.path, "%s", opts->rescue_path));
	TRY(net_spool_save(&courier->spool, courier->meta, &output));
	notice_warning(opts->observer,
		       "the %llu events that were not delivered are in %s; "
		       "`trace-cmd merge` joins it to the listener's %s",
		       (unsigned long long)net_output_totals(&output).records, output.path,
		       courier->remote_name);
	net_output_store(&output, opts->observer);
	return NULL;
}

static struct tcmd_error *sender_finish(struct dat_sink *sink, const struct dat_meta *meta)
{
	struct sender *sender = sender_of(sink);
	struct net_courier *courier = &sender->courier;
	const struct net_sender_opts *opts = &courier->opts;
	uint64_t start_ns = net_now_ns();

	if (!sender->has_thread)
		return error_new(OTHER, "%s: nothing was sent", opts->peer_name);
	for (size_t i = 0; i < sender->shape->buffer_count * sender->shape->cpu_count; i++)
		TRY(enqueue_loss(sender, i));
	TRY(update_meta(courier, meta));
	tell_courier(courier, &courier->finishing);

	pthread_mutex_lock(&courier->lock);
	while (await_news(courier, start_ns, opts->retry_ns))
		;
	pthread_mutex_unlock(&courier->lock);
	recall_courier(sender);

	if (sender->dropped)
		notice_warning(opts->observer, "%llu events were lost while the spool was full",
			       (unsigned long long)sender->dropped);
	if (courier->delivered) {
		notice_info(opts->observer, "%s has the whole trace, as %s", opts->peer_name,
			    courier->remote_name);
		return NULL;
	}

	cleanup_error struct tcmd_error *unsaved = rescue(courier);

	if (unsaved)
		notice_warning(opts->observer, "cannot keep the undelivered events: %s",
			       tcmd_error_message(unsaved));
	return why_undelivered(courier);
}

static void sender_destroy(struct dat_sink *sink)
{
	struct sender *sender = sender_of(sink);
	struct net_courier *courier = &sender->courier;

	recall_courier(sender);
	net_conn_close(&courier->conn);
	net_spool_confirm(&courier->spool, UINT64_MAX);
	net_latch_close(&courier->wake);
	net_latch_close(&courier->cancel);
	pthread_cond_destroy(&courier->changed);
	pthread_mutex_destroy(&courier->lock);
	tcmd_error_destroy(courier->failure);
	dat_meta_destroy(courier->meta);
	dat_meta_destroy(sender->shape);
	free(sender->lanes);
	free(sender);
}

static const struct dat_sink_ops sender_ops = {
	.begin = sender_begin,
	.chunk = sender_chunk,
	.commit = sender_commit,
	.finish = sender_finish,
	.destroy = sender_destroy,
};

struct tcmd_error *net_sender_create(const struct net_sender_opts *opts, struct net_conn *conn,
				     struct dat_sink **ret)
{
	struct sender *sender = calloc(1, sizeof(*sender));
	pthread_condattr_t monotonic;

	if (!sender)
		return error_nomem();

	struct net_courier *courier = &sender->courier;

	sender->sink.ops = &sender_ops;
	courier->opts = *opts;
	/* A connection that has died in silence leaves time to try another. */
	courier->conn = net_conn_closed(&courier->cancel, opts->retry_ns / 2);
	net_conn_move(&courier->conn, conn);
	pthread_mutex_init(&courier->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&courier->changed, &monotonic);
	pthread_condattr_destroy(&monotonic);

	struct tcmd_error *err = net_latch_open(&courier->wake) ?: net_latch_open(&courier->cancel);

	if (err) {
		sender_destroy(&sender->sink);
		return err;
	}
	*ret = &sender->sink;
	return NULL;
}

void net_sender_announce_start(struct dat_sink *sink)
{
	struct net_courier *courier = &sender_of(sink)->courier;

	tell_courier(courier, &courier->started);
}

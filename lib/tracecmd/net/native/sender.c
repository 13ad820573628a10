// SPDX-License-Identifier: MIT
#include "net/native/sender.h"

#include "base/pool.h"
#include "net/native/send_thread.h"

/* How long a full spool holds the recording up for a receiver that has gone quiet. */
#define BACKPRESSURE_NS (2 * NS_PER_S)

struct sender {
	struct dat_sink sink;
	struct net_send_thread send_thread;
	pthread_t thread;
	bool has_thread;
	struct dat_meta *shape; /* the metadata as it was at the beginning */
	struct net_frame_queue *queues;
	uint64_t dropped; /* events; under the send thread's lock */
};

static struct sender *sender_of(struct dat_sink *sink)
{
	return container_of(sink, struct sender, sink);
}

/*
 * Waits, with the lock held, for news from the send thread. Returns false once it has
 * ended, or has got nothing through for @patience_ns after @since_ns.
 */
static bool await_news(struct net_send_thread *send_thread, uint64_t since_ns, uint64_t patience_ns)
{
	uint64_t deadline_ns = MAX(since_ns, send_thread->progress_ns) + patience_ns;
	struct timespec deadline = timespec_from_ns(deadline_ns);

	if (send_thread->ended || net_now_ns() >= deadline_ns)
		return false;
	pthread_cond_timedwait(&send_thread->changed, &send_thread->lock, &deadline);
	return true;
}

/* Needs the lock. */
static struct tcmd_error *why_undelivered(const struct net_send_thread *send_thread)
{
	struct tcmd_error *err = tcmd_error_copy(send_thread->failure) ?:
					 error_from_errno(ETIMEDOUT, "the peer stopped answering");

	return error_wrap(err, "%s", send_thread->opts.peer_name);
}

static struct tcmd_error *update_meta(struct net_send_thread *send_thread,
				      const struct dat_meta *meta)
{
	cleanup_dat_meta struct dat_meta *copy = NULL;

	TRY(dat_meta_copy(meta, &copy));
	pthread_mutex_lock(&send_thread->lock);

	struct dat_meta *old = send_thread->meta;

	send_thread->meta = copy;
	send_thread->meta_version++;
	copy = old;
	pthread_mutex_unlock(&send_thread->lock);
	return NULL;
}

static void tell_send_thread(struct net_send_thread *send_thread, bool *news)
{
	pthread_mutex_lock(&send_thread->lock);
	*news = true;
	pthread_mutex_unlock(&send_thread->lock);
	latch_raise(&send_thread->wake);
}

/* Waits for the receiver's file, so that a refusal comes before anything is traced. */
static struct tcmd_error *sender_begin(struct dat_sink *sink, const struct dat_meta *meta)
{
	struct sender *sender = sender_of(sink);
	struct net_send_thread *send_thread = &sender->send_thread;

	sender->queues = calloc(meta->buffer_count * meta->cpu_count + 1, sizeof(*sender->queues));
	if (!sender->queues)
		return error_nomem();
	TRY(dat_meta_copy(meta, &sender->shape));
	TRY(update_meta(send_thread, meta));
	send_thread->progress_ns = net_now_ns();
	TRY(thread_start("trace-send", net_send_thread_run, send_thread, &sender->thread));
	sender->has_thread = true;

	pthread_mutex_lock(&send_thread->lock);
	while (!send_thread->accepted && await_news(send_thread, 0, send_thread->opts.retry_ns))
		;

	struct tcmd_error *err = send_thread->accepted ? NULL : why_undelivered(send_thread);

	pthread_mutex_unlock(&send_thread->lock);
	return err;
}

static struct tcmd_error *enqueue(struct sender *sender, struct net_frame_queue *queue,
				  const struct dat_packed *packed)
{
	struct net_send_thread *send_thread = &sender->send_thread;
	struct net_queued_frame *queued;

	TRY(net_frame_queue_wrap(queue, packed, &queued));
	pthread_mutex_lock(&send_thread->lock);
	net_spool_push(&send_thread->spool, queued);
	pthread_mutex_unlock(&send_thread->lock);
	latch_raise(&send_thread->wake);
	return NULL;
}

static struct tcmd_error *enqueue_loss(struct sender *sender, size_t index)
{
	struct net_frame_queue *queue = &sender->queues[index];
	cleanup_dat_packed struct dat_packed *mark = NULL;
	uint32_t cpus = sender->shape->cpu_count;

	if (!queue->lost)
		return NULL;
	TRY(net_pack_loss(sender->shape, index / cpus, index % cpus, (int64_t)queue->lost,
			  queue->lost_ts, &mark));
	queue->lost = 0;
	return enqueue(sender, queue, mark);
}

/* Needs the lock. */
static bool wait_for_room(struct net_send_thread *send_thread)
{
	const struct net_sender_opts *opts = &send_thread->opts;
	uint64_t since_ns = opts->lossless ? net_now_ns() : 0;
	uint64_t patience_ns = opts->lossless ? opts->retry_ns : BACKPRESSURE_NS;

	while (send_thread->spool.bytes >= opts->spool_bytes) {
		send_thread->commit_wanted = true;
		latch_raise(&send_thread->wake);
		if ((!opts->lossless && !send_thread->connected) ||
		    !await_news(send_thread, since_ns, patience_ns))
			return false;
		send_thread->commit_wanted = false;
	}
	return true;
}

static struct tcmd_error *sender_chunk(struct dat_sink *sink, const struct dat_sink_chunk *chunk)
{
	struct sender *sender = sender_of(sink);
	struct net_send_thread *send_thread = &sender->send_thread;
	size_t index = (size_t)chunk->buffer * sender->shape->cpu_count + chunk->cpu;

	pthread_mutex_lock(&send_thread->lock);

	bool room = wait_for_room(send_thread);
	bool first_drop = !room && !sender->dropped && !send_thread->opts.lossless;
	struct tcmd_error *err =
		!room && send_thread->opts.lossless ? why_undelivered(send_thread) : NULL;

	if (!room && !err)
		sender->dropped += chunk->packed->summary.records;
	pthread_mutex_unlock(&send_thread->lock);
	TRY(err);

	if (room) {
		TRY(enqueue_loss(sender, index));
		return enqueue(sender, &sender->queues[index], chunk->packed);
	}
	if (first_drop)
		notice_warning(send_thread->opts.observer,
			       "%s: the spool is full (--spool), so events are being lost",
			       send_thread->opts.peer_name);
	net_frame_queue_drop(&sender->queues[index], chunk->packed);
	return NULL;
}

/* A refusal ends the recording here. Chunks are still taken, so that they can be rescued. */
static struct tcmd_error *sender_commit(struct dat_sink *sink, const struct dat_meta *meta)
{
	struct net_send_thread *send_thread = &sender_of(sink)->send_thread;

	if (meta)
		TRY(update_meta(send_thread, meta));
	tell_send_thread(send_thread, &send_thread->commit_wanted);

	pthread_mutex_lock(&send_thread->lock);

	struct tcmd_error *err = send_thread->ended ? why_undelivered(send_thread) : NULL;

	pthread_mutex_unlock(&send_thread->lock);
	return err;
}

static void recall_send_thread(struct sender *sender)
{
	if (!sender->has_thread)
		return;
	latch_raise(&sender->send_thread.cancel);
	pthread_join(sender->thread, NULL);
	sender->has_thread = false;
}

static struct tcmd_error *rescue(struct net_send_thread *send_thread)
{
	const struct net_sender_opts *opts = &send_thread->opts;
	cleanup_output struct net_output output = { .replace = true, .observer = opts->observer };

	if (!opts->rescue_path || !send_thread->accepted)
		return NULL;
	TRY(net_format(&output.path, "%s", opts->rescue_path));
	TRY(net_spool_save(&send_thread->spool, send_thread->meta, &output));
	notice_warning(opts->observer,
		       "the %llu events that were not delivered are in %s; "
		       "`trace-cmd merge` joins it to the listener's %s",
		       (unsigned long long)net_output_totals(&output).records, output.path,
		       send_thread->remote_name);
	net_output_store(&output, opts->observer);
	return NULL;
}

static struct tcmd_error *sender_finish(struct dat_sink *sink, const struct dat_meta *meta)
{
	struct sender *sender = sender_of(sink);
	struct net_send_thread *send_thread = &sender->send_thread;
	const struct net_sender_opts *opts = &send_thread->opts;
	uint64_t start_ns = net_now_ns();

	if (!sender->has_thread)
		return error_new(OTHER, "%s: nothing was sent", opts->peer_name);
	for (size_t i = 0; i < sender->shape->buffer_count * sender->shape->cpu_count; i++)
		TRY(enqueue_loss(sender, i));
	TRY(update_meta(send_thread, meta));
	tell_send_thread(send_thread, &send_thread->finishing);

	pthread_mutex_lock(&send_thread->lock);
	while (await_news(send_thread, start_ns, opts->retry_ns))
		;
	pthread_mutex_unlock(&send_thread->lock);
	recall_send_thread(sender);

	if (sender->dropped)
		notice_warning(opts->observer, "%llu events were lost while the spool was full",
			       (unsigned long long)sender->dropped);
	if (send_thread->delivered) {
		notice_info(opts->observer, "%s has the whole trace, as %s", opts->peer_name,
			    send_thread->remote_name);
		return NULL;
	}

	cleanup_error struct tcmd_error *unsaved = rescue(send_thread);

	if (unsaved)
		notice_warning(opts->observer, "cannot keep the undelivered events: %s",
			       tcmd_error_message(unsaved));
	return why_undelivered(send_thread);
}

static void sender_destroy(struct dat_sink *sink)
{
	struct sender *sender = sender_of(sink);
	struct net_send_thread *send_thread = &sender->send_thread;

	recall_send_thread(sender);
	net_conn_close(&send_thread->conn);
	net_spool_confirm(&send_thread->spool, UINT64_MAX);
	latch_close(&send_thread->wake);
	latch_close(&send_thread->cancel);
	pthread_cond_destroy(&send_thread->changed);
	pthread_mutex_destroy(&send_thread->lock);
	tcmd_error_destroy(send_thread->failure);
	dat_meta_destroy(send_thread->meta);
	dat_meta_destroy(sender->shape);
	free(sender->queues);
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

	struct net_send_thread *send_thread = &sender->send_thread;

	sender->sink.ops = &sender_ops;
	send_thread->opts = *opts;
	/* Time out early, so that a dead connection leaves time to try another. */
	send_thread->conn = net_conn_closed(&send_thread->cancel, opts->retry_ns / 2);
	net_conn_move(&send_thread->conn, conn);
	pthread_mutex_init(&send_thread->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&send_thread->changed, &monotonic);
	pthread_condattr_destroy(&monotonic);

	struct tcmd_error *err = latch_open(&send_thread->wake) ?: latch_open(&send_thread->cancel);

	if (err) {
		sender_destroy(&sender->sink);
		return err;
	}
	*ret = &sender->sink;
	return NULL;
}

void net_sender_announce_start(struct dat_sink *sink)
{
	struct net_send_thread *send_thread = &sender_of(sink)->send_thread;

	tell_send_thread(send_thread, &send_thread->started);
}

// SPDX-License-Identifier: MIT
/* The consumers' side: batches, and the flushes that they complete. */
#include <errno.h>
#include <time.h>

#include "base/error.h"
#include "base/util.h"
#include "kernel-agent/state.h"

static struct timespec deadline_after(int timeout_ms)
{
	if (timeout_ms <= 0)
		return (struct timespec){ 0 };
	return timespec_from_ns(clock_ns(CLOCK_MONOTONIC) + timeout_ms * NS_PER_MS);
}

/* Returns false once the time is up. */
static bool wait_on(struct kagent *agent, pthread_cond_t *cond, int timeout_ms,
		    const struct timespec *deadline)
{
	if (timeout_ms < 0)
		return !pthread_cond_wait(cond, &agent->lock);
	return timeout_ms && pthread_cond_timedwait(cond, &agent->lock, deadline) != ETIMEDOUT;
}

size_t kagent_cpu_queue_ready_bytes(const struct kagent *agent,
				    const struct kagent_cpu_queue *queue)
{
	size_t page_bytes = queue->cpu_pipe.page_bytes;
	size_t queued_bytes = queue->moved_bytes - queue->taken_bytes;
	size_t batch_bytes = agent->opts.batch_bytes - agent->opts.batch_bytes % page_bytes;

	if (queue->held)
		return 0;
	if (queued_bytes >= batch_bytes)
		return batch_bytes;
	if (queue->full || queue->taken_bytes < queue->flushed_bytes)
		return queued_bytes - queued_bytes % page_bytes;
	return 0;
}

static void update_settled_ticket(struct kagent *agent)
{
	uint64_t lowest = UINT64_MAX;

	for (size_t i = 0; i < agent->nr_queues && lowest > agent->settled_ticket; i++) {
		if (agent->queues[i].settled_ticket < lowest)
			lowest = agent->queues[i].settled_ticket;
	}
	if (lowest > agent->settled_ticket) {
		agent->settled_ticket = lowest;
		pthread_cond_broadcast(&agent->progress);
		pthread_cond_broadcast(&agent->takeable);
	}
}

/* The older flush is remembered, so that frequent new ones cannot keep it from settling. */
void kagent_cpu_queue_settle(struct kagent *agent, struct kagent_cpu_queue *queue)
{
	if (queue->released_bytes < queue->owed_bytes)
		return;

	uint64_t settled =
		queue->released_bytes >= queue->flushed_bytes ? queue->ticket : queue->owed_ticket;

	queue->owed_ticket = queue->ticket;
	queue->owed_bytes = queue->flushed_bytes;
	if (settled > queue->settled_ticket) {
		queue->settled_ticket = settled;
		update_settled_ticket(agent);
	}
}

static struct kagent_cpu_queue *find_ready_queue(struct kagent *agent, bool *more)
{
	*more = false;
	for (size_t n = 0; n < agent->nr_queues && !agent->aborted; n++) {
		struct kagent_cpu_queue *queue = &agent->queues[agent->next_queue];

		agent->next_queue = (agent->next_queue + 1) % agent->nr_queues;
		if (kagent_cpu_queue_ready_bytes(agent, queue))
			return queue;
		*more |= !queue->ended || queue->taken_bytes < queue->flushed_bytes;
	}
	return NULL;
}

static void abort_locked(struct kagent *agent)
{
	agent->aborted = true;
	pthread_cond_broadcast(&agent->takeable);
	pthread_cond_broadcast(&agent->progress);
	for (size_t i = 0; i < agent->nr_threads; i++)
		kagent_splicer_wake(&agent->splicers[i]);
}

/* Called and returns with the lock held. */
static enum kagent_status take_from(struct kagent *agent, struct kagent_cpu_queue *queue,
				    void *pages, struct kagent_batch *ret)
{
	*ret = (struct kagent_batch){ .source = queue - agent->queues,
				      .bytes = kagent_cpu_queue_ready_bytes(agent, queue) };
	queue->held = true;
	pthread_mutex_unlock(&agent->lock);

	struct tcmd_error *error = kagent_cpu_pipe_drain(&queue->cpu_pipe, pages, ret->bytes);

	pthread_mutex_lock(&agent->lock);
	if (error) {
		kagent_note_error(agent, error);
		abort_locked(agent);
		return KAGENT_END;
	}

	queue->taken_bytes += ret->bytes;
	if (queue->full) {
		queue->full = false;
		kagent_splicer_wake(queue->splicer);
	}
	if (queue->ended && queue->taken_bytes == queue->flushed_bytes)
		pthread_cond_broadcast(&agent->takeable);
	return KAGENT_BATCH;
}

enum kagent_status kagent_take(struct kagent *agent, void *pages, int timeout_ms,
			       struct kagent_batch *ret)
{
	struct timespec deadline = deadline_after(timeout_ms);
	enum kagent_status status = KAGENT_IDLE;

	pthread_mutex_lock(&agent->lock);
	for (uint64_t settled = agent->settled_ticket;;) {
		bool more;
		struct kagent_cpu_queue *queue = find_ready_queue(agent, &more);

		if (queue || !more || agent->aborted) {
			status = queue ? take_from(agent, queue, pages, ret) : KAGENT_END;
			break;
		}
		if (timeout_ms >= 0 && agent->settled_ticket != settled)
			break;
		if (!wait_on(agent, &agent->takeable, timeout_ms, &deadline))
			break;
	}
	pthread_mutex_unlock(&agent->lock);
	return status;
}

void kagent_release(struct kagent *agent, const struct kagent_batch *batch)
{
	struct kagent_cpu_queue *queue = &agent->queues[batch->source];

	pthread_mutex_lock(&agent->lock);
	queue->held = false;
	queue->released_bytes += batch->bytes;
	kagent_cpu_queue_settle(agent, queue);
	if (kagent_cpu_queue_ready_bytes(agent, queue))
		pthread_cond_signal(&agent->takeable);
	pthread_mutex_unlock(&agent->lock);
}

static uint64_t request_flush(struct kagent *agent, bool last)
{
	pthread_mutex_lock(&agent->lock);

	uint64_t ticket = ++agent->ticket;

	if (last) {
		agent->stopping = true;
		agent->started = true;
		pthread_cond_broadcast(&agent->progress);
	}
	pthread_mutex_unlock(&agent->lock);

	for (size_t i = 0; i < agent->nr_threads; i++)
		kagent_splicer_wake(&agent->splicers[i]);
	return ticket;
}

uint64_t kagent_flush(struct kagent *agent)
{
	return request_flush(agent, false);
}

void kagent_stop(struct kagent *agent)
{
	request_flush(agent, true);
}

bool kagent_wait_flushed(struct kagent *agent, uint64_t ticket, int timeout_ms)
{
	struct timespec deadline = deadline_after(timeout_ms);

	pthread_mutex_lock(&agent->lock);
	while (agent->settled_ticket < ticket && !agent->aborted &&
	       wait_on(agent, &agent->progress, timeout_ms, &deadline))
		;

	bool flushed = agent->settled_ticket >= ticket;

	pthread_mutex_unlock(&agent->lock);
	return flushed;
}

void kagent_abort(struct kagent *agent)
{
	pthread_mutex_lock(&agent->lock);
	abort_locked(agent);
	pthread_mutex_unlock(&agent->lock);
}

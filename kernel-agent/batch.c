// SPDX-License-Identifier: MIT
/* The consumers' side: batches, and the flushes that they complete. */
#include <errno.h>
#include <sys/eventfd.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/util.h"
#include "kernel-agent/state.h"

#define SHARED_QUEUE_BYTES (16 * MIB)

/* How long a batch has waited when it gets these urgencies. */
#define DUE_NS (20 * NS_PER_MS)
#define BEHIND_NS (250 * NS_PER_MS)

static void wake(struct kagent_drainer *drainer)
{
	eventfd_write(drainer->wake_fd, 1);
}

void kagent_note_error(struct kagent *agent, struct tcmd_error *error)
{
	agent->error = error_first(agent->error, error);
}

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

struct kagent_block *kagent_block_create(const struct kagent *agent)
{
	size_t unit = _Alignof(struct kagent_block);
	struct kagent_block *block =
		aligned_alloc(unit, sizeof(*block) + roundup(agent->opts.batch_bytes, unit));

	if (block)
		*block = (struct kagent_block){};
	return block;
}

bool kagent_cpu_queue_has_room(const struct kagent *agent, const struct kagent_cpu_queue *queue)
{
	uint64_t block_bytes = agent->opts.batch_bytes;

	return (queue->queued - queue->released) * block_bytes < KAGENT_OWN_QUEUE_BYTES ||
	       agent->unreleased * block_bytes < SHARED_QUEUE_BYTES;
}

static bool is_ready(const struct kagent_cpu_queue *queue)
{
	return queue->first && !queue->held;
}

void kagent_cpu_queue_add(struct kagent *agent, struct kagent_cpu_queue *queue,
			  struct kagent_block *block)
{
	block->next = NULL;
	block->queued_ns = clock_ns(CLOCK_MONOTONIC);
	*(queue->first ? &queue->last->next : &queue->first) = block;
	queue->last = block;
	queue->queued++;
	agent->unreleased++;
	if (queue->first == block && is_ready(queue))
		pthread_cond_signal(&agent->takeable);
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
	}
}

/* The older flush is remembered, so that frequent new ones cannot keep it from settling. */
void kagent_cpu_queue_settle(struct kagent *agent, struct kagent_cpu_queue *queue)
{
	if (queue->released < queue->owed)
		return;

	uint64_t settled = queue->released >= queue->flushed ? queue->ticket : queue->owed_ticket;

	queue->owed_ticket = queue->ticket;
	queue->owed = queue->flushed;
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
		if (is_ready(queue))
			return queue;
		*more |= !queue->ended || queue->first;
	}
	return NULL;
}

static enum kagent_urgency urgency_of(const struct kagent *agent,
				      const struct kagent_cpu_queue *queue)
{
	uint64_t waited_ns = clock_ns(CLOCK_MONOTONIC) - queue->first->queued_ns;

	if (queue->overflowing || waited_ns >= BEHIND_NS)
		return KAGENT_BEHIND;
	if (queue->full || agent->settled_ticket < agent->ticket || waited_ns >= DUE_NS)
		return KAGENT_DUE;
	return KAGENT_RELAXED;
}

static void take_from(struct kagent *agent, struct kagent_cpu_queue *queue,
		      struct kagent_batch *ret)
{
	*ret = (struct kagent_batch){ .source = queue - agent->queues,
				      .pages = queue->first->pages,
				      .bytes = queue->first->bytes,
				      .urgency = urgency_of(agent, queue) };
	queue->held = queue->first;
	queue->first = take_ptr(queue->held->next);
	if (!queue->first)
		queue->overflowing = false;
	if (!queue->first && queue->ended)
		pthread_cond_broadcast(&agent->takeable);
}

enum kagent_status kagent_take(struct kagent *agent, int timeout_ms, struct kagent_batch *ret)
{
	struct timespec deadline = deadline_after(timeout_ms);
	struct kagent_cpu_queue *queue;
	bool more;

	pthread_mutex_lock(&agent->lock);
	while (!(queue = find_ready_queue(agent, &more)) && more &&
	       wait_on(agent, &agent->takeable, timeout_ms, &deadline))
		;
	if (queue)
		take_from(agent, queue, ret);
	pthread_mutex_unlock(&agent->lock);
	if (queue)
		return KAGENT_BATCH;
	return more ? KAGENT_IDLE : KAGENT_END;
}

void kagent_release(struct kagent *agent, const struct kagent_batch *batch)
{
	struct kagent_cpu_queue *queue = &agent->queues[batch->source];

	pthread_mutex_lock(&agent->lock);
	queue->held->next = agent->spare_blocks;
	agent->spare_blocks = take_ptr(queue->held);
	queue->released++;
	agent->unreleased--;
	kagent_cpu_queue_settle(agent, queue);
	if (queue->full && kagent_cpu_queue_has_room(agent, queue))
		wake(queue->drainer);
	if (is_ready(queue))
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
		wake(&agent->drainers[i]);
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
	agent->aborted = true;
	pthread_cond_broadcast(&agent->takeable);
	pthread_cond_broadcast(&agent->progress);
	for (size_t i = 0; i < agent->nr_threads; i++)
		wake(&agent->drainers[i]);
	pthread_mutex_unlock(&agent->lock);
}

// SPDX-License-Identifier: MIT
/* The agent's threads: wait for sources, and fill their queues. */
#include <errno.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/util.h"
#include "kernel-agent/state.h"

/*
 * Kernels before 6.1 never splice a page that was read in part. A source that
 * stays readable but yields nothing this many times in a row is read instead.
 */
#define TEASES_BEFORE_READ 16

/* With the lock held. NULL if there is no memory. */
static struct kagent_block *new_block(struct kagent *agent)
{
	struct kagent_block *block = agent->spare_blocks;

	if (!block)
		return kagent_block_create(agent);
	agent->spare_blocks = block->next;
	block->bytes = 0;
	return block;
}

/* Queues the whole pages of the block being filled. Return: false if there is no memory. */
static bool queue_pages(struct kagent *agent, struct kagent_cpu_queue *queue)
{
	struct kagent_block *block = queue->filling;
	size_t rest_bytes = block ? block->bytes % queue->reader.page_bytes : 0;

	if (!block || block->bytes == rest_bytes)
		return true;
	block->bytes -= rest_bytes;
	queue->filling = rest_bytes ? new_block(agent) : NULL;
	if (queue->filling) {
		memcpy(queue->filling->pages, block->pages + block->bytes, rest_bytes);
		queue->filling->bytes = rest_bytes;
	}
	kagent_cpu_queue_add(agent, queue, block);
	return queue->filling || !rest_bytes;
}

static void publish(struct kagent *agent, struct kagent_cpu_queue *queue, struct kagent_fill fill)
{
	queue->in_round = fill.flow == KAGENT_FLOW_MORE;
	queue->ended = fill.flow == KAGENT_FLOW_ENDED || (queue->round_is_last && !queue->in_round);

	bool flushed = queue->ended || (queue->round_ticket > queue->ticket && !queue->in_round);

	if ((flushed || queue->in_round) && !queue_pages(agent, queue)) {
		fill.error = ENOMEM;
		flushed = queue->ended = true;
	}
	if (fill.error)
		kagent_note_error(agent, error_from_errno(fill.error, "read a CPU's buffer"));
	if (flushed) {
		queue->ticket = queue->ended ? UINT64_MAX : queue->round_ticket;
		queue->flushed = queue->queued;
		kagent_cpu_queue_settle(agent, queue);
	}
	if (queue->ended)
		pthread_cond_broadcast(&agent->takeable);
}

/* Fills one block at most, so that the sources take turns. Drops the lock meanwhile. */
static void serve(struct kagent *agent, struct kagent_cpu_queue *queue)
{
	struct kagent_reader *reader = &queue->reader;
	size_t batch_bytes = agent->opts.batch_bytes - agent->opts.batch_bytes % reader->page_bytes;
	struct kagent_fill fill = { .flow = KAGENT_FLOW_ENDED, .error = ENOMEM };

	if (!queue->in_round || agent->ticket > queue->round_ticket) {
		kagent_reader_begin(reader, agent->ticket > queue->ticket ||
						    queue->empty_wakeups == TEASES_BEFORE_READ);
		queue->round_ticket = agent->ticket;
		queue->round_is_last = agent->stopping;
	}

	struct kagent_block *block = queue->filling = queue->filling ?: new_block(agent);

	if (block) {
		pthread_mutex_unlock(&agent->lock);
		fill = kagent_reader_fill(reader, &queue->drainer->pipe,
					  block->pages + block->bytes, batch_bytes - block->bytes);
		block->bytes += fill.bytes;
		pthread_mutex_lock(&agent->lock);
	}
	publish(agent, queue, fill);
}

/* In rising order of precedence. */
enum next_step {
	STEP_DONE, /* every queue has ended */
	STEP_WAIT,
	STEP_REST, /* a source claimed to be ready with less than a page */
	STEP_WAIT_BUSY, /* but another is too busy for a rest */
	STEP_GO_ON,
};

/* Called and returns with the lock held. */
static enum next_step visit(struct kagent *agent, struct kagent_cpu_queue *queue,
			    struct pollfd *polled)
{
	const struct kagent_reader *reader = &queue->reader;
	bool readable = polled->revents & (POLLIN | POLLHUP);
	/* A CPU that has never been online fails every poll, so it sits out the next. */
	bool absent = polled->revents && !readable;
	bool wanted = polled->revents || agent->opts.busy_poll || queue->in_round ||
		      agent->ticket > queue->ticket;

	*polled = (struct pollfd){ .fd = -1, .events = POLLIN };
	if (queue->ended)
		return STEP_DONE;
	queue->full = !kagent_cpu_queue_has_room(agent, queue);
	if (queue->full) {
		queue->overflowing |= readable;
		if (!queue->overflowing && !absent && !agent->opts.busy_poll)
			polled->fd = reader->fd;
		return STEP_WAIT;
	}
	if (wanted) {
		serve(agent, queue);
		queue->empty_wakeups = readable && !reader->round_bytes ?
					       queue->empty_wakeups % TEASES_BEFORE_READ + 1 :
					       0;
	}
	if (queue->ended)
		return STEP_DONE;
	if (queue->in_round)
		return STEP_GO_ON;
	if (!absent && !agent->opts.busy_poll)
		polled->fd = reader->fd;
	if (wanted && reader->round_bytes > reader->page_bytes)
		return STEP_WAIT_BUSY;
	return readable && reader->ring_buffer ? STEP_REST : STEP_WAIT;
}

static enum next_step visit_queues(struct kagent_drainer *drainer)
{
	struct kagent *agent = drainer->agent;
	enum next_step step = STEP_DONE;

	pthread_mutex_lock(&agent->lock);
	for (size_t i = 0; i < drainer->nr_queues && !agent->aborted; i++) {
		enum next_step own = visit(agent, &drainer->queues[i], &drainer->polled[i]);

		step = MAX(step, own);
	}
	if (agent->aborted)
		step = STEP_DONE;
	pthread_mutex_unlock(&agent->lock);
	return step;
}

/*
 * Some kernels call a buffer readable at its first event. Without the rest, our
 * own wake-ups would be such events, and we would spin.
 */
static void wait_for_work(struct kagent_drainer *drainer, enum next_step step)
{
	const struct kagent_opts *opts = &drainer->agent->opts;
	struct pollfd *wake = &drainer->polled[drainer->nr_queues];
	int timeout_ms = opts->busy_poll || step == STEP_GO_ON ? 0 : -1;
	eventfd_t count;

	if (step == STEP_REST) {
		struct timespec pause = timespec_from_ns(opts->pause_us * NS_PER_US);

		ppoll(wake, 1, &pause, NULL);
	}
	if (poll(drainer->polled, drainer->nr_queues + 1, timeout_ms) > 0 && wake->revents)
		eventfd_read(drainer->wake_fd, &count);
}

static void wait_for_start(struct kagent_drainer *drainer)
{
	struct kagent *agent = drainer->agent;

	pthread_mutex_lock(&agent->lock);
	while (!agent->started && !agent->aborted)
		pthread_cond_wait(&agent->progress, &agent->lock);
	pthread_mutex_unlock(&agent->lock);
}

void *kagent_drainer_run(void *arg)
{
	struct kagent_drainer *drainer = arg;

	for (size_t i = 0; i < drainer->nr_queues; i++)
		drainer->polled[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	drainer->polled[drainer->nr_queues] =
		(struct pollfd){ .fd = drainer->wake_fd, .events = POLLIN };

	wait_for_start(drainer);
	for (enum next_step step; (step = visit_queues(drainer)) != STEP_DONE;)
		wait_for_work(drainer, step);
	return NULL;
}

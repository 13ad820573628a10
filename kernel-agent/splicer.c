// SPDX-License-Identifier: MIT
/* The agent's threads: wait for sources, and fill their pipes. */
#include <errno.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/util.h"
#include "kernel-agent/state.h"

/*
 * Kernels before 6.1 never splice a page that was read in part. A source that
 * stays readable but yields nothing this many times in a row is read instead.
 */
#define TEASES_BEFORE_READ 16

void kagent_splicer_wake(struct kagent_splicer *splicer)
{
	eventfd_write(splicer->wake_fd, 1);
}

static void publish(struct kagent_cpu_queue *queue, const struct kagent_fill *fill, uint64_t ticket,
		    bool last)
{
	struct kagent *agent = queue->splicer->agent;

	queue->moved_bytes += fill->bytes;
	queue->full = fill->flow == KAGENT_FLOW_FULL;
	queue->ended = fill->flow == KAGENT_FLOW_ENDED || (last && !queue->full);
	if (fill->error)
		kagent_note_error(agent, error_from_errno(fill->error, "read a CPU's buffer"));

	if (queue->ended || (ticket > queue->ticket && !queue->full)) {
		queue->ticket = queue->ended ? UINT64_MAX : ticket;
		queue->flushed_bytes =
			queue->moved_bytes - queue->moved_bytes % queue->cpu_pipe.page_bytes;
		kagent_cpu_queue_settle(agent, queue);
	}

	if (queue->ended)
		pthread_cond_broadcast(&agent->takeable);
	else if (kagent_cpu_queue_ready_bytes(agent, queue))
		pthread_cond_signal(&agent->takeable);
}

/* Called and returns with the lock held. Returns how many bytes it moved. */
static size_t serve(struct kagent_cpu_queue *queue)
{
	struct kagent *agent = queue->splicer->agent;
	uint64_t ticket = agent->ticket;
	uint64_t taken_bytes = queue->taken_bytes;
	size_t room_bytes = queue->cpu_pipe.capacity_bytes - (queue->moved_bytes - taken_bytes);
	bool tails = ticket > queue->ticket || queue->teases == TEASES_BEFORE_READ;
	bool last = agent->stopping;

	pthread_mutex_unlock(&agent->lock);

	struct kagent_fill fill = kagent_cpu_pipe_fill(&queue->cpu_pipe, room_bytes, tails);

	pthread_mutex_lock(&agent->lock);
	publish(queue, &fill, ticket, last);

	/* A consumer that made room meanwhile did not know that it had to wake us. */
	if (queue->full && queue->taken_bytes != taken_bytes) {
		queue->full = false;
		kagent_splicer_wake(queue->splicer);
	}
	return fill.bytes;
}

enum round {
	ROUND_DONE, /* every queue has ended */
	ROUND_WAIT,
	ROUND_REST, /* a source claimed to be ready with less than a page */
};

static enum round serve_queues(struct kagent_splicer *splicer)
{
	struct kagent *agent = splicer->agent;
	bool open = false, teased = false, busy = false;

	pthread_mutex_lock(&agent->lock);
	for (size_t i = 0; i < splicer->nr_queues && !agent->aborted; i++) {
		struct kagent_cpu_queue *queue = &splicer->queues[i];
		struct pollfd *polled = &splicer->polled[i];
		bool woken = polled->revents || polled->fd < 0;

		if (!queue->ended && !queue->full && (woken || agent->ticket > queue->ticket)) {
			size_t bytes = serve(queue);

			busy |= queue->full || bytes > queue->cpu_pipe.page_bytes;
			teased |= polled->revents && queue->cpu_pipe.ring_buffer;
			queue->teases = polled->revents && !bytes ?
						queue->teases % TEASES_BEFORE_READ + 1 :
						0;
		}
		open |= !queue->ended;
		polled->revents = 0;
		polled->fd = queue->ended || queue->full || agent->opts.busy_poll ?
				     -1 :
				     queue->cpu_pipe.source_fd;
	}
	open &= !agent->aborted;
	pthread_mutex_unlock(&agent->lock);

	if (!open)
		return ROUND_DONE;
	return teased && !busy ? ROUND_REST : ROUND_WAIT;
}

/*
 * Some kernels call a buffer readable at its first event. Without the rest, our
 * own wake-ups would be such events, and we would spin.
 */
static void wait_for_work(struct kagent_splicer *splicer, enum round round)
{
	const struct kagent_opts *opts = &splicer->agent->opts;
	struct pollfd *wake = &splicer->polled[splicer->nr_queues];
	eventfd_t count;

	if (round == ROUND_REST) {
		struct timespec pause = timespec_from_ns(opts->pause_us * NS_PER_US);

		ppoll(wake, 1, &pause, NULL);
	}
	if (poll(splicer->polled, splicer->nr_queues + 1, opts->busy_poll ? 0 : -1) > 0 &&
	    wake->revents)
		eventfd_read(splicer->wake_fd, &count);
}

static void wait_for_start(struct kagent_splicer *splicer)
{
	struct kagent *agent = splicer->agent;

	pthread_mutex_lock(&agent->lock);
	while (!agent->started && !agent->aborted)
		pthread_cond_wait(&agent->progress, &agent->lock);
	pthread_mutex_unlock(&agent->lock);
}

void *kagent_splicer_run(void *arg)
{
	struct kagent_splicer *splicer = arg;

	for (size_t i = 0; i < splicer->nr_queues; i++)
		splicer->polled[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	splicer->polled[splicer->nr_queues] =
		(struct pollfd){ .fd = splicer->wake_fd, .events = POLLIN };

	wait_for_start(splicer);
	for (enum round round; (round = serve_queues(splicer)) != ROUND_DONE;)
		wait_for_work(splicer, round);
	return NULL;
}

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

void kagent_pump_wake(struct kagent_pump *pump)
{
	eventfd_write(pump->wake_fd, 1);
}

static void publish(struct kagent_lane *lane, const struct kagent_fill *fill, uint64_t ticket,
		    bool last)
{
	struct kagent *agent = lane->pump->agent;

	lane->moved_bytes += fill->bytes;
	lane->full = fill->flow == KAGENT_FLOW_FULL;
	lane->ended = fill->flow == KAGENT_FLOW_ENDED || (last && !lane->full);
	if (fill->error)
		kagent_note_error(agent, error_from_errno(fill->error, "read a CPU's buffer"));

	if (lane->ended || (ticket > lane->ticket && !lane->full)) {
		lane->ticket = lane->ended ? UINT64_MAX : ticket;
		lane->flushed_bytes =
			lane->moved_bytes - lane->moved_bytes % lane->conduit.page_bytes;
		kagent_lane_settle(agent, lane);
	}

	if (lane->ended)
		pthread_cond_broadcast(&agent->takeable);
	else if (kagent_lane_ready_bytes(agent, lane))
		pthread_cond_signal(&agent->takeable);
}

/* Called and returns with the lock held. Returns how many bytes it moved. */
static size_t serve(struct kagent_lane *lane)
{
	struct kagent *agent = lane->pump->agent;
	uint64_t ticket = agent->ticket;
	uint64_t taken_bytes = lane->taken_bytes;
	size_t room_bytes = lane->conduit.capacity_bytes - (lane->moved_bytes - taken_bytes);
	bool tails = ticket > lane->ticket || lane->teases == TEASES_BEFORE_READ;
	bool last = agent->stopping;

	pthread_mutex_unlock(&agent->lock);

	struct kagent_fill fill = kagent_conduit_fill(&lane->conduit, room_bytes, tails);

	pthread_mutex_lock(&agent->lock);
	publish(lane, &fill, ticket, last);

	/* A consumer that made room meanwhile did not know that it had to wake us. */
	if (lane->full && lane->taken_bytes != taken_bytes) {
		lane->full = false;
		kagent_pump_wake(lane->pump);
	}
	return fill.bytes;
}

enum round {
	ROUND_DONE, /* every lane has ended */
	ROUND_WAIT,
	ROUND_REST, /* a source claimed to be ready with less than a page */
};

static enum round serve_lanes(struct kagent_pump *pump)
{
	struct kagent *agent = pump->agent;
	bool open = false, teased = false, busy = false;

	pthread_mutex_lock(&agent->lock);
	for (size_t i = 0; i < pump->nr_lanes && !agent->aborted; i++) {
		struct kagent_lane *lane = &pump->lanes[i];
		struct pollfd *polled = &pump->polled[i];
		bool woken = polled->revents || polled->fd < 0;

		if (!lane->ended && !lane->full && (woken || agent->ticket > lane->ticket)) {
			size_t bytes = serve(lane);

			busy |= lane->full || bytes > lane->conduit.page_bytes;
			teased |= polled->revents && lane->conduit.ring_buffer;
			lane->teases = polled->revents && !bytes ?
					       lane->teases % TEASES_BEFORE_READ + 1 :
					       0;
		}
		open |= !lane->ended;
		polled->revents = 0;
		polled->fd = lane->ended || lane->full || agent->opts.busy_poll ?
				     -1 :
				     lane->conduit.source_fd;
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
static void wait_for_work(struct kagent_pump *pump, enum round round)
{
	const struct kagent_opts *opts = &pump->agent->opts;
	struct pollfd *wake = &pump->polled[pump->nr_lanes];
	eventfd_t count;

	if (round == ROUND_REST) {
		struct timespec pause = timespec_from_ns(opts->pause_us * NS_PER_US);

		ppoll(wake, 1, &pause, NULL);
	}
	if (poll(pump->polled, pump->nr_lanes + 1, opts->busy_poll ? 0 : -1) > 0 && wake->revents)
		eventfd_read(pump->wake_fd, &count);
}

static void wait_for_start(struct kagent_pump *pump)
{
	struct kagent *agent = pump->agent;

	pthread_mutex_lock(&agent->lock);
	while (!agent->started && !agent->aborted)
		pthread_cond_wait(&agent->progress, &agent->lock);
	pthread_mutex_unlock(&agent->lock);
}

void *kagent_pump_run(void *arg)
{
	struct kagent_pump *pump = arg;

	for (size_t i = 0; i < pump->nr_lanes; i++)
		pump->polled[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	pump->polled[pump->nr_lanes] = (struct pollfd){ .fd = pump->wake_fd, .events = POLLIN };

	wait_for_start(pump);
	for (enum round round; (round = serve_lanes(pump)) != ROUND_DONE;)
		wait_for_work(pump, round);
	return NULL;
}

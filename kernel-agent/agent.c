// SPDX-License-Identifier: MIT
/* The agent's birth and death. */
#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/pool.h"
#include "kernel-agent/state.h"

#define SOURCES_PER_THREAD 8
#define DEFAULT_PAUSE_US 1000
#define MIN_PAGE_BYTES 64
#define MAX_PAGE_BYTES (64u << 20)
#define SPARE_DESCRIPTORS 256

static struct tcmd_error *settle_opts(struct kagent_opts *opts, const struct kagent_source *sources,
				      size_t count)
{
	if (!opts->threads)
		opts->threads = (count + SOURCES_PER_THREAD - 1) / SOURCES_PER_THREAD;
	if (opts->threads > KAGENT_MAX_THREADS)
		opts->threads = KAGENT_MAX_THREADS;
	if (opts->threads > count)
		opts->threads = count;
	if (!opts->batch_bytes)
		opts->batch_bytes = KAGENT_DEFAULT_BATCH_BYTES;
	if (!opts->pause_us)
		opts->pause_us = DEFAULT_PAUSE_US;
	if (!opts->long_bytes)
		opts->long_bytes = sizeof(long);
	if (opts->long_bytes != sizeof(uint32_t) && opts->long_bytes != sizeof(uint64_t))
		return error_new(INVALID, "no kernel has a long of %u bytes", opts->long_bytes);

	for (size_t i = 0; i < count; i++) {
		size_t page_bytes = sources[i].page_bytes;

		if (page_bytes < MIN_PAGE_BYTES || page_bytes > MAX_PAGE_BYTES)
			return error_new(INVALID, "no kernel has pages of %zu bytes", page_bytes);
		if (page_bytes > opts->batch_bytes)
			opts->batch_bytes = page_bytes;
	}
	return NULL;
}

/* A failure shows when the descriptors run out, and is reported there. */
static void make_room_for_descriptors(size_t sources)
{
	rlim_t needed = 3 * (rlim_t)sources + SPARE_DESCRIPTORS;
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= needed)
		return;
	limit.rlim_cur = needed < limit.rlim_max ? needed : limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static struct tcmd_error *open_lanes(struct kagent *agent, const struct kagent_source *sources,
				     size_t count)
{
	agent->lanes = calloc(count + 1, sizeof(*agent->lanes));
	if (!agent->lanes)
		return error_nomem();

	make_room_for_descriptors(count);
	for (size_t i = 0; i < count; i++) {
		struct kagent_lane *lane = &agent->lanes[agent->nr_lanes++];
		struct tcmd_error *error =
			kagent_conduit_open(&lane->conduit, &sources[i], &agent->opts);

		if (error)
			return error;
	}
	if (!count)
		agent->settled_ticket = UINT64_MAX;
	return NULL;
}

static struct tcmd_error *open_pumps(struct kagent *agent)
{
	size_t threads = agent->opts.threads;

	for (size_t i = 0; i < threads; i++) {
		struct kagent_pump *pump = &agent->pumps[agent->nr_pumps++];
		size_t first = agent->nr_lanes * i / threads;

		pump->agent = agent;
		pump->lanes = &agent->lanes[first];
		pump->nr_lanes = agent->nr_lanes * (i + 1) / threads - first;
		for (size_t lane = 0; lane < pump->nr_lanes; lane++)
			pump->lanes[lane].pump = pump;

		pump->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		if (pump->wake_fd < 0)
			return error_from_errno(errno, "create an event descriptor");
		pump->polled = calloc(pump->nr_lanes + 1, sizeof(*pump->polled));
		if (!pump->polled)
			return error_nomem();
	}
	return NULL;
}

static struct tcmd_error *start_thread(struct kagent *agent, struct kagent_pump *pump)
{
	struct sched_param priority = { .sched_priority = agent->opts.rt_priority };

	TRY(thread_start("trace-agent", kagent_pump_run, pump, &pump->thread));
	agent->nr_threads++;

	int code = priority.sched_priority ?
			   pthread_setschedparam(pump->thread, SCHED_FIFO, &priority) :
			   0;

	if (code)
		return error_from_errno(code, "give the reading threads real-time priority %d",
					priority.sched_priority);
	return NULL;
}

static void init_locks(struct kagent *agent)
{
	pthread_condattr_t monotonic;

	pthread_mutex_init(&agent->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&agent->takeable, &monotonic);
	pthread_cond_init(&agent->progress, &monotonic);
	pthread_condattr_destroy(&monotonic);
}

struct tcmd_error *kagent_create(const struct kagent_source *sources, size_t count,
				 const struct kagent_opts *opts, struct kagent **ret)
{
	struct kagent *agent = calloc(1, sizeof(*agent));

	if (!agent)
		return error_nomem();
	init_locks(agent);
	if (opts)
		agent->opts = *opts;

	struct tcmd_error *error = settle_opts(&agent->opts, sources, count);

	if (!error)
		error = open_lanes(agent, sources, count);
	if (!error)
		error = open_pumps(agent);
	for (size_t i = 0; i < agent->nr_pumps && !error; i++)
		error = start_thread(agent, &agent->pumps[i]);
	if (error) {
		kagent_destroy(agent);
		return error;
	}
	*ret = agent;
	return NULL;
}

void kagent_destroy(struct kagent *agent)
{
	if (!agent)
		return;

	kagent_abort(agent);
	for (size_t i = 0; i < agent->nr_threads; i++)
		pthread_join(agent->pumps[i].thread, NULL);
	for (size_t i = 0; i < agent->nr_pumps; i++) {
		if (agent->pumps[i].wake_fd >= 0)
			close(agent->pumps[i].wake_fd);
		free(agent->pumps[i].polled);
	}
	for (size_t i = 0; i < agent->nr_lanes; i++)
		kagent_conduit_close(&agent->lanes[i].conduit);

	tcmd_error_destroy(agent->error);
	pthread_cond_destroy(&agent->progress);
	pthread_cond_destroy(&agent->takeable);
	pthread_mutex_destroy(&agent->lock);
	free(agent->lanes);
	free(agent);
}

size_t kagent_batch_capacity(const struct kagent *agent)
{
	return agent->opts.batch_bytes;
}

void kagent_start(struct kagent *agent)
{
	pthread_mutex_lock(&agent->lock);
	agent->started = true;
	pthread_cond_broadcast(&agent->progress);
	pthread_mutex_unlock(&agent->lock);
}

void kagent_note_error(struct kagent *agent, struct tcmd_error *error)
{
	agent->error = error_first(agent->error, error);
}

struct tcmd_error *kagent_error(struct kagent *agent)
{
	pthread_mutex_lock(&agent->lock);

	struct tcmd_error *error = agent->error;

	agent->error = NULL;
	pthread_mutex_unlock(&agent->lock);
	return error;
}

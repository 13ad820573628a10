// SPDX-License-Identifier: MIT
/* Creating, starting and destroying the agent. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/pool.h"
#include "base/resources.h"
#include "base/util.h"
#include "kernel-agent/state.h"

#define SOURCES_PER_THREAD 8
#define DEFAULT_PAUSE_US 1000
#define MIN_PAGE_BYTES 64
#define MAX_PAGE_BYTES (64u << 20)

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

static struct tcmd_error *open_queues(struct kagent *agent, const struct kagent_source *sources,
				      size_t count)
{
	agent->queues = calloc(count + 1, sizeof(*agent->queues));
	if (!agent->queues)
		return error_nomem();

	allow_descriptors(count);
	for (size_t i = 0; i < count; i++) {
		struct kagent_cpu_queue *queue = &agent->queues[agent->nr_queues++];

		TRY(kagent_reader_init(&queue->reader, &sources[i], agent->opts.long_bytes));
	}
	if (!count)
		agent->settled_ticket = UINT64_MAX;
	return NULL;
}

static struct tcmd_error *open_drainers(struct kagent *agent)
{
	size_t threads = agent->opts.threads;

	for (size_t i = 0; i < threads; i++) {
		struct kagent_drainer *drainer = &agent->drainers[agent->nr_drainers++];
		size_t first = agent->nr_queues * i / threads;

		drainer->agent = agent;
		drainer->queues = &agent->queues[first];
		drainer->nr_queues = agent->nr_queues * (i + 1) / threads - first;
		for (size_t queue = 0; queue < drainer->nr_queues; queue++)
			drainer->queues[queue].drainer = drainer;

		drainer->wake_fd = -1;
		TRY(kagent_pipe_open(&drainer->pipe, agent->opts.batch_bytes));
		drainer->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		if (drainer->wake_fd < 0)
			return error_from_errno(errno, "create an event descriptor");
		drainer->polled = calloc(drainer->nr_queues + 1, sizeof(*drainer->polled));
		if (!drainer->polled)
			return error_nomem();
	}
	return NULL;
}

/* Takes the page faults of one busy source now, before there is a workload to delay. */
static struct tcmd_error *stock_blocks(struct kagent *agent)
{
	for (size_t bytes = 0; bytes < KAGENT_OWN_QUEUE_BYTES; bytes += agent->opts.batch_bytes) {
		struct kagent_block *block = kagent_block_create(agent);

		if (!block)
			return error_nomem();
		memset(block->pages, 0, agent->opts.batch_bytes);
		block->next = agent->spare_blocks;
		agent->spare_blocks = block;
	}
	return NULL;
}

static struct tcmd_error *start_thread(struct kagent *agent, struct kagent_drainer *drainer)
{
	struct sched_param priority = { .sched_priority = agent->opts.rt_priority };

	TRY(thread_start("trace-agent", kagent_drainer_run, drainer, &drainer->thread));
	agent->nr_threads++;

	int code = priority.sched_priority ?
			   pthread_setschedparam(drainer->thread, SCHED_FIFO, &priority) :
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
		error = open_queues(agent, sources, count);
	if (!error)
		error = open_drainers(agent);
	if (!error)
		error = stock_blocks(agent);
	for (size_t i = 0; i < agent->nr_drainers && !error; i++)
		error = start_thread(agent, &agent->drainers[i]);
	if (error) {
		kagent_destroy(agent);
		return error;
	}
	*ret = agent;
	return NULL;
}

static void free_blocks(struct kagent_block *block)
{
	for (struct kagent_block *next; block; block = next) {
		next = block->next;
		free(block);
	}
}

void kagent_destroy(struct kagent *agent)
{
	if (!agent)
		return;

	kagent_abort(agent);
	for (size_t i = 0; i < agent->nr_threads; i++)
		pthread_join(agent->drainers[i].thread, NULL);
	for (size_t i = 0; i < agent->nr_drainers; i++) {
		if (agent->drainers[i].wake_fd >= 0)
			close(agent->drainers[i].wake_fd);
		kagent_pipe_close(&agent->drainers[i].pipe);
		free(agent->drainers[i].polled);
	}
	for (size_t i = 0; i < agent->nr_queues; i++) {
		free(agent->queues[i].filling);
		free(agent->queues[i].held);
		free_blocks(agent->queues[i].first);
	}
	free_blocks(agent->spare_blocks);

	tcmd_error_destroy(agent->error);
	pthread_cond_destroy(&agent->progress);
	pthread_cond_destroy(&agent->takeable);
	pthread_mutex_destroy(&agent->lock);
	free(agent->queues);
	free(agent);
}

void kagent_start(struct kagent *agent)
{
	pthread_mutex_lock(&agent->lock);
	agent->started = true;
	pthread_cond_broadcast(&agent->progress);
	pthread_mutex_unlock(&agent->lock);
}

struct tcmd_error *kagent_error(struct kagent *agent)
{
	pthread_mutex_lock(&agent->lock);

	struct tcmd_error *error = agent->error;

	agent->error = NULL;
	pthread_mutex_unlock(&agent->lock);
	return error;
}

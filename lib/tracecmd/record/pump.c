/* SPDX-License-Identifier: MIT */
#include "record/pump.h"

#include "base/pool.h"
#include "event/catalog.h"
#include "record/packer.h"

/* One packs some 400 MB a second, which is more than several busy CPUs write. */
#define MAX_WORKERS 16

struct worker {
	struct pump *pump;
	pthread_t thread;
	struct packer packer;
	void *pages;
};

struct pump {
	struct pump_opts opts;
	struct kagent *agent; /* NULL without sources */
	struct worker workers[MAX_WORKERS];
	unsigned int nr_workers;

	pthread_mutex_t lock;
	pthread_cond_t ended;
	unsigned int nr_ended;
	struct tcmd_error *err;
};

static struct tcmd_error *carry(struct worker *worker, const struct kagent_batch *batch)
{
	const struct pump_opts *opts = &worker->pump->opts;
	struct pump_source *source = &opts->sources[batch->source];
	struct dat_page_format format = dat_meta_page_format(opts->catalog->meta, source->buffer);

	if (opts->inspect)
		opts->inspect(opts->context, source, &format, worker->pages, batch->bytes);
	TRY(packer_put(&worker->packer, source->buffer, source->cpu, worker->pages, batch->bytes,
		       &source->events));
	source->page_bytes += batch->bytes;
	return NULL;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct pump *pump = worker->pump;
	struct tcmd_error *err = NULL;
	struct kagent_batch batch;

	while (!err && kagent_take(pump->agent, worker->pages, -1, &batch) == KAGENT_BATCH) {
		err = carry(worker, &batch);
		/* Before the release, or a later batch could be stored after the missing one. */
		if (err)
			kagent_abort(pump->agent);
		kagent_release(pump->agent, &batch);
	}
	if (err && pump->opts.failed)
		pump->opts.failed(pump->opts.context);

	pthread_mutex_lock(&pump->lock);
	pump->err = error_first(pump->err, err);
	pump->nr_ended++;
	pthread_cond_broadcast(&pump->ended);
	pthread_mutex_unlock(&pump->lock);
	return NULL;
}

static struct tcmd_error *create_agent(struct pump *pump)
{
	const struct pump_opts *opts = &pump->opts;
	const struct dat_meta *meta = opts->catalog->meta;
	cleanup_free struct kagent_source *sources = calloc(opts->nr_sources, sizeof(*sources));
	struct kagent_opts agent = opts->agent;

	if (!sources)
		return error_nomem();
	for (size_t i = 0; i < opts->nr_sources; i++) {
		sources[i].fd = opts->sources[i].fd;
		sources[i].page_bytes = meta->buffers[opts->sources[i].buffer].page_bytes;
	}
	agent.long_bytes = meta->long_bytes;
	return kagent_create(sources, opts->nr_sources, &agent, &pump->agent);
}

static struct tcmd_error *create_workers(struct pump *pump)
{
	const struct pump_opts *opts = &pump->opts;
	size_t wanted = MIN(MIN(available_cpus(), MAX_WORKERS), opts->nr_sources);

	while (pump->nr_workers < wanted) {
		struct worker *worker = &pump->workers[pump->nr_workers];

		*worker = (struct worker){
			.pump = pump,
			.packer = { .sink = opts->sink,
				    .catalog = opts->catalog,
				    .level = opts->level },
			.pages = malloc(kagent_batch_capacity(pump->agent)),
		};
		if (!worker->pages)
			return error_nomem();
		TRY(thread_start("tcmd-pack", work, worker, &worker->thread));
		pump->nr_workers++;
	}
	return NULL;
}

struct tcmd_error *pump_create(const struct pump_opts *opts, struct pump **ret)
{
	struct pump *pump = calloc(1, sizeof(*pump));
	pthread_condattr_t monotonic;

	if (!pump)
		return error_nomem();
	pump->opts = *opts;
	pthread_mutex_init(&pump->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&pump->ended, &monotonic);
	pthread_condattr_destroy(&monotonic);

	struct tcmd_error *err =
		opts->nr_sources ? create_agent(pump) ?: create_workers(pump) : NULL;

	if (err)
		pump_destroy(pump);
	else
		*ret = pump;
	return err;
}

void pump_destroy(struct pump *pump)
{
	if (!pump)
		return;
	if (pump->agent)
		kagent_abort(pump->agent);
	for (unsigned int i = 0; i < pump->nr_workers; i++)
		pthread_join(pump->workers[i].thread, NULL);
	for (unsigned int i = 0; i < MAX_WORKERS; i++) {
		packer_deinit(&pump->workers[i].packer);
		free(pump->workers[i].pages);
	}
	kagent_destroy(pump->agent);
	tcmd_error_destroy(pump->err);
	pthread_cond_destroy(&pump->ended);
	pthread_mutex_destroy(&pump->lock);
	free(pump);
}

void pump_start(struct pump *pump)
{
	if (pump->agent)
		kagent_start(pump->agent);
}

bool pump_flush(struct pump *pump, unsigned int timeout_ms)
{
	return !pump->agent ||
	       kagent_wait_flushed(pump->agent, kagent_flush(pump->agent), (int)timeout_ms);
}

void pump_stop(struct pump *pump)
{
	if (pump->agent)
		kagent_stop(pump->agent);
}

bool pump_wait(struct pump *pump, unsigned int timeout_ms)
{
	struct timespec until =
		timespec_from_ns(clock_ns(CLOCK_MONOTONIC) + timeout_ms * NS_PER_MS);

	pthread_mutex_lock(&pump->lock);
	while (pump->nr_ended < pump->nr_workers &&
	       pthread_cond_timedwait(&pump->ended, &pump->lock, &until) != ETIMEDOUT)
		continue;

	bool ended = pump->nr_ended == pump->nr_workers;

	pthread_mutex_unlock(&pump->lock);
	return ended;
}

struct tcmd_error *pump_error(struct pump *pump)
{
	return error_first(take_ptr(pump->err), pump->agent ? kagent_error(pump->agent) : NULL);
}

/* SPDX-License-Identifier: MIT */
#include "record/pack_workers.h"

#include "base/pool.h"
#include "event/catalog.h"
#include "record/packer.h"

/* One packs some 400 MB a second, which is more than several busy CPUs write. */
#define MAX_WORKERS 16

struct worker {
	struct pack_workers *pack_workers;
	pthread_t thread;
	struct packer packer;
	void *pages;
};

struct pack_workers {
	struct pack_workers_opts opts;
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
	const struct pack_workers_opts *opts = &worker->pack_workers->opts;
	struct pack_workers_source *source = &opts->sources[batch->source];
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
	struct pack_workers *pack_workers = worker->pack_workers;
	struct tcmd_error *err = NULL;
	struct kagent_batch batch;

	while (!err &&
	       kagent_take(pack_workers->agent, worker->pages, -1, &batch) == KAGENT_BATCH) {
		err = carry(worker, &batch);
		/* Before the release, or a later batch could be stored after the missing one. */
		if (err)
			kagent_abort(pack_workers->agent);
		kagent_release(pack_workers->agent, &batch);
	}
	if (err && pack_workers->opts.failed)
		pack_workers->opts.failed(pack_workers->opts.context);

	pthread_mutex_lock(&pack_workers->lock);
	pack_workers->err = error_first(pack_workers->err, err);
	pack_workers->nr_ended++;
	pthread_cond_broadcast(&pack_workers->ended);
	pthread_mutex_unlock(&pack_workers->lock);
	return NULL;
}

static struct tcmd_error *create_agent(struct pack_workers *pack_workers)
{
	const struct pack_workers_opts *opts = &pack_workers->opts;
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
	return kagent_create(sources, opts->nr_sources, &agent, &pack_workers->agent);
}

static struct tcmd_error *create_workers(struct pack_workers *pack_workers)
{
	const struct pack_workers_opts *opts = &pack_workers->opts;
	size_t wanted = MIN(MIN(available_cpus(), MAX_WORKERS), opts->nr_sources);

	while (pack_workers->nr_workers < wanted) {
		struct worker *worker = &pack_workers->workers[pack_workers->nr_workers];

		*worker = (struct worker){
			.pack_workers = pack_workers,
			.packer = { .sink = opts->sink,
				    .catalog = opts->catalog,
				    .level = opts->level },
			.pages = malloc(kagent_batch_capacity(pack_workers->agent)),
		};
		if (!worker->pages)
			return error_nomem();
		TRY(thread_start("tcmd-pack", work, worker, &worker->thread));
		pack_workers->nr_workers++;
	}
	return NULL;
}

struct tcmd_error *pack_workers_create(const struct pack_workers_opts *opts,
				       struct pack_workers **ret)
{
	struct pack_workers *pack_workers = calloc(1, sizeof(*pack_workers));
	pthread_condattr_t monotonic;

	if (!pack_workers)
		return error_nomem();
	pack_workers->opts = *opts;
	pthread_mutex_init(&pack_workers->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&pack_workers->ended, &monotonic);
	pthread_condattr_destroy(&monotonic);

	struct tcmd_error *err =
		opts->nr_sources ? create_agent(pack_workers) ?: create_workers(pack_workers) :
				   NULL;

	if (err)
		pack_workers_destroy(pack_workers);
	else
		*ret = pack_workers;
	return err;
}

void pack_workers_destroy(struct pack_workers *pack_workers)
{
	if (!pack_workers)
		return;
	if (pack_workers->agent)
		kagent_abort(pack_workers->agent);
	for (unsigned int i = 0; i < pack_workers->nr_workers; i++)
		pthread_join(pack_workers->workers[i].thread, NULL);
	for (unsigned int i = 0; i < MAX_WORKERS; i++) {
		packer_deinit(&pack_workers->workers[i].packer);
		free(pack_workers->workers[i].pages);
	}
	kagent_destroy(pack_workers->agent);
	tcmd_error_destroy(pack_workers->err);
	pthread_cond_destroy(&pack_workers->ended);
	pthread_mutex_destroy(&pack_workers->lock);
	free(pack_workers);
}

void pack_workers_start(struct pack_workers *pack_workers)
{
	if (pack_workers->agent)
		kagent_start(pack_workers->agent);
}

bool pack_workers_flush(struct pack_workers *pack_workers, unsigned int timeout_ms)
{
	return !pack_workers->agent ||
	       kagent_wait_flushed(pack_workers->agent, kagent_flush(pack_workers->agent),
				   (int)timeout_ms);
}

void pack_workers_stop(struct pack_workers *pack_workers)
{
	if (pack_workers->agent)
		kagent_stop(pack_workers->agent);
}

bool pack_workers_wait(struct pack_workers *pack_workers, unsigned int timeout_ms)
{
	struct timespec until =
		timespec_from_ns(clock_ns(CLOCK_MONOTONIC) + timeout_ms * NS_PER_MS);

	pthread_mutex_lock(&pack_workers->lock);
	while (pack_workers->nr_ended < pack_workers->nr_workers &&
	       pthread_cond_timedwait(&pack_workers->ended, &pack_workers->lock, &until) !=
		       ETIMEDOUT)
		continue;

	bool ended = pack_workers->nr_ended == pack_workers->nr_workers;

	pthread_mutex_unlock(&pack_workers->lock);
	return ended;
}

struct tcmd_error *pack_workers_error(struct pack_workers *pack_workers)
{
	return error_first(take_ptr(pack_workers->err),
			   pack_workers->agent ? kagent_error(pack_workers->agent) : NULL);
}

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
};

struct pack_workers {
	struct pack_workers_opts opts;
	struct kagent *agent; /* NULL without sources */
	struct pace pace;
	_Atomic uint64_t batches;
	struct worker workers[MAX_WORKERS];
	unsigned int nr_workers;

	pthread_mutex_t lock;
	pthread_cond_t ended;
	unsigned int nr_ended;
	struct tcmd_error *err;
};

/*
 * A worker gives way by not preempting when it wakes, and by yielding between chunks
 * while there is time. SCHED_IDLE would go further, but a starved worker holds its
 * source and locks that draining needs, and only a privileged thread can leave that class.
 */
static void stop_preempting(void)
{
	if (sched_getscheduler(0) == SCHED_OTHER)
		sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){});
}

static void give_way(struct worker *worker, const struct kagent_batch *batch)
{
	struct pace *pace = &worker->pack_workers->pace;

	if (batch->urgency == KAGENT_RELAXED)
		sched_yield();
	/* A short batch comes only once per commit, and is not worth packing twice. */
	worker->packer.draft = batch->bytes > DAT_CHUNK_BYTES / 2 &&
			       pace_wants_draft(pace, batch->bytes, batch->urgency == KAGENT_BEHIND,
						clock_ns(CLOCK_MONOTONIC));
}

static struct tcmd_error *put(struct worker *worker, struct pack_workers_source *source,
			      const void *pages, size_t bytes)
{
	TRY(packer_put(&worker->packer, source->buffer, source->cpu, pages, bytes,
		       &source->events));
	source->page_bytes += bytes;
	return NULL;
}

static struct tcmd_error *carry(struct worker *worker, const struct kagent_batch *batch)
{
	const struct pack_workers_opts *opts = &worker->pack_workers->opts;
	struct pack_workers_source *source = &opts->sources[batch->source];
	struct dat_page_format format = dat_meta_page_format(opts->catalog->meta, source->buffer);
	__attribute__((cleanup(dat_builder_deinit))) struct dat_builder replacement;
	size_t chunk_bytes = MAX(DAT_CHUNK_BYTES, format.page_bytes);

	dat_builder_init(&replacement, &format);
	if (!opts->sink->wants_pages)
		give_way(worker, batch);
	if (opts->inspect)
		TRY(opts->inspect(opts->context, source, batch->pages, batch->bytes, &replacement));
	if (!replacement.done_bytes)
		TRY(put(worker, source, batch->pages, batch->bytes));
	for (size_t at = 0; at < replacement.done_bytes; at += chunk_bytes)
		TRY(put(worker, source, replacement.pages + at,
			MIN(chunk_bytes, replacement.done_bytes - at)));
	worker->pack_workers->batches++;
	return NULL;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct pack_workers *pack_workers = worker->pack_workers;
	struct tcmd_error *err = NULL;
	struct kagent_batch batch;

	if (!pack_workers->opts.sink->wants_pages)
		stop_preempting();
	while (!err && kagent_take(pack_workers->agent, -1, &batch) == KAGENT_BATCH) {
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
				    .level = opts->level,
				    .unwanted = opts->unwanted },
		};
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
	pace_init(&pack_workers->pace, &opts->pace);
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
	for (unsigned int i = 0; i < MAX_WORKERS; i++)
		packer_deinit(&pack_workers->workers[i].packer);
	kagent_destroy(pack_workers->agent);
	tcmd_error_destroy(pack_workers->err);
	pthread_cond_destroy(&pack_workers->ended);
	pthread_mutex_destroy(&pack_workers->lock);
	free(pack_workers);
}

void pack_workers_start(struct pack_workers *pack_workers)
{
	pace_start(&pack_workers->pace, clock_ns(CLOCK_MONOTONIC));
	if (pack_workers->agent)
		kagent_start(pack_workers->agent);
}

bool pack_workers_flush(struct pack_workers *pack_workers, unsigned int timeout_ms)
{
	pace_note_commit(&pack_workers->pace, clock_ns(CLOCK_MONOTONIC));
	return !pack_workers->agent ||
	       kagent_wait_flushed(pack_workers->agent, kagent_flush(pack_workers->agent),
				   (int)timeout_ms);
}

uint64_t pack_workers_batches(struct pack_workers *pack_workers)
{
	return pack_workers->batches;
}

void pack_workers_stop(struct pack_workers *pack_workers)
{
	pace_stop(&pack_workers->pace);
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

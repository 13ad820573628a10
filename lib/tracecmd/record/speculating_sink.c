/* SPDX-License-Identifier: MIT */
#include "record/speculating_sink.h"

#include <tracereel/speculation.h>

#include "base/cleanup.h"
#include "base/opts.h"
#include "cursor/reader.h"
#include "private/speculation.h"
#include "record/live_sink.h"
#include "record/packer.h"
#include "trace-dat/page/builder.h"
#include "trace-dat/meta/options.h"

/* Reading the clock for every record would cost as much as decoding it. */
#define RECORDS_PER_CLOCK_CHECK 4096

struct speculating_sink {
	struct dat_sink sink;
	const struct tcmd_recorder_opts *opts;
	struct dat_sink *live, *next;
	struct tcmd_cursor *cursor;
	struct packer packer;
	struct tcmd_observer listener; /* the stage's */
	const struct tcmd_observer *observer; /* the caller's, to which it passes all on */
	struct buf totals; /* what it heard */

	struct dat_builder *builders; /* by buffer, then CPU */
	uint64_t *last_ts; /* likewise */
	uint32_t nr_builders, nr_cpus;
	uint64_t events;

	struct dat_meta *changed; /* not yet passed on */
	uint64_t commit_due_ns;
};

static struct speculating_sink *of(const struct dat_sink *sink)
{
	return container_of(sink, struct speculating_sink, sink);
}

static struct tcmd_error *create_builders(struct speculating_sink *sink,
					  const struct dat_meta *meta)
{
	size_t count = meta->buffer_count * meta->cpu_count;

	sink->builders = calloc(count, sizeof(*sink->builders));
	sink->last_ts = calloc(count, sizeof(*sink->last_ts));
	if (!sink->builders || !sink->last_ts)
		return error_nomem();
	sink->nr_cpus = meta->cpu_count;
	for (; sink->nr_builders < count; sink->nr_builders++) {
		struct dat_page_format format =
			dat_meta_page_format(meta, sink->nr_builders / sink->nr_cpus);

		dat_builder_init(&sink->builders[sink->nr_builders], &format);
	}
	return NULL;
}

static void hear_totals(void *context, enum tcmd_notice_level level, const char *message)
{
	struct speculating_sink *sink = context;

	buf_printf(&sink->totals, "%s%s\n", sink->totals.len ? "" : "\n", message);
	observer_notice(sink->observer, level, "%s", message);
}

static struct tcmd_error *speculate(struct speculating_sink *sink)
{
	struct tcmd_speculation_opts opts;

	TRY(OPTS_LOAD(&opts, sink->opts->speculation));
	sink->observer = opts.observer;
	sink->listener = (struct tcmd_observer){ .notice = hear_totals, .context = sink };
	opts.size = sizeof(opts);
	opts.observer = &sink->listener;
	return tcmd_cursor_speculate(sink->cursor, &opts);
}

static struct tcmd_error *begin(struct dat_sink *base, const struct dat_meta *meta)
{
	struct speculating_sink *sink = of(base);
	struct tcmd_cursor_opts opts = { .size = sizeof(opts), .threads = 1, .gaps = true };

	TRY(create_builders(sink, meta));
	TRY(sink->live->ops->begin(sink->live, meta));
	TRY(live_sink_cursor(sink->live, &opts, &sink->cursor));
	TRY(speculate(sink));
	sink->packer.catalog = tcmd_reader_catalog(live_sink_reader(sink->live));
	return sink->next->ops->begin(sink->next, meta);
}

static struct tcmd_error *add_chunk(struct dat_sink *base, const struct dat_sink_chunk *chunk)
{
	struct dat_sink *live = of(base)->live;

	return live->ops->chunk(live, chunk);
}

static struct tcmd_error *pass_pages(struct speculating_sink *sink, uint32_t index)
{
	struct dat_builder *builder = &sink->builders[index];

	if (!builder->done_bytes)
		return NULL;
	TRY(packer_put(&sink->packer, index / sink->nr_cpus, index % sink->nr_cpus, builder->pages,
		       builder->done_bytes, &sink->events));
	dat_builder_consume(builder);
	return NULL;
}

static struct tcmd_error *keep(struct speculating_sink *sink, const struct tcmd_record *record)
{
	uint32_t index = record->buffer->index * sink->nr_cpus + record->cpu;
	struct dat_builder *builder = &sink->builders[index];

	sink->last_ts[index] = record->raw_ts;
	if (record->kind == TCMD_RECORD_LOSS)
		dat_builder_lose(builder, record->lost);
	if (record->kind != TCMD_RECORD_EVENT)
		return NULL;
	TRY(dat_builder_add(builder, record->raw_ts, record->data, record->size));
	return builder->done_bytes >= DAT_CHUNK_BYTES ? pass_pages(sink, index) : NULL;
}

/* Takes the records that are ready, but leaves off at @until_ns. */
static struct tcmd_error *take_records(struct speculating_sink *sink, uint64_t until_ns)
{
	struct tcmd_error *err = NULL;

	for (unsigned int count = 1; !err && tcmd_cursor_wait(sink->cursor, 0); count++) {
		const struct tcmd_record *record = tcmd_cursor_next(sink->cursor);

		if (!record)
			return tcmd_cursor_error(sink->cursor);
		err = keep(sink, record);
		if (count % RECORDS_PER_CLOCK_CHECK == 0 && clock_ns(CLOCK_MONOTONIC) > until_ns)
			break;
	}
	/* Otherwise the workers would wait for room in the feed for ever. */
	if (err)
		tcmd_cursor_stop(sink->cursor);
	return err;
}

static struct tcmd_error *flush_pages(struct speculating_sink *sink)
{
	for (uint32_t i = 0; i < sink->nr_builders; i++) {
		TRY(dat_builder_flush_loss(&sink->builders[i], sink->last_ts[i]));
		TRY(pass_pages(sink, i));
	}
	return NULL;
}

static struct tcmd_error *commit(struct dat_sink *base, const struct dat_meta *meta)
{
	struct speculating_sink *sink = of(base);
	/* Events have waited two rounds for their order before they get here. */
	uint64_t period_ns = sink->opts->commit_ms * NS_PER_MS * 3 / 4;

	TRY(sink->live->ops->commit(sink->live, meta));
	if (meta) {
		dat_meta_destroy(take_ptr(sink->changed));
		TRY(dat_meta_copy(meta, &sink->changed));
	}
	TRY(take_records(sink, clock_ns(CLOCK_MONOTONIC) + period_ns));
	if (clock_ns(CLOCK_MONOTONIC) < sink->commit_due_ns)
		return NULL;
	sink->commit_due_ns = clock_ns(CLOCK_MONOTONIC) + period_ns;

	cleanup_dat_meta struct dat_meta *changed = take_ptr(sink->changed);

	TRY(flush_pages(sink));
	return sink->next->ops->commit(sink->next, changed);
}

/* The totals join the statistics. */
static struct tcmd_error *add_totals(struct speculating_sink *sink, const struct dat_meta *meta,
				     struct dat_meta **ret)
{
	TRY(buf_error(&sink->totals));
	TRY(dat_meta_copy(meta, ret));
	return dat_meta_add_option_text(*ret, DAT_OPT_CPUSTAT, buf_str(&sink->totals));
}

static struct tcmd_error *finish(struct dat_sink *base, const struct dat_meta *meta)
{
	struct speculating_sink *sink = of(base);
	cleanup_dat_meta struct dat_meta *counted = NULL;
	struct tcmd_error *err = sink->live->ops->finish(sink->live, meta);

	err = error_first(err, take_records(sink, UINT64_MAX));
	err = error_first(err, flush_pages(sink));
	err = error_first(err, add_totals(sink, meta, &counted));
	return error_first(err, sink->next->ops->finish(sink->next, counted ?: meta));
}

static void destroy(struct dat_sink *base)
{
	struct speculating_sink *sink = of(base);

	tcmd_cursor_close(sink->cursor);
	sink->live->ops->destroy(sink->live);
	sink->next->ops->destroy(sink->next);
	for (uint32_t i = 0; i < sink->nr_builders; i++)
		dat_builder_deinit(&sink->builders[i]);
	free(sink->builders);
	free(sink->last_ts);
	buf_deinit(&sink->totals);
	packer_deinit(&sink->packer);
	dat_meta_destroy(sink->changed);
	free(sink);
}

static const struct dat_sink_ops speculating_sink_ops = {
	.begin = begin,
	.chunk = add_chunk,
	.commit = commit,
	.finish = finish,
	.destroy = destroy,
};

struct tcmd_error *speculating_sink_create(const struct tcmd_recorder_opts *opts,
					   struct dat_sink *next, struct dat_sink **ret)
{
	cleanup_free struct speculating_sink *sink = malloc(sizeof(*sink));

	if (!sink)
		return error_nomem();
	*sink = (struct speculating_sink){
		.sink = { .ops = &speculating_sink_ops, .wants_pages = true },
		.opts = opts,
		.next = next,
		.packer = { .sink = next, .level = opts->compression_level },
	};
	TRY(live_sink_create(opts->observer, NULL, NULL, &sink->live));
	*ret = &take_ptr(sink)->sink;
	return NULL;
}

uint64_t speculating_sink_events(const struct dat_sink *sink)
{
	return of(sink)->events;
}

/* SPDX-License-Identifier: MIT */
#include "record/breach_sink.h"

#include <stdatomic.h>

#include "analyze/humanize.h"
#include "analyze/selection.h"
#include "record/file_sink.h"
#include "record/live_sink.h"
#include "record/page_ring.h"
#include "record/monitor_relay.h"
#include "trace-dat/meta/options.h"

#define DEFAULT_CPU_BYTES (4 * MIB)
/* Breaches that follow each other share a file, since saving one disturbs the machine too. */
#define SAVE_PAUSE_NS NS_PER_S
#define READING_NS (5 * NS_PER_MS * LIVE_ROUND_MS)

struct breach_sink {
	struct dat_sink sink;
	struct breach_sink_opts opts;
	struct dat_sink *file;
	struct dat_meta *meta; /* the latest */
	struct page_ring *ring;
	struct monitor_relay *relay;
	struct breaches breaches; /* counted since the last file */
	atomic_bool save_requested;
	uint64_t next_save_ns;
	uint64_t events, saved_breaches;
};

static struct breach_sink *of(const struct dat_sink *sink)
{
	return container_of(sink, struct breach_sink, sink);
}

static struct tcmd_error *begin(struct dat_sink *base, const struct dat_meta *meta)
{
	struct breach_sink *sink = of(base);
	const struct tcmd_recorder_opts *recorder = sink->opts.recorder;
	struct monitor_relay_opts relay = { recorder->observer, sink->opts.conditions };

	TRY(dat_meta_copy(meta, &sink->meta));
	TRY(page_ring_create(meta, recorder->max_cpu_bytes ?: DEFAULT_CPU_BYTES, &sink->ring));
	TRY(monitor_relay_create(&relay, meta, &sink->relay));
	return sink->file->ops->begin(sink->file, meta);
}

static struct tcmd_error *add_chunk(struct dat_sink *base, const struct dat_sink_chunk *chunk)
{
	struct breach_sink *sink = of(base);

	/* In this order, the ring holds whatever has been judged. */
	TRY(page_ring_add(sink->ring, chunk));
	return monitor_relay_add(sink->relay, chunk);
}

static void add_verdict(struct breach_sink *sink, struct buf *out)
{
	struct breaches *breaches = &sink->breaches;
	const struct tcmd_reader *reader = monitor_relay_reader(sink->relay);

	if (!breaches->count) {
		buf_add_str(out, sink->saved_breaches ? "no further breach" : "no breach");
		if (breaches->measured)
			buf_printf(out, "; the longest of %" PRIu64 " was %s", breaches->measured,
				   humanize_duration(breaches->longest_ns, true).text);
		else if (!sink->saved_breaches && !sink->opts.conditions->all.items->is_event)
			buf_add_str(out, "; nothing of that kind and name was measured");
		return buf_add_char(out, '\n');
	}
	buf_add_str(out, buf_str(&breaches->explanation));
	if (breaches->count > 1)
		buf_printf(out, "  %s of %" PRIu64 " breaches\n",
			   breaches->weight ? "the worst" : "the first", breaches->count);
	if (breaches->when.from_ts < page_ring_whole_since(sink->ring, reader))
		buf_add_str(out,
			    "  its beginning was no longer in memory; a larger -m keeps more\n");
}

/* The file's statistics get the verdict, which is left in @verdict. */
static struct tcmd_error *fill_file(struct breach_sink *sink, const struct dat_meta *meta,
				    struct buf *verdict, struct dat_meta **ret_meta)
{
	buf_add_char(verdict, '\n');
	add_verdict(sink, verdict);
	TRY(page_ring_copy(sink->ring, tcmd_reader_catalog(monitor_relay_reader(sink->relay)),
			   sink->opts.recorder->compression_level, sink->file, &sink->events));
	TRY(buf_error(verdict));
	TRY(dat_meta_copy(meta, ret_meta));
	return dat_meta_add_option_text(*ret_meta, DAT_OPT_CPUSTAT, buf_str(verdict));
}

/* @path is NULL if the file could not be saved. */
static void announce(struct breach_sink *sink, struct buf *verdict, const char *path)
{
	const struct tcmd_recorder_opts *recorder = sink->opts.recorder;
	struct breaches *breaches = &sink->breaches;

	if (path && breaches->count) {
		buf_add_str(verdict, "  trace-cmd report -i ");
		add_shell_word(verdict, path);
		buf_printf(verdict, "%s\n", buf_str(&breaches->selection));
	}
	if (recorder->explain && !verdict->failed)
		recorder->explain(recorder->explain_context, buf_str(verdict) + 1);
	sink->saved_breaches += breaches->count;
	breaches->count = breaches->measured = breaches->longest_ns = 0;
}

static struct tcmd_error *save_piece(struct breach_sink *sink)
{
	cleanup_dat_meta struct dat_meta *judged = NULL;
	cleanup_buf struct buf verdict = {}, path = {};
	struct tcmd_error *err = fill_file(sink, sink->meta, &verdict, &judged);

	err = err ?: file_sink_cut_now(sink->file, judged, sink->meta, &path);
	announce(sink, &verdict, err ? NULL : buf_str(&path));
	sink->next_save_ns = clock_ns(CLOCK_MONOTONIC) + SAVE_PAUSE_NS;
	return err;
}

struct tcmd_error *breach_sink_judge(struct dat_sink *base)
{
	struct breach_sink *sink = of(base);
	/* A round's wait leaves something after the breach in the file. */
	bool was_breached = sink->breaches.count;

	TRY(monitor_relay_read(sink->relay, sink->meta, clock_ns(CLOCK_MONOTONIC) + READING_NS,
			       &sink->breaches));

	bool is_due = was_breached && sink->opts.recorder->rearm &&
		      clock_ns(CLOCK_MONOTONIC) >= sink->next_save_ns;

	if (sink->breaches.count && !sink->opts.recorder->rearm)
		sink->opts.stop(sink->opts.context);
	else if (atomic_exchange(&sink->save_requested, false) || is_due)
		TRY(save_piece(sink));
	page_ring_trim(sink->ring,
		       sink->breaches.count ? 0 : monitor_relay_progress(sink->relay).raw_ts);
	return file_sink_tend(sink->file);
}

static struct tcmd_error *commit(struct dat_sink *base, const struct dat_meta *meta)
{
	struct breach_sink *sink = of(base);

	if (meta) {
		struct dat_meta *copy;

		TRY(dat_meta_copy(meta, &copy));
		dat_meta_destroy(sink->meta);
		sink->meta = copy;
	}
	TRY(monitor_relay_commit(sink->relay, meta));
	return breach_sink_judge(base);
}

static struct tcmd_error *finish(struct dat_sink *base, const struct dat_meta *meta)
{
	struct breach_sink *sink = of(base);
	cleanup_dat_meta struct dat_meta *judged = NULL;
	cleanup_buf struct buf verdict = {};
	struct tcmd_error *err = monitor_relay_finish(sink->relay, meta, &sink->breaches);

	err = error_first(err, fill_file(sink, meta, &verdict, &judged));
	err = error_first(err, sink->file->ops->finish(sink->file, judged ?: meta));
	announce(sink, &verdict, err ? NULL : sink->opts.recorder->output);
	return err;
}

static void destroy(struct dat_sink *base)
{
	struct breach_sink *sink = of(base);

	monitor_relay_destroy(sink->relay);
	page_ring_destroy(sink->ring);
	sink->file->ops->destroy(sink->file);
	dat_meta_destroy(sink->meta);
	breaches_deinit(&sink->breaches);
	free(sink);
}

static const struct dat_sink_ops breach_sink_ops = {
	.begin = begin,
	.chunk = add_chunk,
	.commit = commit,
	.finish = finish,
	.destroy = destroy,
};

struct tcmd_error *breach_sink_create(const struct breach_sink_opts *opts, struct dat_sink *file,
				      struct dat_sink **ret)
{
	struct breach_sink *sink = malloc(sizeof(*sink));

	if (!sink)
		return error_nomem();
	*sink = (struct breach_sink){ { &breach_sink_ops, .wants_pages = true }, *opts, file };
	*ret = &sink->sink;
	return NULL;
}

void breach_sink_request_save(struct dat_sink *base)
{
	of(base)->save_requested = true;
}

void breach_sink_totals(const struct dat_sink *base, struct tcmd_record_totals *totals)
{
	totals->events = of(base)->events;
	totals->breaches = of(base)->saved_breaches;
}

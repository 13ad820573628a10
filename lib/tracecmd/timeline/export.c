// SPDX-License-Identifier: MIT
/* Driving a cursor through the model and a format into a file. */
#include "analyze/catalogs.h"
#include "analyze/selection.h"
#include "base/opts.h"
#include "base/staged.h"
#include "base/write_behind.h"
#include "cursor/cursor.h"
#include "cursor/reader.h"
#include "event/catalog.h"
#include "private/cursor.h"
#include "timeline/flame/graph.h"
#include "timeline/formats.h"

#define WRITE_BYTES (256 * KIB)
#define ACTIVITY "exporting"

struct exporter {
	struct tcmd_cursor *cursor;
	struct tcmd_export_opts opts;
	int fd;
	const char *what;
	struct buf out;
	struct write_behind writer;
	struct export_format *format;
	uint64_t first_ts, span, count; /* for progress */
	struct tcmd_error *damage;
	struct flame_graph graph;
	bool is_first_side; /* of a graph that the next run draws */
};

static void exporter_deinit(struct exporter *exporter)
{
	if (exporter->format) {
		/* The format's worker may still be looking at the model. */
		struct model *model = exporter->format->model;

		tcmd_error_destroy(exporter->format->error);
		exporter->format->destroy(exporter->format);
		model_destroy(model);
	}
	write_behind_deinit(&exporter->writer);
	buf_deinit(&exporter->out);
	flame_graph_deinit(&exporter->graph);
	tcmd_error_destroy(exporter->damage);
}

static bool weighs_stacks(const struct tcmd_export_opts *opts)
{
	return opts->format == TCMD_EXPORT_FOLDED || opts->format == TCMD_EXPORT_SVG;
}

static struct tcmd_error *create_format(struct exporter *exporter, struct export_format **ret)
{
	const struct tcmd_export_opts *opts = &exporter->opts;

	if (opts->weight != TCMD_EXPORT_WEIGHT_AUTO && !weighs_stacks(opts))
		return error_new(INVALID, "a weight applies only to the folded and svg formats");
	if (opts->tasks && !weighs_stacks(opts))
		return error_new(INVALID,
				 "a list of tasks applies only to the folded and svg formats");
	if (opts->weight > TCMD_EXPORT_WEIGHT_OFFCPU)
		return error_new(INVALID, "unknown weight %u", opts->weight);
	if (opts->findings && opts->format != TCMD_EXPORT_HTML)
		return error_new(INVALID, "findings apply only to the HTML format");
	if (opts->pairs && *opts->pairs && weighs_stacks(opts))
		return error_new(INVALID, "a pair applies only to timelines");
	switch (opts->format) {
	case TCMD_EXPORT_PERFETTO:
		*ret = export_perfetto_create(&exporter->out, exporter->cursor);
		break;
	case TCMD_EXPORT_CHROME:
		*ret = export_chrome_create(&exporter->out);
		break;
	case TCMD_EXPORT_FOLDED:
		*ret = export_folded_create(&exporter->out, opts, NULL);
		break;
	case TCMD_EXPORT_SVG:
		*ret = export_folded_create(&exporter->out, opts, &exporter->graph);
		break;
	case TCMD_EXPORT_HTML:
		return export_html_create(&exporter->out, exporter->cursor, opts, ret);
	default:
		return error_new(INVALID, "unknown export format %u", opts->format);
	}
	return *ret ? NULL : error_nomem();
}

static void survey(struct exporter *exporter)
{
	const struct tcmd_observer *observer = exporter->opts.observer;
	struct tcmd_reader *reader = tcmd_cursor_reader(exporter->cursor, 0);
	uint64_t last_ts = 0;

	if (!weighs_stacks(&exporter->opts) && exporter->opts.format != TCMD_EXPORT_HTML &&
	    !tcmd_reader_ts_is_ns(reader))
		notice_warning(
			observer,
			"the trace's clock counts ticks; viewers will call them nanoseconds");
	/* Without a range there is only no progress to show; reading will name any damage. */
	if (observer && observer->progress)
		tcmd_error_destroy(tcmd_reader_time_range(reader, &exporter->first_ts, &last_ts));
	exporter->span = last_ts > exporter->first_ts ? last_ts - exporter->first_ts : 1;
}

/* After a failure the rest is thrown away. */
static void append(struct export_format *format, struct buf *more)
{
	struct exporter *exporter = container_of(format->out, struct exporter, out);

	if (!format->error)
		format->error = write_behind_add(&exporter->writer, format->out, more);
	format->out->len = more->len = 0;
}

static void drain(struct export_format *format)
{
	if (format->out->len >= WRITE_BYTES || format->out->failed)
		append(format, &(struct buf){});
}

static void take_record(void *context, const struct model_event *event)
{
	struct export_format *format = context;
	struct exporter *exporter = container_of(format->out, struct exporter, out);
	uint64_t done = event->record->ts - exporter->first_ts;

	format->event(format, event);
	drain(format);
	if (format->error)
		model_fail(format->model);
	else if (++exporter->count % 65536 == 0 && done < exporter->span)
		observer_progress(exporter->opts.observer, ACTIVITY, done, exporter->span);
}

static struct tcmd_error *add_records(struct exporter *exporter)
{
	struct export_format *format = exporter->format;
	struct tcmd_error *failure = format->read ? format->read(format) : model_run(format->model);

	TRY(error_first(take_ptr(format->error), failure));
	observer_progress(exporter->opts.observer, ACTIVITY, exporter->span, exporter->span);

	struct tcmd_error *err = tcmd_cursor_error(exporter->cursor);
	const struct tcmd_reader *reader;

	for (size_t i = 0; !err && (reader = tcmd_cursor_reader(exporter->cursor, i)); i++)
		err = catalog_error(tcmd_reader_catalog(reader));
	if (err && tcmd_error_kind(err) == TCMD_ERROR_CORRUPT)
		exporter->damage = take_ptr(err);
	return err;
}

static struct tcmd_error *add_all(struct exporter *exporter, const struct tcmd_export_opts *opts)
{
	TRY(OPTS_LOAD(&exporter->opts, opts));
	TRY(refuse_latency_text(exporter->cursor));
	TRY(create_format(exporter, &exporter->format));
	survey(exporter);

	struct export_format *format = exporter->format;

	write_behind_init(&exporter->writer, exporter->cursor->pool, exporter->fd, exporter->what);
	format->drain = drain;
	format->append = append;
	format->model_opts.observer.event = take_record;
	TRY(model_create(exporter->cursor, &format->model_opts, &format->model));
	if (!weighs_stacks(&exporter->opts))
		model_add_stored_pairs(format->model);
	for (const char *const *pair = exporter->opts.pairs; pair && *pair; pair++)
		TRY(model_add_pair(format->model, *pair));
	TRY(add_records(exporter));
	TRY(format->finish(format));
	if (exporter->graph.side_count && !exporter->is_first_side)
		TRY(flame_graph_draw(&exporter->graph, &exporter->out));
	TRY(model_error(format->model));
	append(format, &(struct buf){});
	return take_ptr(format->error);
}

/* Damage is no failure here: it is kept in exporter->damage. No write outlasts this call. */
static struct tcmd_error *run(struct exporter *exporter, const struct tcmd_export_opts *opts)
{
	struct tcmd_error *err = add_all(exporter, opts);

	return error_first(err, write_behind_finish(&exporter->writer));
}

struct tcmd_error *tcmd_export_fd(struct tcmd_cursor *cursor, const struct tcmd_export_opts *opts,
				  int fd)
{
	__attribute__((cleanup(exporter_deinit))) struct exporter exporter = {
		cursor, .fd = fd, .what = "the export"
	};

	TRY(run(&exporter, opts));
	return take_ptr(exporter.damage);
}

static size_t count_readers(const struct tcmd_cursor *cursor)
{
	size_t count = 0;

	while (cursor && tcmd_cursor_reader(cursor, count))
		count++;
	return count;
}

/* @other is a second cursor, or NULL. */
static struct tcmd_error *create_file(const struct tcmd_cursor *cursor,
				      const struct tcmd_cursor *other, const char *path,
				      const struct tcmd_observer *observer, struct tcmd_file **ret)
{
	struct tcmd_file_opts opts = { .size = sizeof(opts), .observer = observer };
	size_t own = count_readers(cursor), count = own + count_readers(other);
	cleanup_free const char **inputs = calloc(count + 1, sizeof(*inputs));

	if (!inputs)
		return error_nomem();
	/* A live reader has no path; one that leads nowhere makes the output private. */
	for (size_t i = 0; i < count; i++)
		inputs[i] =
			tcmd_reader_path(i < own ? tcmd_cursor_reader(cursor, i) : tcmd_cursor_reader(other, i - own)) ?:
				"";
	opts.inputs = inputs;
	opts.input_count = count;
	return tcmd_file_create(path, &opts, ret);
}

struct tcmd_error *tcmd_export(struct tcmd_cursor *cursor, const struct tcmd_export_opts *opts,
			       const char *path)
{
	__attribute__((cleanup(exporter_deinit))) struct exporter exporter = { cursor };
	cleanup_with(tcmd_file_close) struct tcmd_file *file = NULL;

	TRY(OPTS_LOAD(&exporter.opts, opts));
	TRY(create_file(cursor, NULL, path, exporter.opts.observer, &file));
	exporter.fd = file->fd;
	exporter.what = file->target.path;
	TRY(run(&exporter, opts));
	TRY(tcmd_file_commit(file));
	return take_ptr(exporter.damage);
}

struct tcmd_error *tcmd_export_diff(struct tcmd_cursor *before, struct tcmd_cursor *after,
				    const struct tcmd_export_opts *opts, const char *path)
{
	__attribute__((cleanup(exporter_deinit))) struct exporter first = { before,
									    .is_first_side = true };
	__attribute__((cleanup(exporter_deinit))) struct exporter second = { after };
	cleanup_with(tcmd_file_close) struct tcmd_file *file = NULL;

	TRY(OPTS_LOAD(&first.opts, opts));
	if (first.opts.format != TCMD_EXPORT_SVG)
		return error_new(INVALID, "only the svg format compares two traces");
	TRY(create_file(before, after, path, first.opts.observer, &file));
	first.fd = second.fd = file->fd;
	first.what = second.what = file->target.path;
	TRY(error_wrap(run(&first, opts), "the trace before"));
	second.graph = first.graph;
	first.graph = (struct flame_graph){};
	TRY(run(&second, opts));
	TRY(task_choice_check(first.opts.tasks, before, after));
	TRY(tcmd_file_commit(file));
	return take_ptr(first.damage) ?: take_ptr(second.damage);
}

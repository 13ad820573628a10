// SPDX-License-Identifier: MIT
/* The reporting thread: it turns records into lines, and writes what comes before and after them. */
#include <tracereel/report.h>

#include "base/opts.h"
#include "cursor/run.h"
#include "output/calls/calls.h"
#include "output/csv.h"
#include "output/report/pipeline.h"
#include "output/report/sequence.h"
#include "output/report/terminal.h"
#include "private/cursor.h"

/* Another core has read a batch last, so the room for a short line is claimed well ahead. */
#define CLAIM_AHEAD_BYTES KIB
#define CLAIMED_BYTES (3 * CACHE_LINE_BYTES)

struct report {
	struct tcmd_report_opts opts;
	struct tcmd_cursor *cursor;
	struct style style;
	struct sequence sequence;
	struct pipeline pipeline;
	uint64_t ts_base; /* taken off every timestamp */
	bool needs_ts_base;
	bool settles_all; /* every line needs the serial pass, whatever its event */
	bool has_runs;
	uint64_t loss_notices; /* in the text so far */
};

static inline struct line *add_line(struct report *report, const struct tcmd_record *record,
				    bool owes_nothing)
{
	struct buf *lines = &report->pipeline.open->lines;
	uint64_t key = report->cursor->last_key;
	uint32_t run_bytes = owes_nothing && report->has_runs ? cursor_pass_run(report->cursor) : 0;
	bool is_borrowed = run_bytes && cursor_borrow_run(report->cursor);
	size_t bytes = is_borrowed ? 0 : (size_t)record->size + run_bytes;
	struct line *line = (struct line *)(void *)buf_reserve(lines, line_bytes(bytes));

	if (unlikely(!line))
		return NULL;
	lines->len += line_bytes(bytes);
	for (size_t at = 0; at < CLAIMED_BYTES; at += CACHE_LINE_BYTES)
		__builtin_prefetch(lines->data + lines->len + CLAIM_AHEAD_BYTES + at, 1);
	line->is_borrowed = is_borrowed;
	line->run_bytes = run_bytes;
	line->record = *record;
	line->record.ts -= MIN(report->ts_base, record->ts);
	line->exit_size = 0;
	line->indent = 0;
	line->has_ts_diff = line->has_wakeup = false;
	if (likely(bytes))
		memcpy(line->payload, record->data, bytes);
	if (report->pipeline.long_runs.latest) {
		report->pipeline.borrowed_bytes += is_borrowed ? run_bytes : 0;
		line->place =
			(struct merge_node){ key, merge_winner(&report->cursor->merge).stream };
		long_runs_note(&report->pipeline.long_runs, lines, line, report->cursor->last_key);
	}
	return line;
}

/* @line is the last of the open batch, and may move. */
static bool fold_exit(struct report *report, struct line *line)
{
	const struct tcmd_record *exit = sequence_find_exit(&report->sequence, line);
	struct buf *lines = &report->pipeline.open->lines;

	/* Whether a call folds depends on the very next record, which a long run may have taken. */
	cursor_shorten_runs(report->cursor);
	if (!exit || (report->pipeline.long_runs.latest &&
		      long_runs_intervene(&report->pipeline.long_runs, lines,
					  cursor_place_of(report->cursor, exit))))
		return true;

	size_t offset = (size_t)((char *)line - lines->data);
	size_t bytes = line_bytes(line->record.size + exit->size);

	if (!buf_reserve(lines, bytes))
		return false;
	line = (struct line *)(void *)(lines->data + offset);
	line->exit_size = exit->size;
	memcpy(line->payload + line->record.size, exit->data, exit->size);
	lines->len = offset + bytes;
	cursor_drop_peeked(report->cursor, exit);
	return true;
}

/* Return: false if memory ran out. */
static inline bool add_text_line(struct report *report, const struct tcmd_record *record)
{
	if (unlikely(record->kind != TCMD_RECORD_EVENT))
		return true;

	const struct buffer_style *buffer = style_of_buffer(&report->style, record->buffer);

	if (likely(report->has_runs && cursor_runs_have_type(report->cursor) && !record->lost &&
		   record->size >= PRINT_COMMON_BYTES)) {
		if (pipeline_is_direct(&report->pipeline) && buffer->in_seconds) {
			pipeline_take_run(&report->pipeline, report->cursor, buffer);
			return true;
		}

		struct line *plain = add_line(report, record, true);

		if (likely(plain)) {
			plain->buffer = buffer;
			plain->event = NULL;
		}
		return plain;
	}

	const struct event_style *event =
		style_of_event(&report->style, buffer->kernel, record->event);

	if (unlikely(!event))
		return false;
	if (unlikely(event->role == LINE_FUNCTION) && cursor_is_early(report->cursor)) {
		sequence_indent(&report->sequence, event, record);
		return !report->sequence.failed;
	}

	struct line *line = add_line(report, record, event->role == LINE_PLAIN && !event->ordered);

	if (unlikely(!line))
		return false;
	report->loss_notices += record->lost != 0;
	line->buffer = buffer;
	line->event = event;
	if (unlikely(event->ordered))
		report->pipeline.open->ordered = true;
	if (likely(event->role == LINE_PLAIN && !report->settles_all))
		return true;
	sequence_settle(&report->sequence, line);
	return !report->sequence.failed &&
	       (event->role != LINE_GRAPH_ENTRY || fold_exit(report, line));
}

/* The functions before the window indent those within it. */
static void pass_over(struct report *report, const struct model_event *unwanted)
{
	const struct tcmd_record *record = unwanted->record;

	if (unwanted->role != EVENT_ROLE_FUNCTION || !unwanted->passes)
		return;

	const struct event_style *event = style_of_event(
		&report->style, style_of_buffer(&report->style, record->buffer)->kernel,
		record->event);

	if (event && event->role == LINE_FUNCTION)
		sequence_indent(&report->sequence, event, record);
}

static struct tcmd_error *end_records(struct report *report)
{
	/* Otherwise, other CPUs' records between those of a long run have not been read. */
	if (!cursor_is_cut_short(report->cursor))
		pipeline_end_runs(&report->pipeline);
	return pipeline_flush(&report->pipeline);
}

static struct tcmd_error *add_records(struct report *report)
{
	struct tcmd_cursor *cursor = report->cursor;
	struct pipeline *pipeline = &report->pipeline;
	struct wakeups *wakeups = &report->sequence.wakeups;
	bool is_text = report->opts.format == TCMD_REPORT_TEXT;

	for (;;) {
		if (unlikely(cursor->feed) && !tcmd_cursor_wait(cursor, 0))
			TRY(pipeline_flush(pipeline));

		const struct tcmd_record *record;

		if (likely(!wakeups->model)) {
			if (unlikely(!(record = tcmd_cursor_next(cursor))))
				return end_records(report);
		} else {
			const struct model_event *event = wakeups_next(wakeups);

			if (!event)
				return model_error(wakeups->model) ?: pipeline_flush(pipeline);
			record = event->record;
			if (!event->is_wanted) {
				pass_over(report, event);
				continue;
			}
		}
		if (unlikely(report->needs_ts_base)) {
			report->ts_base = record->ts;
			report->needs_ts_base = false;
		}
		if (unlikely(is_text ?
				     !add_text_line(report, record) :
				     !add_line(report, record, record->kind == TCMD_RECORD_EVENT)))
			return error_nomem();
		if (unlikely(pipeline_is_full(pipeline)))
			TRY(pipeline_submit(pipeline));
	}
}

static void add_cpu_counts(const struct report *report, struct buf *out)
{
	const struct tcmd_cursor *cursor = report->cursor;

	for (size_t i = 0; i < cursor->reader_count; i++) {
		const struct tcmd_reader *reader = cursor->readers[i];

		if (cursor->reader_count > 1)
			buf_add_str(out, style_of_buffer(&report->style, reader->buffers)->prefix);
		buf_printf(out, "cpus=%u\n", reader->meta->cpu_count);
	}
}

/* A latency tracer leaves the kernel's finished text in place of records. */
static struct tcmd_error *add_latency_texts(const struct report *report, struct buf *out)
{
	const struct tcmd_cursor *cursor = report->cursor;

	vec_for_each(selected, &cursor->selection.buffers) {
		const struct tcmd_reader *reader = selected->buffer->reader;
		struct dat_span text;

		if (!selected->chosen || !reader->meta->buffers[selected->buffer->index].latency)
			continue;
		if (cursor->reader_count > 1 || report->opts.format != TCMD_REPORT_TEXT)
			return error_new(UNSUPPORTED,
					 "%s holds a latency tracer's text, not events: "
					 "it can only be shown as text, and by itself",
					 tcmd_reader_path(reader));
		if (cursor->selection.filters || cursor->selection.cpus ||
		    cursor->selection.from_ts || cursor->selection.to_ts != UINT64_MAX)
			notice_warning(report->opts.observer,
				       "%s holds a latency tracer's text, which cannot be filtered",
				       tcmd_reader_path(reader));
		TRY(dat_meta_latency(reader->meta, selected->buffer->index, &text));
		buf_add(out, text.data, text.size);
		buf_add_char(out, '\n');
	}
	return NULL;
}

/* A function's indentation depends on all before it, so those before the window are read too. */
static void ask_for_early_functions(struct report *report)
{
	for (size_t i = 0; i < report->style.kernel_count; i++) {
		const struct kernel_style *kernel = &report->style.kernels[i];
		const struct tcmd_event *event =
			catalog_event_by_name(kernel->catalog, "ftrace", "function");
		const struct event_style *style =
			event ? style_of_event(&report->style, kernel, event) : NULL;

		if (style && style->role == LINE_FUNCTION)
			cursor_read_early(report->cursor, event);
	}
}

static struct tcmd_error *check_fields(const struct report *report)
{
	const struct selection *selection = &report->cursor->selection;

	if (!report->opts.fields)
		return NULL;
	if (report->opts.format == TCMD_REPORT_TEXT)
		return error_new(INVALID, "only JSON and CSV reports have a choice of fields");
	return csv_check_fields(report->opts.fields, selection->catalogs, selection->scopes.count);
}

/* Text marks a loss on the event after it, which a filter may hide and a CPU's last loss lacks. */
static void tell_of_unmarked_losses(const struct report *report)
{
	uint64_t places = tcmd_cursor_losses(report->cursor, NULL);

	if (places > report->loss_notices)
		notice_warning(report->opts.observer,
			       "events were lost in %llu place%s, of which this text marks %llu; "
			       "--format json shows all",
			       (unsigned long long)places, places == 1 ? "" : "s",
			       (unsigned long long)report->loss_notices);
}

static struct tcmd_error *run(struct report *report, int fd)
{
	struct tcmd_cursor *cursor = report->cursor;
	const struct tcmd_report_opts *opts = &report->opts;
	bool is_text = opts->format == TCMD_REPORT_TEXT;
	cleanup_buf struct buf text = {};

	if (opts->calendar && (!is_text || opts->align_ts))
		return error_new(INVALID, "calendar time is for text whose times are not aligned");
	if (opts->calls)
		return calls_report(cursor, opts, fd);
	/* A window of all events is quick to read, and likely to name a function. */
	if (cursor->selection.from_ts && !cursor->selection.filters && !cursor->feed)
		cursor_load_symbols(cursor);
	TRY(check_fields(report));
	if (is_text) {
		TRY(style_init(&report->style, cursor, opts));
		ask_for_early_functions(report);
	}
	if (is_text && !opts->no_header)
		add_cpu_counts(report, &text);
	TRY(add_latency_texts(report, &text));
	if (opts->terminal)
		terminal_escape(&text, 0, NULL, true);

	report->sequence = (struct sequence){ .style = &report->style, .cursor = cursor };
	report->settles_all = opts->ts_diff || opts->ts_check || opts->wakeup_latency;
	report->needs_ts_base = opts->align_ts && !cursor->readers[0]->file;
	if (opts->align_ts)
		TRY(readers_edge(cursor->readers, cursor->reader_count, READER_FIRST,
				 &report->ts_base));

	TRY(pipeline_init(&report->pipeline, cursor, opts, is_text ? &report->style : NULL, fd));
	TRY(pipeline_write(&report->pipeline, &text));
	if (is_text && opts->wakeup_latency)
		TRY(wakeups_open(&report->sequence.wakeups, cursor));
	report->has_runs = !report->settles_all && !opts->align_ts && cursor_begin_runs(cursor);
	if (cursor->has_long_runs)
		TRY(pipeline_interleave(&report->pipeline, cursor));
	else if (report->has_runs)
		TRY(pipeline_allow_direct(&report->pipeline, cursor->stream_count));
	TRY(add_records(report));
	wakeups_print_summary(&report->sequence.wakeups, &text);
	TRY(pipeline_write(&report->pipeline, &text));
	if (is_text)
		tell_of_unmarked_losses(report);
	return NULL;
}

struct tcmd_error *tcmd_report(struct tcmd_cursor *cursor, const struct tcmd_report_opts *opts,
			       int fd)
{
	struct report report = { .cursor = cursor };
	struct tcmd_error *err = OPTS_LOAD(&report.opts, opts) ?: run(&report, fd);

	cursor_read_early(cursor, NULL);
	pipeline_deinit(&report.pipeline);
	cursor_end_runs(cursor);
	sequence_deinit(&report.sequence);
	style_deinit(&report.style);
	return err ?: tcmd_cursor_error(cursor);
}

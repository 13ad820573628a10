// SPDX-License-Identifier: MIT
/* A trace's summary, as text or JSON. */
#include "analyze/summary.h"

#include <tracereel/analysis.h>

#include "base/opts.h"
#include "output/analysis/humanize.h"
#include "private/cursor.h"

struct page {
	struct buf out;
	const struct summary *summary;
	const struct tcmd_cursor *cursor;
	size_t rows;
	bool is_ns;
};

static const char *type_system(const struct summary_type *type)
{
	return type->event ? type->event->system : "trace-cmd";
}

static const char *type_name(const struct summary_type *type)
{
	return type->event ? type->event->name : "unknown_event";
}

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void text_line(struct buf *out, const char *label, const char *value)
{
	if (!value || !*value)
		return;
	buf_printf(out, "%-10s", label);
	quote_printable(out, value, strlen(value));
	buf_add_char(out, '\n');
}

static void text_machine(struct buf *out, const struct tcmd_reader *reader)
{
	text_line(out, "File:", tcmd_reader_path(reader));
	text_line(out, "Kernel:", tcmd_reader_uname(reader));
	buf_printf(out, "Machine:  %u CPUs, %u-bit, %s-endian\n", tcmd_reader_cpu_count(reader),
		   8 * tcmd_reader_long_bytes(reader),
		   tcmd_reader_is_big_endian(reader) ? "big" : "little");
	text_line(out, "Recorder:", tcmd_reader_recorder_version(reader));
	text_line(out, "Clock:", tcmd_buffer_clock(tcmd_reader_buffer(reader, 0)));
	if (holds_latency_text(reader))
		text_line(out, "Holds:", "a latency tracer's text, which report shows");
}

static void text_losses(struct buf *out, const struct summary_stream *stream)
{
	if (stream->gaps)
		buf_printf(out, "%s%" PRIu64 " in %" PRIu64 " gap%s",
			   stream->uncounted_gaps ? "more than " : "", stream->lost, stream->gaps,
			   stream->gaps == 1 ? "" : "s");
	else
		buf_add_str(out, "none");
	if (stream->damaged)
		buf_printf(out, ", and %" PRIu64 " damaged parts", stream->damaged);
}

static void text_totals(struct page *page)
{
	const struct summary *summary = page->summary;
	uint64_t span = summary->last_ts - summary->first_ts;
	struct buf *out = &page->out;

	if (summary->events)
		buf_printf(out, "Time:     %s to %s (%s)\n",
			   humanize_time(summary->first_ts, page->is_ns).text,
			   humanize_time(summary->last_ts, page->is_ns).text,
			   humanize_duration(span, page->is_ns).text);
	buf_printf(out, "Events:   %" PRIu64, summary->events);
	if (span && page->is_ns)
		buf_printf(out, " (%.0f a second)", (double)summary->events * 1e9 / (double)span);
	buf_add_str(out, "\nLost:     ");
	text_losses(out, &summary->total);
	if (summary->dropped_by_statistics)
		buf_printf(out, "; the kernel's statistics count %" PRIu64,
			   summary->dropped_by_statistics);
	buf_add_char(out, '\n');
	if (summary->probe_misses || summary->histogram_drops)
		buf_printf(out, "Missed:   %" PRIu64 " by probes, %" PRIu64 " by full histograms\n",
			   summary->probe_misses, summary->histogram_drops);
}

static void text_rest(struct page *page, size_t count)
{
	if (count > page->rows)
		buf_printf(&page->out, "%19s  and %zu more\n", "", count - page->rows);
}

static void text_tables(struct page *page)
{
	const struct summary *summary = page->summary;
	struct buf *out = &page->out;

	buf_printf(out, "\n%12s %6s  %s\n", "EVENTS", "%", "TYPE");
	for (size_t i = 0; i < page->rows && summary->types[i]; i++) {
		const struct summary_type *type = summary->types[i];

		buf_printf(out, "%12" PRIu64 " %6.1f  %s:%s\n", type->events,
			   percent(type->events, summary->events),
			   humanize_name(type_system(type)).text,
			   humanize_name(type_name(type)).text);
	}
	text_rest(page, summary->type_map.count);

	buf_printf(out, "\n%12s %6s  %-5s %-16s %s\n", "EVENTS", "%", "CPU", "BUFFER", "LOST");
	for (struct summary_stream **each = summary->streams; *each; each++) {
		const struct summary_stream *stream = *each;

		buf_printf(
			out, "%12" PRIu64 " %6.1f  %-5u %-16s ", stream->events,
			percent(stream->events, summary->events), stream->cpu,
			humanize_name(*stream->buffer->name ? stream->buffer->name : "(top)").text);
		text_losses(out, stream);
		buf_add_char(out, '\n');
	}

	buf_printf(out, "\n%12s %6s  %10s  %s\n", "EVENTS", "%", "ON CPU", "TASK");
	for (size_t i = 0; i < page->rows && summary->tasks[i]; i++) {
		const struct summary_task *task = summary->tasks[i];

		buf_printf(out, "%12" PRIu64 " %6.1f  %10s  %s\n", task->events,
			   percent(task->events, summary->events),
			   summary->has_run_times ?
				   humanize_duration(task->run_time, page->is_ns).text :
				   "-",
			   humanize_task(&task->id).text);
	}
	text_rest(page, summary->task_map.count);
}

static void as_text(struct page *page)
{
	const struct tcmd_reader *reader;

	for (size_t i = 0; (reader = tcmd_cursor_reader(page->cursor, i)); i++)
		text_machine(&page->out, reader);
	text_totals(page);
	if (page->summary->events)
		text_tables(page);
}

static void json_string(struct buf *out, const char *before, const char *text)
{
	buf_add_str(out, before);
	if (text)
		quote_json_str(out, text);
	else
		buf_add_str(out, "null");
}

static void json_machine(struct buf *out, const struct tcmd_reader *reader)
{
	json_string(out, "{\"file\":", tcmd_reader_path(reader));
	json_string(out, ",\"uname\":", tcmd_reader_uname(reader));
	json_string(out, ",\"recorder\":", tcmd_reader_recorder_version(reader));
	json_string(out, ",\"clock\":", tcmd_buffer_clock(tcmd_reader_buffer(reader, 0)));
	buf_printf(out, ",\"cpus\":%u,\"bits\":%u,\"big_endian\":%s}",
		   tcmd_reader_cpu_count(reader), 8 * tcmd_reader_long_bytes(reader),
		   tcmd_reader_is_big_endian(reader) ? "true" : "false");
}

static void json_losses(struct buf *out, const struct summary_stream *stream)
{
	buf_printf(out,
		   ",\"lost\":%" PRIu64 ",\"gaps\":%" PRIu64 ",\"uncounted_gaps\":%" PRIu64
		   ",\"damaged\":%" PRIu64,
		   stream->lost, stream->gaps, stream->uncounted_gaps, stream->damaged);
}

static void json_tables(struct page *page)
{
	const struct summary *summary = page->summary;
	struct buf *out = &page->out;

	buf_add_str(out, ",\"types\":[");
	for (size_t i = 0; i < page->rows && summary->types[i]; i++) {
		json_string(out,
			    i ? ",{\"system\":" : "{\"system\":", type_system(summary->types[i]));
		json_string(out, ",\"event\":", type_name(summary->types[i]));
		buf_printf(out, ",\"events\":%" PRIu64 "}", summary->types[i]->events);
	}
	buf_add_str(out, "],\"cpus\":[");
	for (size_t i = 0; summary->streams[i]; i++) {
		const struct summary_stream *stream = summary->streams[i];

		json_string(out, i ? ",{\"buffer\":" : "{\"buffer\":", stream->buffer->name);
		buf_printf(out, ",\"cpu\":%u,\"events\":%" PRIu64, stream->cpu, stream->events);
		json_losses(out, stream);
		buf_add_char(out, '}');
	}
	buf_add_str(out, "],\"tasks\":[");
	for (size_t i = 0; i < page->rows && summary->tasks[i]; i++) {
		const struct summary_task *task = summary->tasks[i];

		buf_add_str(out, i ? ",{" : "{");
		humanize_add_json_task(out, &task->id);
		buf_printf(out, ",\"events\":%" PRIu64 ",\"run_time\":", task->events);
		if (summary->has_run_times)
			buf_printf(out, "%" PRIu64 "}", task->run_time);
		else
			buf_add_str(out, "null}");
	}
	buf_add_char(out, ']');
}

static void as_json(struct page *page)
{
	const struct summary *summary = page->summary;
	const struct tcmd_reader *reader;
	struct buf *out = &page->out;

	buf_printf(out, "{\"v\":1,\"unit\":\"%s\",\"machines\":[", page->is_ns ? "ns" : "ticks");
	for (size_t i = 0; (reader = tcmd_cursor_reader(page->cursor, i)); i++) {
		buf_add_str(out, i ? "," : "");
		json_machine(out, reader);
	}
	buf_printf(out,
		   "],\"first_ts\":%" PRIu64 ",\"last_ts\":%" PRIu64 ",\"duration\":%" PRIu64
		   ",\"events\":%" PRIu64 ",\"lost_by_statistics\":%" PRIu64,
		   summary->first_ts, summary->last_ts, summary->last_ts - summary->first_ts,
		   summary->events, summary->dropped_by_statistics);
	buf_printf(out, ",\"probe_misses\":%" PRIu64 ",\"histogram_drops\":%" PRIu64,
		   summary->probe_misses, summary->histogram_drops);
	json_losses(out, &summary->total);
	json_tables(page);
	buf_add_str(out, "}\n");
}

struct tcmd_error *tcmd_summary(struct tcmd_cursor *cursor, const struct tcmd_summary_opts *given,
				int fd)
{
	__attribute__((cleanup(summary_deinit))) struct summary summary = {};
	struct tcmd_summary_opts opts;

	TRY(OPTS_LOAD(&opts, given));
	TRY(summary_gather(&summary, cursor));

	struct page page = { .summary = &summary,
			     .cursor = cursor,
			     .rows = opts.top ?: (opts.json ? SIZE_MAX : DEFAULT_TEXT_ROWS),
			     .is_ns = humanize_clock_is_ns(cursor) };

	(opts.json ? as_json : as_text)(&page);

	struct tcmd_error *err = humanize_flush(&page.out, fd);

	buf_deinit(&page.out);
	return err ?: tcmd_cursor_error(cursor);
}

// SPDX-License-Identifier: MIT
/* Latencies, as text or JSON. */
#include "analyze/latency/latency.h"

#include "base/opts.h"
#include "output/analysis/humanize.h"

#define BAR_WIDTH 40

struct page {
	struct buf out;
	size_t rows;
	bool is_ns;
};

static const struct {
	const char *title, *source, *events;
} kinds[LATENCY_KINDS] = {
	{ "Wake-up latency, from the wake-up to running", NULL, "-e sched" },
	{ "System call latency, from entry to exit", "CALL", "-e syscalls" },
	{ "Interrupt latency, the time in the handler", "INTERRUPT", "-e irq" },
	{ "Soft interrupt latency, the time in the handler", "VECTOR", "-e irq" },
	{ "Block latency, from issue to completion", "DEVICE", "-e block" },
};

static const struct {
	const char *name;
	unsigned int per_mille;
} percentiles[] = { { "p50", 500 }, { "p90", 900 }, { "p99", 990 } };

static const char *const context_names[] = { "thread", "softirq", "hardirq", "nmi" };

static uint64_t bucket_floor(unsigned int bucket)
{
	return bucket ? 1ULL << (bucket - 1) : 0;
}

static void add_shell_word(struct buf *out, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,";

	if (!word[strspn(word, plain)])
		return buf_add_str(out, word);
	buf_add_char(out, '\'');
	for (; *word; word++)
		*word == '\'' ? buf_add_str(out, "'\\''") : buf_add_char(out, *word);
	buf_add_char(out, '\'');
}

/* Times name the same moment only under the same corrections. */
static void add_time_options(struct buf *out, const struct tcmd_reader_opts *opts)
{
	if (opts->ts_offset)
		buf_printf(out, " --ts-offset %" PRId64, opts->ts_offset);
	if (opts->ts_hz)
		buf_printf(out, " --ts2secs %" PRIu64, opts->ts_hz);
	buf_add_str(out, opts->no_date ? " --nodate" : "");
	buf_add_str(out, opts->raw_ts ? " --raw-ts" : "");
}

/* The command that shows the wait, on every CPU that had a part in it. */
static void add_report_command(struct buf *out, const struct latency_wakeup *wakeup, bool is_ns)
{
	buf_add_str(out, "trace-cmd report -i ");
	add_shell_word(out, tcmd_reader_path(wakeup->reader));
	add_time_options(out, &wakeup->reader->opts);
	buf_printf(out, " --cpu %u", wakeup->queued_cpu);
	if (wakeup->ran_cpu != wakeup->queued_cpu)
		buf_printf(out, ",%u", wakeup->ran_cpu);
	if (wakeup->waker_cpu != wakeup->queued_cpu && wakeup->waker_cpu != wakeup->ran_cpu)
		buf_printf(out, ",%u", wakeup->waker_cpu);
	buf_printf(out, " --from %s --to %s", humanize_time(wakeup->waking_ts, is_ns).text,
		   humanize_time(wakeup->end_ts, is_ns).text);
}

static void text_row(struct page *page, struct distribution *spans, const char *name)
{
	buf_printf(&page->out, "%10" PRIu64, spans->count);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		buf_printf(
			&page->out, " %9s",
			humanize_duration(distribution_percentile(spans, percentiles[i].per_mille),
					  page->is_ns)
				.text);
	buf_printf(&page->out, " %9s %9s  %s\n", humanize_duration(spans->max, page->is_ns).text,
		   humanize_duration(spans->total, page->is_ns).text, name);
}

static void text_heading(struct page *page, const char *name)
{
	buf_printf(&page->out, "\n%10s %9s %9s %9s %9s %9s  %s\n", "COUNT", "P50", "P90", "P99",
		   "MAX", "TOTAL", name);
}

static void text_rows(struct page *page, struct latency_row **rows, size_t count)
{
	for (size_t i = 0; i < MIN(count, page->rows); i++)
		text_row(page, &rows[i]->spans,
			 (rows[i]->source[0] ? humanize_name(rows[i]->source) :
					       humanize_task(&rows[i]->task))
				 .text);
	if (count > page->rows)
		buf_printf(&page->out, "%60s  and %zu more\n", "", count - page->rows);
}

static void text_histogram(struct page *page, const struct latency_table *table)
{
	unsigned int low = LATENCY_BUCKETS, high = 0;
	uint64_t tallest = 1;

	for (unsigned int i = 0; i < LATENCY_BUCKETS; i++) {
		low = table->buckets[i] ? MIN(low, i) : low;
		high = table->buckets[i] ? i : high;
		tallest = MAX(tallest, table->buckets[i]);
	}
	buf_printf(&page->out, "\n%10s %9s\n", "COUNT", "FROM");
	for (unsigned int i = low; i <= high; i++) {
		buf_printf(&page->out, "%10" PRIu64 " %9s |", table->buckets[i],
			   humanize_duration(bucket_floor(i), page->is_ns).text);
		buf_fill(&page->out, '@', (size_t)howmany(table->buckets[i] * BAR_WIDTH, tallest));
		buf_add_char(&page->out, '\n');
	}
}

static void text_wakeup(struct page *page, const struct latency_wakeup *wakeup, size_t rank)
{
	uint64_t delay = wakeup->end_ts - wakeup->start_ts;
	struct buf *out = &page->out;

	buf_printf(out, "\n  %zu. %s (prio %d) waited %s for CPU %u", rank,
		   humanize_task(&wakeup->task).text, wakeup->prio,
		   humanize_duration(delay, page->is_ns).text, wakeup->queued_cpu);
	if (wakeup->ran_cpu != wakeup->queued_cpu)
		buf_printf(out, ", then ran on CPU %u", wakeup->ran_cpu);
	buf_add_str(out, "\n     woken by ");
	if (wakeup->waker_context != CONTEXT_THREAD)
		buf_printf(out, "a %s that interrupted ", context_names[wakeup->waker_context]);
	buf_printf(out, "%s on CPU %u at %s\n", humanize_task(&wakeup->waker).text,
		   wakeup->waker_cpu, humanize_time(wakeup->waking_ts, page->is_ns).text);

	for (unsigned int i = 0; i < wakeup->culprit_count; i++) {
		const struct latency_culprit *culprit = &wakeup->culprits[i];

		buf_printf(out, "     meanwhile %s (prio %d%s) ran for %s\n",
			   humanize_task(&culprit->task).text, culprit->prio,
			   culprit->prio < 100 ? ", real-time" : "",
			   humanize_duration(culprit->time, page->is_ns).text);
	}
	if (wakeup->interrupt_time)
		buf_printf(out, "     of that, interrupts took %s\n",
			   humanize_duration(wakeup->interrupt_time, page->is_ns).text);
	buf_add_str(out, "     ");
	add_report_command(out, wakeup, page->is_ns);
	buf_add_char(out, '\n');
}

static void text_table(struct page *page, struct latency *latency, enum latency_kind kind)
{
	struct latency_table *table = &latency->tables[kind];

	buf_printf(&page->out, "%s%s%s: ", page->out.len ? "\n" : "", kinds[kind].title,
		   page->is_ns ? "" : ", in clock ticks");
	if (table->spans.count || table->left_out)
		buf_printf(&page->out, "%" PRIu64 " spans", table->spans.count);
	else if (table->has_others)
		buf_printf(&page->out, "none of %s", latency->opts.tasks);
	else
		buf_printf(&page->out, "none (record with %s)", kinds[kind].events);
	if (table->left_out)
		buf_printf(&page->out, "; %" PRIu64 " left out for crossing lost events",
			   table->left_out);
	buf_add_char(&page->out, '\n');
	if (!table->spans.count)
		return;

	text_heading(page, "TASK");
	text_row(page, &table->spans, "(all)");
	text_rows(page, table->tasks, table->task_map.count);
	if (kinds[kind].source) {
		text_heading(page, kinds[kind].source);
		text_rows(page, table->sources, table->source_map.count);
	}
	text_histogram(page, table);
	if (kind != LATENCY_WAKEUP)
		return;
	buf_add_str(&page->out, "\nWorst wake-ups\n");
	for (size_t i = 0; i < latency->worst.count; i++)
		text_wakeup(page, &latency->worst.items[i], i + 1);
}

static void json_spans(struct buf *out, struct distribution *spans)
{
	buf_printf(out,
		   "\"count\":%" PRIu64 ",\"total\":%" PRIu64 ",\"min\":%" PRIu64
		   ",\"max\":%" PRIu64,
		   spans->count, spans->total, spans->min, spans->max);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		buf_printf(out, ",\"%s\":%" PRIu64, percentiles[i].name,
			   distribution_percentile(spans, percentiles[i].per_mille));
}

static void json_rows(struct page *page, const char *name, struct latency_row **rows)
{
	struct buf *out = &page->out;

	buf_printf(out, ",\"%s\":[", name);
	for (size_t i = 0; i < page->rows && rows[i]; i++) {
		buf_add_str(out, i ? ",{" : "{");
		if (rows[i]->source[0]) {
			buf_add_str(out, "\"name\":");
			quote_json_str(out, rows[i]->source);
		} else {
			humanize_add_json_task(out, &rows[i]->task);
		}
		buf_add_char(out, ',');
		json_spans(out, &rows[i]->spans);
		buf_add_char(out, '}');
	}
	buf_add_char(out, ']');
}

static void json_wakeup(struct page *page, const struct latency_wakeup *wakeup)
{
	cleanup_buf struct buf command = {};
	struct buf *out = &page->out;

	humanize_add_json_task(out, &wakeup->task);
	buf_printf(out,
		   ",\"prio\":%d,\"latency\":%" PRIu64 ",\"woken_ts\":%" PRIu64
		   ",\"ran_ts\":%" PRIu64 ",\"cpu\":%u,\"ran_cpu\":%u,\"interrupt_time\":%" PRIu64
		   ",\"waker\":{",
		   wakeup->prio, wakeup->end_ts - wakeup->start_ts, wakeup->start_ts,
		   wakeup->end_ts, wakeup->queued_cpu, wakeup->ran_cpu, wakeup->interrupt_time);
	humanize_add_json_task(out, &wakeup->waker);
	buf_printf(out, ",\"cpu\":%u,\"context\":\"%s\"},\"meanwhile\":[", wakeup->waker_cpu,
		   context_names[wakeup->waker_context]);
	for (unsigned int i = 0; i < wakeup->culprit_count; i++) {
		buf_add_str(out, i ? ",{" : "{");
		humanize_add_json_task(out, &wakeup->culprits[i].task);
		buf_printf(out, ",\"prio\":%d,\"time\":%" PRIu64 "}", wakeup->culprits[i].prio,
			   wakeup->culprits[i].time);
	}
	buf_add_str(out, "],\"report\":");
	add_report_command(&command, wakeup, page->is_ns);
	quote_json_str(out, buf_str(&command));
}

static void json_table(struct page *page, struct latency *latency, enum latency_kind kind)
{
	struct latency_table *table = &latency->tables[kind];
	struct buf *out = &page->out;
	const char *comma = "";

	buf_printf(out, ",\"%s\":{", latency_kind_names[kind]);
	json_spans(out, &table->spans);
	buf_printf(out, ",\"left_out\":%" PRIu64 ",\"histogram\":[", table->left_out);
	for (unsigned int i = 0; i < LATENCY_BUCKETS; i++) {
		if (!table->buckets[i])
			continue;
		buf_printf(out, "%s{\"from\":%" PRIu64 ",\"count\":%" PRIu64 "}", comma,
			   bucket_floor(i), table->buckets[i]);
		comma = ",";
	}
	buf_add_char(out, ']');
	json_rows(page, "tasks", table->tasks);
	if (kind == LATENCY_WAKEUP) {
		buf_add_str(out, ",\"worst\":[");
		for (size_t i = 0; i < latency->worst.count; i++) {
			buf_add_str(out, i ? ",{" : "{");
			json_wakeup(page, &latency->worst.items[i]);
			buf_add_char(out, '}');
		}
		buf_add_char(out, ']');
	} else {
		json_rows(page, "sources", table->sources);
	}
	buf_add_char(out, '}');
}

struct tcmd_error *tcmd_latency(struct tcmd_cursor *cursor, const struct tcmd_latency_opts *given,
				int fd)
{
	__attribute__((cleanup(latency_deinit))) struct latency latency = {};
	struct tcmd_latency_opts opts;

	TRY(OPTS_LOAD(&opts, given));
	TRY(latency_gather(&latency, cursor, &opts));

	struct page page = { .rows = opts.top ?: (opts.json ? SIZE_MAX : DEFAULT_TEXT_ROWS),
			     .is_ns = humanize_clock_is_ns(cursor) };

	if (opts.json)
		buf_printf(&page.out, "{\"v\":1,\"unit\":\"%s\"", page.is_ns ? "ns" : "ticks");
	for (int kind = 0; kind < LATENCY_KINDS; kind++) {
		if (latency.tables[kind].is_wanted)
			(opts.json ? json_table : text_table)(&page, &latency, kind);
	}
	buf_add_str(&page.out, opts.json ? "}\n" : "");

	struct tcmd_error *err = humanize_flush(&page.out, fd);

	buf_deinit(&page.out);
	return err ?: tcmd_cursor_error(cursor);
}

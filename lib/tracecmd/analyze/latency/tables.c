// SPDX-License-Identifier: MIT
#include "analyze/latency/tables.h"

#include "analyze/humanize.h"

#define BAR_WIDTH 40

const struct latency_kind latency_kinds[] = {
	{ "wakeup", SPAN_KINDS, "Wake-up latency, from the wake-up to running", "-e sched" },
	{ "syscall", SPAN_SYSCALL, "System call latency, from entry to exit", "-e syscalls" },
	{ "irq", SPAN_IRQ, "Interrupt latency, the time in the handler", "-e irq" },
	{ "softirq", SPAN_SOFTIRQ, "Soft interrupt latency, the time in the handler", "-e irq" },
	{ "block", SPAN_BLOCK, "Block latency, from issue to completion", "-e block" },
};

static struct human_text duration(const struct tcmd_rows *rows, union tcmd_cell cell)
{
	return humanize_duration(cell.number, rows->result->is_ns);
}

static void add_total(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index), *figures = row + TOTAL_FIGURES;
	const struct latency_kind *kind = &latency_kinds[row[TOTAL_INDEX].number];
	uint64_t count = figures[DISTRIBUTION_COUNT].number, left_out = row[TOTAL_LEFT_OUT].number;

	buf_printf(out, "%s%s%s: ", index ? "\n" : "", kind->title,
		   rows->result->is_ns ? "" : ", in clock ticks");
	if (count || left_out)
		buf_printf(out, "%" PRIu64 " span%s", count, count == 1 ? "" : "s");
	else if (row[TOTAL_UNMATCHED].text)
		buf_printf(out, "none of %s", humanize_name(row[TOTAL_UNMATCHED].text).text);
	else
		buf_printf(out, "none (record with %s)", kind->events);
	if (left_out)
		buf_printf(out, "; %" PRIu64 " left out for crossing lost events", left_out);
	buf_add_char(out, '\n');
	if (count)
		buf_printf(out, "  p50 %s, p90 %s, p99 %s, max %s, total %s\n",
			   duration(rows, figures[DISTRIBUTION_P50]).text,
			   duration(rows, figures[DISTRIBUTION_P90]).text,
			   duration(rows, figures[DISTRIBUTION_P99]).text,
			   duration(rows, figures[DISTRIBUTION_MAX]).text,
			   duration(rows, figures[DISTRIBUTION_TOTAL]).text);
}

const struct table_def latency_totals = {
	"kinds",
	(const struct column[]){ { "kind", TCMD_COLUMN_TEXT, .flags = COLUMN_KEY },
				 DISTRIBUTION_COLUMNS,
				 { "left_out", TCMD_COLUMN_UNSIGNED },
				 { "index", TCMD_COLUMN_UNSIGNED, .flags = COLUMN_TEXT_ONLY },
				 { "unmatched", TCMD_COLUMN_TEXT, .flags = COLUMN_TEXT_ONLY },
				 {} },
	.shape = JSON_BY_KEY,
	.add_lines = add_total,
};

static bool is_wakeup(const union tcmd_cell *total)
{
	return total[TOTAL_INDEX].number == LATENCY_WAKEUP;
}

static bool is_span(const union tcmd_cell *total)
{
	return !is_wakeup(total);
}

const struct table_def latency_tasks = {
	"tasks",
	(const struct column[]){ TASK_COLUMNS, DISTRIBUTION_COLUMNS, {} },
	.parent = &latency_totals,
	.is_main = true,
	.is_ranked = true,
};

const struct table_def latency_sources = {
	"sources",
	(const struct column[]){ { "name", TCMD_COLUMN_TEXT, "NAME" }, DISTRIBUTION_COLUMNS, {} },
	.parent = &latency_totals,
	.is_ranked = true,
	.belongs_to = is_span,
};

static void add_bar(struct buf *out, const struct tcmd_rows *rows, uint64_t from, uint64_t count,
		    double height)
{
	buf_printf(out, "%10" PRIu64 " %9s |", count,
		   humanize_duration(from, rows->result->is_ns).text);
	buf_fill(out, '@', (size_t)ceil(height * BAR_WIDTH));
	buf_add_char(out, '\n');
}

/* The powers of two that do not occur have no rows, but keep their place in the picture. */
static void add_bucket(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index);
	uint64_t from = row[HISTOGRAM_FROM].number;

	if (index && table_parent_row(rows, index - 1) == table_parent_row(rows, index)) {
		for (uint64_t at = 2 * table_row(rows, index - 1)[HISTOGRAM_FROM].number ?: 1;
		     at < from; at *= 2)
			add_bar(out, rows, at, 0, 0);
	}
	add_bar(out, rows, from, row[HISTOGRAM_COUNT].number, row[HISTOGRAM_HEIGHT].real);
}

const struct table_def latency_histogram = {
	"histogram",
	(const struct column[]){ { "from", TCMD_COLUMN_DURATION },
				 { "count", TCMD_COLUMN_UNSIGNED },
				 { "height", TCMD_COLUMN_REAL, .flags = COLUMN_TEXT_ONLY },
				 {} },
	.parent = &latency_totals,
	.add_lines = add_bucket,
	.title = "     COUNT      FROM",
};

static void add_wait(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index), *task = row + WORST_TASK;

	buf_printf(out, "\n  %" PRIu64 ". %s (prio %" PRId64 ") waited %s for CPU %" PRIu64,
		   row[WORST_RANK].number,
		   humanize_task(task[TASK_COMM].text, task[TASK_PID].integer).text,
		   row[WORST_PRIO].integer, duration(rows, row[WORST_LATENCY]).text,
		   row[WORST_CPU].number);
	if (rows->result->has_machines)
		buf_printf(out, " of %s", humanize_name(task[TASK_MACHINE].text).text);
	if (row[WORST_RAN_CPU].number != row[WORST_CPU].number)
		buf_printf(out, ", then ran on CPU %" PRIu64, row[WORST_RAN_CPU].number);
	buf_add_str(out, "\n     woken by ");
	if (!str_equal(row[WORST_WAKER_CONTEXT].text, context_level_names[CONTEXT_THREAD]))
		buf_printf(out, "a %s that interrupted ", row[WORST_WAKER_CONTEXT].text);
	buf_printf(out, "%s on CPU %" PRIu64 " at %s\n",
		   humanize_task(row[WORST_WAKER_COMM].text, row[WORST_WAKER_PID].integer).text,
		   row[WORST_WAKER_CPU].number,
		   humanize_time(row[WORST_WOKEN_TS].number, rows->result->is_ns).text);
}

static void close_wait(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index);
	uint64_t time = row[WORST_INTERRUPT_TIME].number;

	if (time && time != UNKNOWN_NUMBER)
		buf_printf(out, "     of that, interrupts took %s\n",
			   duration(rows, row[WORST_INTERRUPT_TIME]).text);
	buf_printf(out, "     %s\n", row[WORST_REPORT].text);
}

const struct table_def latency_worst = {
	"worst",
	(const struct column[]){ { "rank", TCMD_COLUMN_UNSIGNED, .flags = COLUMN_KEY },
				 TASK_COLUMNS,
				 { "prio", TCMD_COLUMN_INTEGER },
				 { "latency", TCMD_COLUMN_DURATION },
				 { "woken_ts", TCMD_COLUMN_TIME },
				 { "ran_ts", TCMD_COLUMN_TIME },
				 { "cpu", TCMD_COLUMN_UNSIGNED },
				 { "ran_cpu", TCMD_COLUMN_UNSIGNED },
				 { "interrupt_time", TCMD_COLUMN_DURATION },
				 { "waker_pid", TCMD_COLUMN_INTEGER, .object = "waker" },
				 { "waker_comm", TCMD_COLUMN_TEXT, .object = "waker" },
				 { "waker_cpu", TCMD_COLUMN_UNSIGNED, .object = "waker" },
				 { "waker_context", TCMD_COLUMN_TEXT, .object = "waker" },
				 { "report", TCMD_COLUMN_TEXT },
				 {} },
	.parent = &latency_totals,
	.belongs_to = is_wakeup,
	.add_lines = add_wait,
	.add_closing = close_wait,
	.title = "Worst wake-ups",
};

static void add_culprit(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index);
	int64_t prio = row[MEANWHILE_PRIO].integer;

	buf_printf(out, "     meanwhile %s",
		   humanize_task(row[MEANWHILE_COMM].text, row[MEANWHILE_PID].integer).text);
	if (prio != UNKNOWN_INTEGER)
		buf_printf(out, " (prio %" PRId64 "%s)", prio,
			   prio_is_realtime(prio) ? ", real-time" : "");
	buf_printf(out, " ran for %s\n", duration(rows, row[MEANWHILE_TIME]).text);
}

const struct table_def latency_meanwhile = {
	"meanwhile",
	(const struct column[]){ { "pid", TCMD_COLUMN_INTEGER },
				 { "comm", TCMD_COLUMN_TEXT, .flags = COLUMN_TASK },
				 { "prio", TCMD_COLUMN_INTEGER },
				 { "time", TCMD_COLUMN_DURATION },
				 {} },
	.parent = &latency_worst,
	.add_lines = add_culprit,
};

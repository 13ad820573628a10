// SPDX-License-Identifier: MIT
#include "analyze/latency/incident_tables.h"

#include "analyze/humanize.h"
#include "analyze/latency/tables.h"

#define RANKED_COLUMNS { "rank", TCMD_COLUMN_UNSIGNED, .flags = COLUMN_KEY }, TASK_COLUMNS

static struct human_text duration(const struct tcmd_rows *rows, union tcmd_cell cell)
{
	return humanize_duration(cell.number, rows->result->is_ns);
}

static void add_prio(struct buf *out, int64_t prio, bool names_class)
{
	if (prio != UNKNOWN_INTEGER)
		buf_printf(out, " (prio %" PRId64 "%s)", prio,
			   names_class && prio_is_realtime(prio) ? ", real-time" : "");
}

static void add_rank(struct buf *out, const union tcmd_cell *row)
{
	const union tcmd_cell *task = row + RANKED_TASK;

	buf_printf(out, "\n  %" PRIu64 ". %s", row[RANKED_RANK].number,
		   humanize_task(task[TASK_COMM].text, task[TASK_PID].integer).text);
}

static void add_machine(struct buf *out, const struct tcmd_rows *rows, const union tcmd_cell *row,
			const char *preposition)
{
	if (rows->result->has_machines)
		buf_printf(out, " %s %s", preposition,
			   humanize_name(row[RANKED_TASK + TASK_MACHINE].text).text);
}

static bool is_wakeup(const union tcmd_cell *total)
{
	return total[TOTAL_INDEX].number == LATENCY_WAKEUP;
}

static bool is_timer(const union tcmd_cell *total)
{
	return total[TOTAL_INDEX].number == LATENCY_TIMER;
}

static bool is_span(const union tcmd_cell *total)
{
	return latency_kinds[total[TOTAL_INDEX].number].spans;
}

const struct table_def latency_findings = {
	"findings",
	(const struct column[]){ { "kind", TCMD_COLUMN_TEXT, "KIND" },
				 TASK_COLUMNS,
				 { "prio", TCMD_COLUMN_INTEGER },
				 { "name", TCMD_COLUMN_TEXT },
				 { "latency", TCMD_COLUMN_DURATION, "WORST" },
				 { "ts", TCMD_COLUMN_TIME },
				 { "end_ts", TCMD_COLUMN_TIME },
				 { "cpu", TCMD_COLUMN_UNSIGNED },
				 { "cause", TCMD_COLUMN_TEXT, "WHERE THE TIME WENT" },
				 { "report", TCMD_COLUMN_TEXT },
				 {} },
};

static void add_moment(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	buf_printf(out, "  %s\n", table_row(rows, index)->text);
}

const struct table_def latency_moment = {
	"moment",
	(const struct column[]){ { "report", TCMD_COLUMN_TEXT }, {} },
	.shape = JSON_MEMBERS,
	.add_lines = add_moment,
	.title = "To see the worst moment:",
};

static void add_wait(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index);

	add_rank(out, row);
	add_prio(out, row[WORST_PRIO].integer, false);
	buf_printf(out, " waited %s for CPU %" PRIu64, duration(rows, row[WORST_LATENCY]).text,
		   row[WORST_CPU].number);
	add_machine(out, rows, row, "of");
	if (row[WORST_RAN_CPU].number != row[WORST_CPU].number)
		buf_printf(out, ", then ran on CPU %" PRIu64, row[WORST_RAN_CPU].number);
	buf_add_str(out, "\n     woken by ");
	if (!str_equal(row[WORST_WAKER_CONTEXT].text, context_level_names[CONTEXT_THREAD]))
		buf_printf(out, "a %s that interrupted ", row[WORST_WAKER_CONTEXT].text);
	buf_printf(out, "%s on CPU %" PRIu64 " at %s\n",
		   humanize_task(row[WORST_WAKER_COMM].text, row[WORST_WAKER_PID].integer).text,
		   row[WORST_WAKER_CPU].number,
		   humanize_moment(row[WORST_WOKEN_TS].number, rows->result).text);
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
	(const struct column[]){ RANKED_COLUMNS,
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

static void add_meanwhile(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index);

	buf_printf(out, "     meanwhile %s",
		   humanize_task(row[MEANWHILE_COMM].text, row[MEANWHILE_PID].integer).text);
	add_prio(out, row[MEANWHILE_PRIO].integer, true);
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
	.add_lines = add_meanwhile,
};

static void add_timer(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index);

	add_rank(out, row);
	add_prio(out, row[LATEST_PRIO].integer, false);
	add_machine(out, rows, row, "on");
	buf_printf(out,
		   row[LATEST_HAS_TIMER].number ? " ran %s after its timer was due at %s\n" :
						  " was kept from running for %s from %s\n",
		   duration(rows, row[LATEST_LATENCY]).text,
		   humanize_moment(row[LATEST_DUE_TS].number, rows->result).text);
}

static void close_timer(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	buf_printf(out, "     %s\n", table_row(rows, index)[LATEST_REPORT].text);
}

const struct table_def latency_latest = {
	"latest",
	(const struct column[]){ RANKED_COLUMNS,
				 { "prio", TCMD_COLUMN_INTEGER },
				 { "name", TCMD_COLUMN_TEXT },
				 { "latency", TCMD_COLUMN_DURATION },
				 { "due_ts", TCMD_COLUMN_TIME },
				 { "ran_ts", TCMD_COLUMN_TIME },
				 { "report", TCMD_COLUMN_TEXT },
				 { "has_timer", TCMD_COLUMN_BOOL, .flags = COLUMN_TEXT_ONLY },
				 {} },
	.parent = &latency_totals,
	.belongs_to = is_timer,
	.add_lines = add_timer,
	.add_closing = close_timer,
	.title = "Worst timers; a real-time task's ranks as ten times its length",
};

static void add_part(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index);

	if (row[PART_TIME].number == UNKNOWN_NUMBER)
		return;
	buf_printf(out, "     %s %s on CPU %" PRIu64 "%s\n", row[PART_TITLE].text,
		   duration(rows, row[PART_TIME]).text, row[PART_CPU].number,
		   row[PART_IS_BLANK].number ?
			   " (record with -e sched or -e osnoise to see what ran)" :
			   "");
}

const struct table_def latency_parts = {
	"parts",
	(const struct column[]){ { "part", TCMD_COLUMN_TEXT, .flags = COLUMN_KEY },
				 { "time", TCMD_COLUMN_DURATION },
				 { "cpu", TCMD_COLUMN_UNSIGNED },
				 { "title", TCMD_COLUMN_TEXT, .flags = COLUMN_TEXT_ONLY },
				 { "is_blank", TCMD_COLUMN_BOOL, .flags = COLUMN_TEXT_ONLY },
				 {} },
	.parent = &latency_latest,
	.add_lines = add_part,
};

static void add_culprit(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index);
	const char *name = row[CULPRIT_NAME].text;
	bool has_time = row[CULPRIT_TIME].number != UNKNOWN_NUMBER;

	buf_printf(out, "     %9s  ", has_time ? duration(rows, row[CULPRIT_TIME]).text : "-");
	if (row[CULPRIT_PID].integer == UNKNOWN_INTEGER)
		buf_printf(out, "%s %s", row[CULPRIT_TYPE].text, humanize_name(name).text);
	else
		buf_add_str(out, humanize_task(name, row[CULPRIT_PID].integer).text);
	add_prio(out, row[CULPRIT_PRIO].integer, true);
	if (row[CULPRIT_CALL].text)
		buf_printf(out, " in %s", humanize_name(row[CULPRIT_CALL].text).text);
	buf_add_str(out, has_time ? "\n" : ", which the timer interrupted\n");
}

const struct table_def latency_culprits = {
	"culprits",
	(const struct column[]){ { "type", TCMD_COLUMN_TEXT },
				 { "pid", TCMD_COLUMN_INTEGER },
				 { "name", TCMD_COLUMN_TEXT },
				 { "prio", TCMD_COLUMN_INTEGER },
				 { "syscall", TCMD_COLUMN_TEXT },
				 { "time", TCMD_COLUMN_DURATION },
				 {} },
	.parent = &latency_parts,
	.add_lines = add_culprit,
};

static void add_span(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index);
	uint64_t off_cpu_time = row[LONGEST_OFF_CPU_TIME].number;

	add_rank(out, row);
	add_machine(out, rows, row, "on");
	buf_printf(out, ": %s took %s", humanize_name(row[LONGEST_NAME].text).text,
		   duration(rows, row[LONGEST_LATENCY]).text);
	if (off_cpu_time && off_cpu_time != UNKNOWN_NUMBER)
		buf_printf(out, "; off the CPU for %s",
			   duration(rows, row[LONGEST_OFF_CPU_TIME]).text);
	buf_printf(out, "\n     %s\n", row[LONGEST_REPORT].text);
}

const struct table_def latency_longest = {
	"longest",
	(const struct column[]){ RANKED_COLUMNS,
				 { "name", TCMD_COLUMN_TEXT },
				 { "latency", TCMD_COLUMN_DURATION },
				 { "ts", TCMD_COLUMN_TIME },
				 { "end_ts", TCMD_COLUMN_TIME },
				 { "cpu", TCMD_COLUMN_UNSIGNED },
				 { "off_cpu_time", TCMD_COLUMN_DURATION },
				 { "report", TCMD_COLUMN_TEXT },
				 {} },
	.parent = &latency_totals,
	.belongs_to = is_span,
	.add_lines = add_span,
	.title = "Longest",
};

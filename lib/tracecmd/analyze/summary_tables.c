// SPDX-License-Identifier: MIT
#include "analyze/summary_tables.h"

#include "analyze/humanize.h"
#include "analyze/task_times.h"

/* clang-format off */
#define LOSS_COLUMNS                                             \
	{ "lost", TCMD_COLUMN_UNSIGNED, "LOST" },                \
	{ "gaps", TCMD_COLUMN_UNSIGNED, "GAPS" },                \
	{ "uncounted_gaps", TCMD_COLUMN_UNSIGNED, "UNCOUNTED", COLUMN_IF_ANY }, \
	{ "damaged", TCMD_COLUMN_UNSIGNED, "DAMAGED", COLUMN_IF_ANY }
#define EVENT_COLUMNS                                 \
	{ "events", TCMD_COLUMN_UNSIGNED, "EVENTS" }, \
	{ "share", TCMD_COLUMN_REAL, "%", COLUMN_TEXT_ONLY | COLUMN_PERCENT }
/* clang-format on */

static void add_labelled(struct buf *out, const char *label, const char *value)
{
	if (!value || !*value)
		return;
	buf_printf(out, "%-10s", label);
	quote_printable(out, value, strlen(value));
	buf_add_char(out, '\n');
}

static bool is_same_text(const char *a, const char *b)
{
	return a && b && str_equal(a, b);
}

static void add_machine(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index);

	add_labelled(out, "File:", row[MACHINE_FILE].text);
	/* The pieces of one recording are described once, after the last. */
	if (index + 1 < rows->count &&
	    is_same_text(row[MACHINE_NAME].text, table_row(rows, index + 1)[MACHINE_NAME].text))
		return;
	add_labelled(out, "Name:", rows->result->has_machines ? row[MACHINE_NAME].text : NULL);
	add_labelled(out, "Kernel:", row[MACHINE_UNAME].text);
	buf_printf(out, "Machine:  %" PRIu64 " CPUs, %" PRIu64 "-bit, %s-endian\n",
		   row[MACHINE_CPUS].number, row[MACHINE_BITS].number,
		   row[MACHINE_BIG_ENDIAN].number ? "big" : "little");
	add_labelled(out, "Recorder:", row[MACHINE_RECORDER].text);
	add_labelled(out, "Clock:", row[MACHINE_CLOCK].text);
	if (row[MACHINE_HOLDS_TEXT].number)
		add_labelled(out, "Holds:", "a latency tracer's text, which report shows");
}

const struct table_def summary_machines = {
	"machines",
	(const struct column[]){ MACHINE_COLUMN,
				 { "file", TCMD_COLUMN_TEXT },
				 { "uname", TCMD_COLUMN_TEXT },
				 { "recorder", TCMD_COLUMN_TEXT },
				 { "clock", TCMD_COLUMN_TEXT },
				 { "cpus", TCMD_COLUMN_UNSIGNED },
				 { "bits", TCMD_COLUMN_UNSIGNED },
				 { "big_endian", TCMD_COLUMN_BOOL },
				 { "holds_text", TCMD_COLUMN_BOOL, .flags = COLUMN_TEXT_ONLY },
				 {} },
	.add_lines = add_machine,
};

static void add_losses(struct buf *out, const union tcmd_cell *losses)
{
	uint64_t gaps = losses[LOSSES_GAPS].number;

	if (gaps)
		buf_printf(out, "%s%" PRIu64 " in %" PRIu64 " gap%s",
			   losses[LOSSES_UNCOUNTED_GAPS].number ? "more than " : "",
			   losses[LOSSES_LOST].number, gaps, gaps == 1 ? "" : "s");
	else
		buf_add_str(out, "none");
	if (losses[LOSSES_DAMAGED].number)
		buf_printf(out, ", and %" PRIu64 " damaged parts", losses[LOSSES_DAMAGED].number);
}

static void add_totals(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index);
	uint64_t events = row[TOTAL_EVENTS].number, duration = row[TOTAL_DURATION].number;
	bool is_ns = rows->result->is_ns;

	if (events)
		buf_printf(out, "Time:     %s to %s (%s)\n",
			   humanize_moment(row[TOTAL_FIRST_TS].number, rows->result).text,
			   humanize_moment(row[TOTAL_LAST_TS].number, rows->result).text,
			   humanize_duration(duration, is_ns).text);
	buf_printf(out, "Events:   %" PRIu64, events);
	if (duration && is_ns)
		buf_printf(out, " (%.0f a second)", (double)events * 1e9 / (double)duration);
	buf_add_str(out, "\nLost:     ");
	add_losses(out, row + TOTAL_LOSSES);
	if (row[TOTAL_LOST_BY_STATISTICS].number)
		buf_printf(out, "; the kernel's statistics count %" PRIu64,
			   row[TOTAL_LOST_BY_STATISTICS].number);
	buf_add_char(out, '\n');
	if (row[TOTAL_PROBE_MISSES].number || row[TOTAL_HISTOGRAM_DROPS].number)
		buf_printf(out, "Missed:   %" PRIu64 " by probes, %" PRIu64 " by full histograms\n",
			   row[TOTAL_PROBE_MISSES].number, row[TOTAL_HISTOGRAM_DROPS].number);
}

const struct table_def summary_totals = {
	"totals",
	(const struct column[]){ { "first_ts", TCMD_COLUMN_TIME },
				 { "last_ts", TCMD_COLUMN_TIME },
				 { "duration", TCMD_COLUMN_DURATION },
				 { "events", TCMD_COLUMN_UNSIGNED },
				 { "lost_by_statistics", TCMD_COLUMN_UNSIGNED },
				 { "probe_misses", TCMD_COLUMN_UNSIGNED },
				 { "histogram_drops", TCMD_COLUMN_UNSIGNED },
				 LOSS_COLUMNS,
				 {} },
	.shape = JSON_MEMBERS,
	.add_lines = add_totals,
};

static void add_break(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index);

	buf_printf(out, "Break:    %s from %s to %s", row[BREAK_KIND].text,
		   humanize_moment(row[BREAK_FROM_TS].number, rows->result).text,
		   humanize_moment(row[BREAK_TO_TS].number, rows->result).text);
	if (row[BREAK_CPU].number != UNKNOWN_NUMBER)
		buf_printf(out, " on CPU %" PRIu64, row[BREAK_CPU].number);
	if (row[BREAK_BUFFER].text && *row[BREAK_BUFFER].text)
		buf_printf(out, " in %s", humanize_name(row[BREAK_BUFFER].text).text);
	if (rows->result->has_machines)
		buf_printf(out, " of %s", humanize_name(row[BREAK_MACHINE].text).text);
	buf_add_char(out, '\n');
}

const struct table_def summary_breaks = {
	"breaks",
	(const struct column[]){ MACHINE_COLUMN,
				 { "kind", TCMD_COLUMN_TEXT },
				 { "buffer", TCMD_COLUMN_TEXT },
				 { "cpu", TCMD_COLUMN_UNSIGNED },
				 { "from_ts", TCMD_COLUMN_TIME },
				 { "to_ts", TCMD_COLUMN_TIME },
				 {} },
	.is_ranked = true,
	.add_lines = add_break,
};

const struct table_def summary_types = {
	"types",
	(const struct column[]){ { "system", TCMD_COLUMN_TEXT },
				 { "event", TCMD_COLUMN_TEXT, "TYPE", COLUMN_EVENT },
				 EVENT_COLUMNS,
				 {} },
	.is_ranked = true,
};

const struct table_def summary_cpus = {
	"cpus",
	(const struct column[]){ MACHINE_COLUMN,
				 { "buffer", TCMD_COLUMN_TEXT, "BUFFER", COLUMN_IF_ANY },
				 EVENT_COLUMNS,
				 { "cpu", TCMD_COLUMN_UNSIGNED, "CPU" },
				 LOSS_COLUMNS,
				 {} },
};

const struct table_def summary_tasks = {
	"tasks",
	(const struct column[]){
		GROUP_COLUMNS,
		EVENT_COLUMNS,
		TASK_TIME_COLUMNS,
		{ "threads", TCMD_COLUMN_UNSIGNED, "THREADS", COLUMN_NOT_BY_THREAD },
		IDENTITY_COLUMNS,
		{} },
	.is_main = true,
	.is_ranked = true,
};

// SPDX-License-Identifier: MIT
/* The text is in stock's layout. */
#include "analyze/profile/tables.h"

#include "analyze/callers.h"
#include "analyze/humanize.h"
#include "base/digits.h"

static void add_owner(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index), *task = row + OWNER_TASK_CELLS;

	if (str_equal(row[OWNER_KIND].text, grouping_names[rows->result->by]))
		buf_printf(out, "\n%s: %s", row[OWNER_KIND].text, humanize_group(rows, task).text);
	else if (task[TASK_PID].integer != UNKNOWN_INTEGER)
		buf_printf(out, "\ntask: %s",
			   humanize_task(task[TASK_COMM].text, task[TASK_PID].integer).text);
	else if (task[TASK_COMM].text)
		buf_printf(out, "\ngroup: %s", humanize_name(task[TASK_COMM].text).text);
	else if (row[OWNER_CPU_CELL].number != UNKNOWN_NUMBER)
		buf_printf(out, "Global CPU[%" PRIu64 "] Events", row[OWNER_CPU_CELL].number);
	else
		buf_add_str(out, "Global Events");
	if (task[TASK_MACHINE].text && rows->result->has_machines)
		buf_printf(out, " on %s", humanize_name(task[TASK_MACHINE].text).text);
	buf_add_char(out, '\n');
}

const struct table_def profile_owners = {
	"owners",
	(const struct column[]){
		{ "owner", TCMD_COLUMN_TEXT, .flags = COLUMN_KEY },
		{ "machine", TCMD_COLUMN_TEXT, .flags = COLUMN_KEY },
		{ "pid", TCMD_COLUMN_INTEGER, .flags = COLUMN_KEY | COLUMN_NOT_BY_CGROUP },
		{ "comm", TCMD_COLUMN_TEXT, .flags = COLUMN_KEY | COLUMN_NOT_BY_CGROUP },
		{ "cgroup", TCMD_COLUMN_TEXT,
		  .flags = COLUMN_KEY | COLUMN_NOT_BY_THREAD | COLUMN_NOT_BY_PROCESS },
		{ "cpu", TCMD_COLUMN_UNSIGNED, .flags = COLUMN_KEY },
		{} },
	.add_lines = add_owner,
};

/* A profile has a line for each value of an event, and printf would take most of their time. */
static inline void add_number(struct buf *out, const char *label, uint64_t number,
			      unsigned int digits)
{
	buf_add_str(out, label);
	buf_add_zero_padded(out, number, digits);
}

static void add_extreme(struct buf *out, const char *label, const union tcmd_cell *time_and_ts)
{
	uint64_t ts = time_and_ts[1].number;

	add_number(out, label, time_and_ts[0].number, 1);
	add_number(out, "(ts:", ts / NS_PER_S, 1);
	add_number(out, ".", ts % NS_PER_S / NS_PER_US, 6);
	buf_add_char(out, ')');
}

static void add_text(struct buf *out, const char *text)
{
	quote_printable(out, text, strlen(text));
}

static void add_entry(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index), *times = row + ENTRY_TIMES;
	bool is_function = str_equal(row[ENTRY_EVENT].text, "func");
	uint64_t count = row[ENTRY_COUNT].number, total = times[TIMES_TOTAL].number;

	buf_add_str(out, "  Event: ");
	add_text(out, row[ENTRY_EVENT].text);
	buf_add_str(out, is_function ? ": " : ":");
	add_text(out, row[ENTRY_VALUE].text);
	add_number(out, is_function ? "() (" : " (", count, 1);
	buf_add_char(out, ')');
	if (total != UNKNOWN_NUMBER) {
		add_number(out, " Total: ", total, 1);
		add_number(out, " Avg: ", total / count, 1);
		add_extreme(out, " Max: ", times + TIMES_MAX);
		add_extreme(out, " Min:", times + TIMES_MIN);
	}
	buf_add_char(out, '\n');
}

const struct table_def profile_entries = {
	"entries",
	(const struct column[]){ { "event", TCMD_COLUMN_TEXT, .flags = COLUMN_KEY },
				 { "value", TCMD_COLUMN_TEXT, .flags = COLUMN_KEY },
				 { "count", TCMD_COLUMN_UNSIGNED },
				 TIMES_COLUMNS,
				 {} },
	.parent = &profile_owners,
	.is_main = true,
	.add_lines = add_entry,
};

static void add_caller(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index), *times = row + CALLER_TIMES;
	uint64_t count = row[CALLER_COUNT].number, total = times[TIMES_TOTAL].number;
	bool is_branch = row[CALLER_IS_BRANCH].number;
	cleanup_buf struct buf margin = {};

	callers_add_margin(&margin, rows, index, 10, "     ");
	buf_printf(out, is_branch ? "%1$s|\n%1$s+ " : "%1$s    ", buf_str(&margin));
	add_text(out, row[CALLER_FUNCTION].text);
	if (row[CALLER_ADDRESS].number != UNKNOWN_NUMBER)
		buf_printf(out, " (0x%" PRIx64 ")", row[CALLER_ADDRESS].number);
	buf_add_char(out, '\n');
	if (!is_branch)
		return;
	buf_printf(out, "%s%c   %.0f%% (%" PRIu64 ")", buf_str(&margin),
		   row[CALLER_IS_LAST].number ? ' ' : '|', 100 * row[CALLER_SHARE].real, count);
	if (total != UNKNOWN_NUMBER) {
		buf_printf(out, " time:%" PRIu64, total);
		add_extreme(out, " max:", times + TIMES_MAX);
		add_extreme(out, " min:", times + TIMES_MIN);
		buf_printf(out, " avg:%" PRIu64, total / count);
	}
	buf_add_char(out, '\n');
}

const struct table_def profile_callers = {
	"callers",
	(const struct column[]){
		CALLER_COLUMNS, { "address", TCMD_COLUMN_UNSIGNED }, TIMES_COLUMNS, {} },
	.parent = &profile_entries,
	.add_lines = add_caller,
};

static void add_totals(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	uint64_t left_out = table_row(rows, index)->number;

	if (left_out)
		buf_printf(out, "\n%" PRIu64 " spans were left out for crossing lost events\n",
			   left_out);
}

const struct table_def profile_totals = {
	"totals",
	(const struct column[]){ { "left_out", TCMD_COLUMN_UNSIGNED }, {} },
	.shape = JSON_MEMBERS,
	.add_lines = add_totals,
};

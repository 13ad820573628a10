// SPDX-License-Identifier: MIT
#include "analyze/diff/tables.h"

#include <stdio.h>

#include "analyze/humanize.h"

/* clang-format off */
#define FIGURE_COLUMNS                            \
	{ "kind", TCMD_COLUMN_TEXT },             \
	{ "name", TCMD_COLUMN_TEXT },             \
	{ "metric", TCMD_COLUMN_TEXT },           \
	{ "before", TCMD_COLUMN_REAL },           \
	{ "after", TCMD_COLUMN_REAL },            \
	{ "change", TCMD_COLUMN_REAL },           \
	{ "noise", TCMD_COLUMN_REAL },            \
	{ "count_before", TCMD_COLUMN_UNSIGNED }, \
	{ "count_after", TCMD_COLUMN_UNSIGNED }
/* clang-format on */

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void add_trace(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index);
	const char *file = row[TRACE_FILE].text ?: "";

	buf_add_str(out, index ? "After:  " : "Before: ");
	quote_printable(out, file, strlen(file));
	buf_printf(out, ", %s, %" PRIu64 " event%s\n",
		   humanize_duration(row[TRACE_DURATION].number, rows->result->is_ns).text,
		   row[TRACE_EVENTS].number, plural(row[TRACE_EVENTS].number));
}

const struct table_def diff_traces = {
	"traces",
	(const struct column[]){ { "side", TCMD_COLUMN_TEXT },
				 { "file", TCMD_COLUMN_TEXT },
				 { "duration", TCMD_COLUMN_DURATION },
				 { "events", TCMD_COLUMN_UNSIGNED },
				 { "has_gaps", TCMD_COLUMN_BOOL },
				 {} },
	.add_lines = add_trace,
};

static void add_totals(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index);
	uint64_t regressions = row[TOTAL_REGRESSIONS].number;
	uint64_t others = row[TOTAL_CHANGES].number - regressions;

	if (regressions)
		buf_printf(out, "\n%" PRIu64 " regression%s", regressions, plural(regressions));
	else
		buf_add_str(out, "\nNo regression");
	if (others)
		buf_printf(out, ", and %" PRIu64 " other change%s,", others, plural(others));
	buf_printf(out, " in %" PRIu64 " measure%s.\n", row[TOTAL_COMPARED].number,
		   plural(row[TOTAL_COMPARED].number));
}

const struct table_def diff_totals = {
	"totals",
	(const struct column[]){ { "regressions", TCMD_COLUMN_UNSIGNED },
				 { "changed", TCMD_COLUMN_UNSIGNED },
				 { "compared", TCMD_COLUMN_UNSIGNED },
				 { "failed", TCMD_COLUMN_BOOL },
				 { "min_change", TCMD_COLUMN_REAL },
				 { "drift", TCMD_COLUMN_REAL },
				 {} },
	.shape = JSON_MEMBERS,
	.add_lines = add_totals,
};

static struct human_text word_value(const union tcmd_cell *figure, double value, bool is_ns)
{
	const char *metric = figure[FIGURE_METRIC].text;
	struct human_text words = { "-" };

	if (isnan(value))
		return words;
	if (str_equal(metric, "share"))
		snprintf(words.text, sizeof(words.text), "%.*f%%", value && value < 0.001 ? 3 : 1,
			 100 * value);
	else if (str_equal(metric, "rate"))
		snprintf(words.text, sizeof(words.text), "%.*f%s", value && value < 10 ? 2 : 0,
			 value, is_ns ? "/s" : "/Gtick");
	else
		words = humanize_duration((uint64_t)fmin(round(value), 0x1p63), is_ns);
	return words;
}

static struct human_text word_change(double change)
{
	struct human_text words = { "-" };

	if (change >= 2)
		snprintf(words.text, sizeof(words.text), "x%.*f", change < 9, 1 + change);
	else if (!isnan(change))
		snprintf(words.text, sizeof(words.text), "%+.0f%%", 100 * change);
	return words;
}

/* As a limit names it. */
static void add_subject(struct buf *out, const union tcmd_cell *figure)
{
	const char *name = figure[FIGURE_NAME].text;

	buf_printf(out, "%s%s", figure[FIGURE_KIND].text, name ? ":" : "");
	quote_printable(out, name ?: "", strlen(name ?: ""));
	buf_printf(out, ".%s", figure[FIGURE_METRIC].text);
}

#define CHANGE_LAYOUT "  %-8s %9s %9s %7s %9s  "

static void add_change(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index), *figure = row + CHANGE_FIGURE;
	bool is_regression = row[CHANGE_IS_REGRESSION].number, is_ns = rows->result->is_ns;

	if (!index || is_regression != table_row(rows, index - 1)[CHANGE_IS_REGRESSION].number)
		buf_printf(out, "\n" CHANGE_LAYOUT "%s\n", "", "BEFORE", "AFTER", "CHANGE", "NOISE",
			   is_regression ? "REGRESSION" : "OTHER CHANGE");
	buf_printf(out, CHANGE_LAYOUT, row[CHANGE_VERDICT].text,
		   word_value(figure, figure[FIGURE_BEFORE].real, is_ns).text,
		   word_value(figure, figure[FIGURE_AFTER].real, is_ns).text,
		   word_change(figure[FIGURE_CHANGE].real).text,
		   word_value(figure, figure[FIGURE_NOISE].real, is_ns).text);
	add_subject(out, figure);
	buf_add_char(out, '\n');
}

const struct table_def diff_changes = {
	"changes",
	(const struct column[]){ { "rank", TCMD_COLUMN_UNSIGNED },
				 FIGURE_COLUMNS,
				 { "verdict", TCMD_COLUMN_TEXT },
				 { "is_regression", TCMD_COLUMN_BOOL },
				 { "weight", TCMD_COLUMN_REAL },
				 { "report", TCMD_COLUMN_TEXT },
				 {} },
	.is_main = true,
	.is_ranked = true,
	.add_lines = add_change,
};

static void add_note(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	buf_printf(out, "%s%s\n", index ? "" : "\n", table_row(rows, index)->text);
}

const struct table_def diff_notes = {
	"notes",
	(const struct column[]){ { "note", TCMD_COLUMN_TEXT }, {} },
	.add_lines = add_note,
};

static void add_check(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index), *figure = row + CHECK_FIGURE;
	const char *outcome = row[CHECK_OUTCOME].text, *limit = row[CHECK_LIMIT].text;
	bool is_ns = rows->result->is_ns, is_noise = str_equal(outcome, "noise");

	buf_printf(out, "%s%s '", index ? "" : "\n",
		   str_equal(outcome, "failed")	 ? "FAILED" :
		   str_equal(outcome, "unknown") ? "CANNOT CHECK" :
						   "Passed");
	quote_printable(out, limit, strlen(limit));
	buf_add_char(out, '\'');
	if (figure[FIGURE_KIND].text) {
		buf_add_str(out, ": ");
		add_subject(out, figure);
		buf_printf(out, " went from %s to %s",
			   word_value(figure, figure[FIGURE_BEFORE].real, is_ns).text,
			   word_value(figure, figure[FIGURE_AFTER].real, is_ns).text);
	} else if (str_equal(outcome, "unknown")) {
		buf_add_str(out, ": neither trace has that");
	}
	if (!isnan(figure[FIGURE_CHANGE].real))
		buf_printf(out, " (%s)", word_change(figure[FIGURE_CHANGE].real).text);
	if (is_noise)
		buf_printf(out, ", within the noise of %s",
			   word_value(figure, figure[FIGURE_NOISE].real, is_ns).text);
	buf_add_char(out, '\n');
}

const struct table_def diff_checks = {
	"checks",
	(const struct column[]){ { "limit", TCMD_COLUMN_TEXT },
				 { "outcome", TCMD_COLUMN_TEXT },
				 FIGURE_COLUMNS,
				 {} },
	.add_lines = add_check,
};

/* They are too many to show unasked. */
static void add_nothing(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
}

const struct table_def diff_figures = {
	"figures",
	(const struct column[]){ FIGURE_COLUMNS, {} },
	.add_lines = add_nothing,
};

static void add_moment(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const char *report = table_row(rows, index)->text;

	if (!report)
		return;
	buf_add_str(out, "\nTo see it at its worst:\n  ");
	quote_printable(out, report, strlen(report));
	buf_add_char(out, '\n');
}

const struct table_def diff_moment = {
	"moment",
	(const struct column[]){ { "report", TCMD_COLUMN_TEXT }, {} },
	.shape = JSON_MEMBERS,
	.add_lines = add_moment,
};

// SPDX-License-Identifier: MIT
#include "analyze/latency/tables.h"

#include "analyze/humanize.h"
#include "analyze/task_groups.h"

#define BAR_WIDTH 40

static struct human_text duration(const struct tcmd_rows *rows, union tcmd_cell cell)
{
	return humanize_duration(cell.number, rows->result->is_ns);
}

static void add_total(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index), *figures = row + TOTAL_FIGURES;
	const struct latency_kind_info *kind = &latency_kinds[row[TOTAL_INDEX].number];
	uint64_t count = figures[DISTRIBUTION_COUNT].number, left_out = row[TOTAL_LEFT_OUT].number;

	/* The kinds that the trace lacks stand together. */
	bool follows_figures = index && table_row(rows, index - 1)[TOTAL_FIGURES].number;
	bool follows_findings = !index && rows->result->tables->count;

	buf_printf(out,
		   "%s%s%s: ", follows_figures || follows_findings || (index && count) ? "\n" : "",
		   kind->title, rows->result->is_ns ? "" : ", in clock ticks");
	if (count || left_out)
		buf_printf(out, "%" PRIu64 " span%s", count, count == 1 ? "" : "s");
	else if (row[TOTAL_UNMATCHED].text && !*row[TOTAL_UNMATCHED].text)
		buf_add_str(out, "none among the selected events");
	else if (row[TOTAL_UNMATCHED].text)
		buf_printf(out, "none for the chosen tasks (%s)",
			   humanize_name(row[TOTAL_UNMATCHED].text).text);
	else if (row[TOTAL_HAS_UNENDED].number && row[TOTAL_INDEX].number == LATENCY_PAIR)
		buf_add_str(out, "none ended (if another task or an interrupt ends them, add ,g)");
	else if (!rows->result->is_ns && row[TOTAL_INDEX].number == LATENCY_TIMER)
		buf_add_str(out, "none (record with a clock that counts nanoseconds)");
	else
		buf_printf(out, "none (%s)", kind->advice);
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
				 { "has_unended", TCMD_COLUMN_BOOL, .flags = COLUMN_TEXT_ONLY },
				 {} },
	.shape = JSON_BY_KEY,
	.add_lines = add_total,
};

static bool has_sources(const union tcmd_cell *total)
{
	return total[TOTAL_INDEX].number != LATENCY_WAKEUP;
}

const struct table_def latency_tasks = {
	"tasks",
	(const struct column[]){ GROUP_COLUMNS, DISTRIBUTION_COLUMNS, {} },
	.parent = &latency_totals,
	.is_main = true,
	.is_ranked = true,
};

const struct table_def latency_sources = {
	"sources",
	(const struct column[]){ { "name", TCMD_COLUMN_TEXT, "NAME" },
				 DISTRIBUTION_COLUMNS,
				 { "self", TCMD_COLUMN_DURATION, "SELF", COLUMN_IF_ANY },
				 {} },
	.parent = &latency_totals,
	.is_ranked = true,
	.belongs_to = has_sources,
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

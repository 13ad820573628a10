// SPDX-License-Identifier: MIT
#include "timeline/html/findings.h"

#include <inttypes.h>

#include "analyze/analysis.h"
#include "base/quote.h"

static bool names_moments(const struct table_def *def)
{
	for (const struct column *column = def->columns; column->name; column++) {
		if (column->type == TCMD_COLUMN_TIME)
			return true;
	}
	return def->parent && names_moments(def->parent);
}

static void add_cell(struct buf *out, union tcmd_cell cell, enum tcmd_column_type type)
{
	if (!cell_is_known(cell, type))
		buf_add_str(out, "null");
	else if (type == TCMD_COLUMN_TEXT)
		quote_json_str(out, cell.text);
	else if (type == TCMD_COLUMN_INTEGER)
		buf_printf(out, "%" PRId64, cell.integer);
	else if (type == TCMD_COLUMN_TIME) /* too long for a script's numbers */
		buf_printf(out, "\"%" PRIu64 "\"", cell.number);
	else
		buf_printf(out, "%" PRIu64, cell.number);
}

static void add_lines(struct buf *out, const struct tcmd_rows *rows, size_t row,
		      void (*word)(struct buf *, const struct tcmd_rows *, size_t))
{
	cleanup_buf struct buf lines = {};

	if (word)
		word(&lines, rows, row);
	quote_json_str(out, buf_str(&lines));
	out->failed |= lines.failed;
}

static void add_row(struct buf *out, const struct tcmd_rows *rows, size_t row)
{
	const union tcmd_cell *cell = table_row(rows, row);
	const char *comma = "";

	buf_printf(out,
		   "{\"parent\":%zu,\"lines\":", rows->parent ? table_parent_row(rows, row) : 0);
	add_lines(out, rows, row, rows->def->add_lines);
	buf_add_str(out, ",\"closing\":");
	add_lines(out, rows, row, rows->def->add_closing);
	buf_add_str(out, ",\"cells\":{");
	for (const struct column *column = rows->def->columns; column->name; column++, cell++) {
		if (column->type == TCMD_COLUMN_REAL)
			continue;
		buf_printf(out, "%s\"%s\":", comma, column->name);
		add_cell(out, *cell, column->type);
		comma = ",";
	}
	buf_add_str(out, "}}");
}

void findings_add(struct buf *out, const struct tcmd_result *result)
{
	const struct tcmd_rows *rows;
	const char *comma = "";

	buf_add_char(out, '{');
	for (size_t i = 0; (rows = tcmd_result_table(result, i)); i++) {
		if (rows->parent && !names_moments(rows->def))
			continue;
		buf_printf(out, "%s\"%s\":{\"parent\":\"%s\",\"rows\":[", comma, rows->def->name,
			   rows->parent ? rows->parent->def->name : "");
		for (size_t row = 0; row < rows->count; row++) {
			buf_add_str(out, row ? "," : "");
			add_row(out, rows, row);
		}
		buf_add_str(out, "]}");
		comma = ",";
	}
	buf_add_char(out, '}');
}

struct gathering {
	struct shared_model shared;
	struct tcmd_cursor *cursor;
	struct buf *out;
};

static struct tcmd_error *analyze(const struct gathering *gathering, const char *name,
				  const char *const *options)
{
	cleanup_with(tcmd_result_destroy) struct tcmd_result *result = NULL;

	TRY(analyze_shared(gathering->cursor, &gathering->shared, name, options, &result));
	buf_add_str(gathering->out, gathering->out->len ? "," : "");
	findings_add(gathering->out, result);
	return NULL;
}

static struct tcmd_error *read_all(const struct shared_model *shared)
{
	return model_run(shared->model);
}

/* Each analysis runs where the one before it would read. */
static struct tcmd_error *read_for_why(const struct shared_model *shared)
{
	struct gathering inner = *container_of(shared, struct gathering, shared);

	inner.shared.read = read_all;
	return analyze(&inner, "why", NULL);
}

struct tcmd_error *findings_gather(struct buf *out, struct tcmd_cursor *cursor, struct model *model)
{
	return analyze(&(struct gathering){ { model, read_for_why }, cursor, out }, "latency",
		       (const char *const[]){ "worst=1", NULL });
}

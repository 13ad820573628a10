// SPDX-License-Identifier: MIT
#include "timeline/html/findings.h"

#include <inttypes.h>

#include "analyze/table.h"
#include "base/quote.h"
#include "cursor/preview.h"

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

struct request {
	const char *analysis;
	const char *const *options;
	struct buf *out;
};

static struct tcmd_error *analyze(struct tcmd_cursor *cursor, void *context)
{
	cleanup_with(tcmd_result_destroy) struct tcmd_result *result = NULL;
	const struct request *request = context;

	TRY(tcmd_analyze(cursor, request->analysis, request->options, &result));
	findings_add(request->out, result);
	return NULL;
}

struct tcmd_error *findings_gather(struct buf *out, struct tcmd_cursor *cursor,
				   const char *const *pairs)
{
	cleanup_buf struct buf words = {};
	size_t count = 1;

	buf_printf(&words, "worst=1%c", 0);
	for (; pairs && *pairs; pairs++, count++)
		buf_printf(&words, "pair=%s%c", *pairs, 0);

	cleanup_free const char **options = calloc(count + 1, sizeof(*options));

	if (!options || words.failed)
		return error_nomem();
	for (size_t i = 0; i < count; i++)
		options[i] = i ? strchr(options[i - 1], 0) + 1 : words.data;

	struct request requests[] = {
		{ "why", NULL, out },
		{ "latency", options, out },
	};

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		buf_add_str(out, i ? "," : "");
		TRY(cursor_preview(cursor, analyze, &requests[i]));
	}
	return NULL;
}

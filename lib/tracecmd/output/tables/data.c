// SPDX-License-Identifier: MIT
/* Tables for programs: JSON and CSV. */
#include "base/digits.h"
#include "output/csv_cell.h"
#include "output/tables/render.h"

static void add_number(struct buf *out, union tcmd_cell cell, enum tcmd_column_type type)
{
	if (type == TCMD_COLUMN_BOOL)
		buf_add_str(out, cell.number ? "true" : "false");
	else if (type == TCMD_COLUMN_REAL)
		buf_printf(out, "%.9g", cell.real);
	else if (type == TCMD_COLUMN_INTEGER)
		buf_add_signed(out, cell.integer);
	else
		buf_add_unsigned(out, cell.number);
}

void render_csv(struct render *render, const struct tcmd_rows *rows)
{
	cleanup_buf struct buf text = {};
	union tcmd_cell cells[MAX_COLUMNS];
	struct buf *out = &render->out;

	for (size_t i = 0; !render->result->continues && i < rows->flat_count; i++) {
		csv_add_text(&text, rows->flat[i].column->name, strlen(rows->flat[i].column->name));
		csv_flush_cell(&text, out);
		buf_add_char(out, i + 1 < rows->flat_count ? ',' : '\n');
	}
	render_for_each_flat(row, render, rows) {
		table_read_flat(rows, row, cells);
		for (size_t i = 0; i < rows->flat_count; i++) {
			enum tcmd_column_type type = rows->flat[i].column->type;
			union tcmd_cell cell = cells[i];

			if (type == TCMD_COLUMN_TEXT && cell.text) {
				csv_add_text(&text, cell.text, strlen(cell.text));
				csv_flush_cell(&text, out);
			} else if (cell_is_known(cell, type)) {
				add_number(out, cell, type);
			}
			buf_add_char(out, i + 1 < rows->flat_count ? ',' : '\n');
		}
		render_flush(render, RENDER_WRITE_BYTES);
	}
}

/* Every value is followed by a comma, which the closing bracket replaces. */
static void add_key(struct buf *out, const char *name)
{
	quote_json_str(out, name);
	buf_add_char(out, ':');
}

static void close_with(struct buf *out, const char *bracket)
{
	if (out->len && out->data[out->len - 1] == ',')
		out->len--;
	buf_add_str(out, bracket);
}

static void add_member(struct buf *out, const char *name, union tcmd_cell cell,
		       enum tcmd_column_type type)
{
	add_key(out, name);
	if (!cell_is_known(cell, type) || (type == TCMD_COLUMN_REAL && isinf(cell.real)))
		buf_add_str(out, "null");
	else if (type == TCMD_COLUMN_TEXT)
		quote_json_str(out, cell.text);
	else
		add_number(out, cell, type);
	buf_add_char(out, ',');
}

/* Flushing just before an object opens leaves every comma where close_with() can reach it. */
static void open_object(struct render *render)
{
	render_flush(render, RENDER_WRITE_BYTES);
	buf_add_char(&render->out, '{');
}

static bool is_same_object(const struct column *a, const struct column *b)
{
	return a->object && b->object && str_equal(a->object, b->object);
}

static void add_cells(struct buf *out, const struct tcmd_rows *rows, size_t row)
{
	const union tcmd_cell *cells = table_row(rows, row);

	for (size_t i = rows->def->shape == JSON_BY_KEY; i < rows->cell_count; i++) {
		const struct column *column = &rows->def->columns[i];

		if (column->flags & COLUMN_TEXT_ONLY || !result_has_column(rows->result, column))
			continue;
		if (column->object && (!i || !is_same_object(column, column - 1))) {
			add_key(out, column->object);
			buf_add_char(out, '{');
		}
		add_member(out, column->name + (column->object ? strlen(column->object) + 1 : 0),
			   cells[i], column->type);
		if (column->object && !is_same_object(column, column + 1))
			close_with(out, "},");
	}
}

/* The tables within @row of @parent, or for NULL those at the top. */
static void add_tables(struct render *render, const struct tcmd_rows *parent, size_t parent_row)
{
	const struct tcmd_result *result = render->result;
	struct buf *out = &render->out;

	for (const struct tcmd_rows *rows = result->tables;
	     rows < result->tables + result->table_count; rows++) {
		const struct table_def *def = rows->def;

		if (rows->parent != parent ||
		    (def->belongs_to && !def->belongs_to(table_row(parent, parent_row))))
			continue;

		struct row_range range = render_rows(render, rows, parent_row);

		if (def->shape == JSON_ARRAY) {
			add_key(out, def->name);
			buf_add_char(out, '[');
		}
		for (size_t row = range.first; row < range.first + range.shown; row++) {
			if (def->shape == JSON_BY_KEY)
				add_key(out, table_row(rows, row)->text);
			if (def->shape != JSON_MEMBERS)
				open_object(render);
			add_cells(out, rows, row);
			add_tables(render, rows, row);
			if (def->shape != JSON_MEMBERS)
				close_with(out, "},");
		}
		if (def->shape == JSON_ARRAY)
			close_with(out, "],");
	}
}

static void add_flat_table(struct render *render, const struct tcmd_rows *rows)
{
	add_key(&render->out, rows->def->name);
	buf_add_char(&render->out, '[');
	render_for_each_flat(row, render, rows) {
		union tcmd_cell cells[MAX_COLUMNS];

		table_read_flat(rows, row, cells);
		open_object(render);
		for (size_t i = 0; i < rows->flat_count; i++)
			add_member(&render->out, rows->flat[i].column->name, cells[i],
				   rows->flat[i].column->type);
		close_with(&render->out, "},");
	}
	close_with(&render->out, "],");
}

void render_json(struct render *render, const struct tcmd_rows *only)
{
	buf_printf(&render->out, "{\"v\":1,\"unit\":\"%s\",",
		   render->result->is_ns ? "ns" : "ticks");
	if (only)
		add_flat_table(render, only);
	else
		add_tables(render, NULL, 0);
	close_with(&render->out, "}\n");
}

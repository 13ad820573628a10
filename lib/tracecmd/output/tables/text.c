// SPDX-License-Identifier: MIT
/* Tables for people: grids, and the lines that a table gives for itself. */
#include <ctype.h>
#include <math.h>

#include "analyze/humanize.h"
#include "output/tables/render.h"

#define GRID_MARGIN 2

struct grid {
	struct render *render;
	const struct tcmd_rows *rows;
	bool is_flat;
	size_t count;
	struct grid_column {
		const struct column *column;
		size_t index, width; /* among the cells, or the flat columns */
		bool has_any;
	} columns[MAX_COLUMNS];
	union tcmd_cell cells[MAX_COLUMNS]; /* of the row at hand */
	struct buf cell;
};

static void load_row(struct grid *grid, size_t row)
{
	(grid->is_flat ? table_read_flat : table_read)(grid->rows, row, grid->cells);
}

static void add_name(struct grid *grid, const struct grid_column *at, const char *name)
{
	unsigned int flags = grid->is_flat ? 0 : at->column->flags;

	if (flags & COLUMN_EVENT)
		buf_printf(&grid->cell, "%s:", humanize_name(grid->cells[at->index - 1].text).text);
	quote_printable(&grid->cell, name, strlen(name));
	if (flags & COLUMN_TASK && grid->cells[at->index - 1].integer != UNKNOWN_INTEGER)
		buf_printf(&grid->cell, "-%" PRId64, grid->cells[at->index - 1].integer);
}

/* Puts the text in grid->cell. Return: whether it is known, and neither empty nor zero. */
static bool word_cell(struct grid *grid, const struct grid_column *at)
{
	union tcmd_cell cell = grid->cells[at->index];
	enum tcmd_column_type type = at->column->type;
	bool is_ns = grid->rows->result->is_ns;
	struct buf *out = &grid->cell;

	out->len = 0;
	if (!cell_is_known(cell, type)) {
		buf_add_char(out, '-');
		return false;
	}
	switch (type) {
	case TCMD_COLUMN_TEXT:
		add_name(grid, at, cell.text);
		return *cell.text;
	case TCMD_COLUMN_REAL:
		at->column->flags &COLUMN_PERCENT ?
			buf_printf(out, "%.1f", 100 * cell.real) :
			buf_printf(out, fabs(cell.real) < 1000 ? "%.4g" : "%.0f", cell.real);
		return cell.real != 0;
	case TCMD_COLUMN_INTEGER:
		buf_printf(out, "%" PRId64, cell.integer);
		break;
	case TCMD_COLUMN_UNSIGNED:
		buf_printf(out, "%" PRIu64, cell.number);
		break;
	case TCMD_COLUMN_TIME:
		buf_add_str(out, humanize_moment(cell.number, grid->rows->result).text);
		break;
	case TCMD_COLUMN_DURATION:
		buf_add_str(out, humanize_duration(cell.number, is_ns).text);
		break;
	case TCMD_COLUMN_BOOL:
		buf_add_str(out, cell.number ? "yes" : "no");
		break;
	}
	return cell.number;
}

static void word_heading(struct grid *grid, const struct grid_column *at)
{
	bool is_process = grid->rows->result->by == BY_PROCESS && at->column->flags & COLUMN_TASK &&
			  at->column->flags & COLUMN_NOT_BY_CGROUP;
	const char *heading = is_process ? "process" : at->column->heading;

	grid->cell.len = 0;
	for (const char *c = grid->is_flat ? at->column->name : heading; *c; c++)
		buf_add_char(&grid->cell, (char)toupper((unsigned char)*c));
}

static void add_column(struct grid *grid, const struct column *column, size_t index)
{
	struct grid_column *at = &grid->columns[grid->count++];

	*at = (struct grid_column){ column, index };
	word_heading(grid, at);
	at->width = grid->cell.len;
	at->has_any = grid->is_flat || !(column->flags & COLUMN_IF_ANY);
}

/* Names come after the figures, since their lengths vary most. */
static void choose_columns(struct grid *grid)
{
	const struct tcmd_rows *rows = grid->rows;

	for (size_t i = 0; grid->is_flat && i < rows->flat_count; i++)
		add_column(grid, rows->flat[i].column, i);
	for (int wants_text = 0; !grid->is_flat && wants_text < 2; wants_text++) {
		for (size_t i = 0; i < rows->cell_count; i++) {
			const struct column *column = &rows->def->columns[i];
			bool is_name =
				column->type == TCMD_COLUMN_TEXT || column->flags & COLUMN_KEY;

			if (column->heading && is_name == wants_text &&
			    result_has_column(rows->result, column) &&
			    (!(column->flags & COLUMN_MACHINE) || rows->result->has_machines))
				add_column(grid, column, i);
		}
	}
}

static void measure_row(struct grid *grid, size_t row)
{
	load_row(grid, row);
	for (struct grid_column *at = grid->columns; at < grid->columns + grid->count; at++) {
		at->has_any |= word_cell(grid, at);
		at->width = MAX(at->width, grid->cell.len);
	}
}

/* SIZE_MAX stands for the row of headings. */
static void add_row(struct grid *grid, size_t row)
{
	struct buf *out = &grid->render->out;
	size_t blanks = 0;

	if (row != SIZE_MAX)
		load_row(grid, row);
	for (struct grid_column *at = grid->columns; at < grid->columns + grid->count; at++) {
		if (!at->has_any)
			continue;
		if (row == SIZE_MAX)
			word_heading(grid, at);
		else
			word_cell(grid, at);

		size_t spare = at->width - grid->cell.len;
		size_t after = at->column->type == TCMD_COLUMN_TEXT ? spare : 0;

		blanks += GRID_MARGIN + spare - after;
		if (grid->cell.len) {
			buf_fill(out, ' ', blanks);
			buf_add(out, grid->cell.data, grid->cell.len);
			blanks = 0;
		}
		blanks += after;
	}
	buf_add_char(out, '\n');
	out->failed |= grid->cell.failed;
	render_flush(grid->render, RENDER_WRITE_BYTES);
}

static void add_grid(struct render *render, struct row_range range)
{
	struct grid grid = { render, range.rows };

	choose_columns(&grid);
	for (size_t row = range.first; row < range.first + range.shown; row++)
		measure_row(&grid, row);
	add_row(&grid, SIZE_MAX);
	for (size_t row = range.first; row < range.first + range.shown; row++)
		add_row(&grid, row);
	buf_deinit(&grid.cell);
}

static void add_rest(struct render *render, size_t count)
{
	if (count)
		buf_printf(&render->out, "%*sand %zu more\n", GRID_MARGIN, "", count);
}

static void add_flat_grid(struct render *render, const struct tcmd_rows *rows)
{
	struct grid grid = { render, rows, .is_flat = true };
	size_t left = rows->count;

	choose_columns(&grid);
	render_for_each_flat(row, render, rows)
		measure_row(&grid, row);
	add_row(&grid, SIZE_MAX);
	render_for_each_flat(row, render, rows) {
		add_row(&grid, row);
		left--;
	}
	add_rest(render, left);
	buf_deinit(&grid.cell);
}

/* The tables within @parent_row of @parent, or for NULL those at the top. */
static void add_tables(struct render *render, const struct tcmd_rows *parent, size_t parent_row)
{
	const struct tcmd_result *result = render->result;

	for (const struct tcmd_rows *rows = result->tables;
	     rows < result->tables + result->table_count; rows++) {
		if (rows->parent != parent)
			continue;

		struct row_range range = render_rows(render, rows, parent_row);
		const struct table_def *def = rows->def;

		if (!range.count)
			continue;
		if ((def->title || !def->add_lines) && rows != result->tables)
			buf_add_char(&render->out, '\n');
		if (def->title)
			buf_printf(&render->out, "%s\n", def->title);
		if (!def->add_lines)
			add_grid(render, range);
		for (size_t row = range.first; def->add_lines && row < range.first + range.shown;
		     row++) {
			def->add_lines(&render->out, rows, row);
			add_tables(render, rows, row);
			if (def->add_closing)
				def->add_closing(&render->out, rows, row);
			render_flush(render, RENDER_WRITE_BYTES);
		}
		add_rest(render, range.count - range.shown);
	}
}

void render_text(struct render *render, const struct tcmd_rows *only)
{
	const struct tcmd_result *result = render->result;

	if (!only && result->table_count == 1 && !result->tables->def->add_lines &&
	    !result->tables->def->is_main)
		only = result->tables;
	if (only)
		add_flat_grid(render, only);
	else
		add_tables(render, NULL, 0);
}

/* SPDX-License-Identifier: MIT */
/* Writing an analysis's tables, in any format. */
#ifndef OUTPUT_TABLES_RENDER_H
#define OUTPUT_TABLES_RENDER_H

#include "analyze/table.h"
#include "base/io.h"

#define RENDER_WRITE_BYTES (64 * KIB)

struct render {
	const struct tcmd_result *result;
	size_t top;
	bool is_top_given;
	int fd;
	struct buf out;
	struct tcmd_error *error;
};

/* Some consecutive rows of a table, of which the first @shown are to be written. */
struct row_range {
	const struct tcmd_rows *rows;
	size_t first, count, shown;
};

/* Writes what has gathered, if that is at least @bytes. */
static inline void render_flush(struct render *render, size_t bytes)
{
	if (render->out.len < bytes)
		return;
	if (!render->error)
		render->error = buf_error(&render->out) ?:
					io_write(render->fd, render->out.data, render->out.len,
						 "the output");
	render->out.len = 0;
}

/* The first row whose parent is @parent_row or a later one. */
static inline size_t render_first_child(const struct tcmd_rows *rows, size_t parent_row)
{
	size_t low = 0;

	for (size_t high = rows->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (table_parent_row(rows, middle) < parent_row)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The rows that belong to @parent_row; all of a table without a parent. */
static inline struct row_range render_rows(const struct render *render,
					   const struct tcmd_rows *rows, size_t parent_row)
{
	struct row_range range = { rows, 0, rows->count };

	if (rows->parent) {
		range.first = render_first_child(rows, parent_row);
		range.count = render_first_child(rows, parent_row + 1) - range.first;
	}
	range.shown = rows->def->is_ranked && (render->is_top_given || !rows->def->shows_all) ?
			      MIN(range.count, render->top) :
			      range.count;
	return range;
}

/* The row that follows @row in the flat form, which may be the count; (size_t)-1 gives the first. */
static inline size_t render_next_flat(const struct render *render, const struct tcmd_rows *rows,
				      size_t row)
{
	if (++row == rows->count)
		return row;

	struct row_range range =
		render_rows(render, rows, rows->parent ? table_parent_row(rows, row) : 0);

	return row < range.first + range.shown ? row : range.first + range.count;
}

#define render_for_each_flat(row, render, table)                                             \
	for (size_t row = render_next_flat(render, table, (size_t)-1); row < (table)->count; \
	     row = render_next_flat(render, table, row))

/* Each writes all the tables within each other, or for @only that table's flat form. */
void render_text(struct render *render, const struct tcmd_rows *only);
void render_json(struct render *render, const struct tcmd_rows *only);

void render_csv(struct render *render, const struct tcmd_rows *rows);

#endif

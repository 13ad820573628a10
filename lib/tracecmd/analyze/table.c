// SPDX-License-Identifier: MIT
#include "analyze/table.h"

#include <xxhash.h>

#include "model/types.h"

static void add_flat_columns(struct tcmd_rows *rows, const struct tcmd_rows *from,
			     uint8_t generation)
{
	if (from->parent)
		add_flat_columns(rows, from->parent, generation + 1);
	for (uint8_t i = 0; i < from->cell_count; i++) {
		const struct column *column = &from->def->columns[i];

		if (generation ? !(column->flags & COLUMN_KEY) : column->flags & COLUMN_TEXT_ONLY)
			continue;
		rows->flat[rows->flat_count++] = (struct flat_column){ column, generation, i };
	}
}

struct tcmd_error *result_create(const struct table_def *const *defs, struct tcmd_result **ret)
{
	size_t count = 0;

	while (defs[count])
		count++;

	struct tcmd_result *result = calloc(1, sizeof(*result) + count * sizeof(struct tcmd_rows));

	if (!result)
		return error_nomem();
	for (; result->table_count < count; result->table_count++) {
		struct tcmd_rows *rows = &result->tables[result->table_count];

		rows->def = defs[result->table_count];
		rows->result = result;
		rows->parent = rows->def->parent ? result_table(result, rows->def->parent) : NULL;
		while (rows->def->columns[rows->cell_count].name)
			rows->cell_count++;
		rows->rows.object_bytes =
			(rows->cell_count + !!rows->parent) * sizeof(union tcmd_cell);
		add_flat_columns(rows, rows, 0);
	}
	*ret = result;
	return NULL;
}

void tcmd_result_destroy(struct tcmd_result *result)
{
	if (!result)
		return;
	for (size_t i = 0; i < result->table_count; i++)
		slab_deinit(&result->tables[i].rows);
	arena_deinit(&result->texts);
	free(result);
}

struct tcmd_rows *result_table(struct tcmd_result *result, const struct table_def *def)
{
	struct tcmd_rows *rows = result->tables;

	while (rows->def != def)
		rows++;
	return rows;
}

union tcmd_cell *table_add(struct tcmd_rows *rows)
{
	union tcmd_cell *cells = slab_alloc(&rows->rows);

	if (!cells) {
		rows->result->failed = true;
		cells = rows->result->spare_row;
	}
	for (size_t i = 0; i < rows->cell_count; i++) {
		enum tcmd_column_type type = rows->def->columns[i].type;

		if (type == TCMD_COLUMN_INTEGER)
			cells[i].integer = UNKNOWN_INTEGER;
		else if (type == TCMD_COLUMN_REAL)
			cells[i].real = NAN;
		else if (type != TCMD_COLUMN_TEXT)
			cells[i].number = UNKNOWN_NUMBER;
	}
	if (rows->parent)
		cells[rows->cell_count].number = rows->parent->rows.count - 1;
	return cells;
}

const char *table_text(struct tcmd_rows *rows, const char *text)
{
	struct tcmd_result *result = rows->result;

	if (!text)
		return NULL;

	size_t bytes = strlen(text) + 1;
	const char **recent =
		&result->recent_texts[XXH3_64bits(text, bytes) % ARRAY_SIZE(result->recent_texts)];

	if (*recent && str_equal(*recent, text))
		return *recent;

	char *copy = arena_alloc(&result->texts, bytes);

	result->failed |= !copy;
	return *recent = copy ? memcpy(copy, text, bytes) : NULL;
}

void table_set_task(struct tcmd_rows *rows, union tcmd_cell *cells, const struct task *task)
{
	cells[TASK_MACHINE].text = table_text(rows, task->machine->name);
	cells[TASK_PID].integer = task->pid;
	cells[TASK_COMM].text = table_text(rows, task->name);
}

union tcmd_cell table_flat_cell(const struct tcmd_rows *rows, size_t row, size_t column)
{
	struct flat_column flat = rows->flat[column];

	for (unsigned int up = 0; up < flat.generation; up++, rows = rows->parent)
		row = table_parent_row(rows, row);
	return table_row(rows, row)[flat.cell];
}

bool tcmd_result_ts_is_ns(const struct tcmd_result *result)
{
	return result->is_ns;
}

const struct tcmd_rows *tcmd_result_table(const struct tcmd_result *result, size_t index)
{
	return index < result->table_count ? &result->tables[index] : NULL;
}

struct tcmd_error *tcmd_result_find_table(const struct tcmd_result *result, const char *name,
					  const struct tcmd_rows **ret)
{
	cleanup_buf struct buf names = {};

	for (size_t i = 0; i < result->table_count; i++) {
		*ret = &result->tables[i];
		if (name ? str_equal((*ret)->def->name, name) :
			   (*ret)->def->is_main || result->table_count == 1)
			return NULL;
		buf_printf(&names, "%s%s", i ? ", " : "", (*ret)->def->name);
	}
	return error_new(INVALID, "there is no table '%s'; there are: %s", name ?: "",
			 buf_str(&names));
}

const char *tcmd_rows_name(const struct tcmd_rows *rows)
{
	return rows->def->name;
}

size_t tcmd_rows_count(const struct tcmd_rows *rows)
{
	return rows->rows.count;
}

const char *tcmd_rows_column(const struct tcmd_rows *rows, size_t index,
			     enum tcmd_column_type *ret_type)
{
	if (index >= rows->flat_count)
		return NULL;
	if (ret_type)
		*ret_type = rows->flat[index].column->type;
	return rows->flat[index].column->name;
}

bool tcmd_rows_cell(const struct tcmd_rows *rows, size_t row, size_t column, union tcmd_cell *ret)
{
	if (row >= rows->rows.count || column >= rows->flat_count)
		return false;
	*ret = table_flat_cell(rows, row, column);
	return cell_is_known(*ret, rows->flat[column].column->type);
}

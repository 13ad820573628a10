// SPDX-License-Identifier: MIT
#include "analyze/table.h"

#include "base/varint.h"
#include "model/types.h"

#define MAX_ROW_BYTES ((MAX_COLUMNS + 1) * VARINT_MAX_BYTES)

static void add_flat_columns(struct tcmd_rows *rows, const struct tcmd_rows *from,
			     uint8_t generation)
{
	if (from->parent)
		add_flat_columns(rows, from->parent, generation + 1);
	for (uint8_t i = 0; i < from->cell_count; i++) {
		const struct column *column = &from->def->columns[i];

		if (generation ? !(column->flags & COLUMN_KEY) : column->flags & COLUMN_TEXT_ONLY)
			continue;
		if (result_has_column(rows->result, column))
			rows->flat[rows->flat_count++] =
				(struct flat_column){ column, generation, i };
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
		rows->starts = SLAB_OF(uint8_t *);
		add_flat_columns(rows, rows, 0);
	}
	*ret = result;
	return NULL;
}

void result_set_grouping(struct tcmd_result *result, enum grouping by)
{
	result->by = by;
	for (size_t i = 0; i < result->table_count; i++) {
		result->tables[i].flat_count = 0;
		add_flat_columns(&result->tables[i], &result->tables[i], 0);
	}
}

void table_define(struct tcmd_rows *rows, const struct table_def *def)
{
	size_t count = 0;

	while (def->columns[count].name)
		count++;

	size_t column_bytes = (count + 1) * sizeof(struct column);
	struct table_def *copy = malloc(sizeof(*copy) + column_bytes);

	rows->result->failed |= !copy;
	if (!copy)
		return;
	*copy = *def;
	copy->columns = memcpy(copy + 1, def->columns, column_bytes);
	rows->def = rows->own_def = copy;
	rows->cell_count = count;
	result_set_grouping(rows->result, rows->result->by);
}

void tcmd_result_destroy(struct tcmd_result *result)
{
	if (!result)
		return;
	for (size_t i = 0; i < result->table_count; i++) {
		arena_deinit(&result->tables[i].packed);
		slab_deinit(&result->tables[i].starts);
		free(result->tables[i].own_def);
	}
	arena_deinit(&result->texts.texts);
	free(result);
}

struct tcmd_rows *result_table(struct tcmd_result *result, const struct table_def *def)
{
	struct tcmd_rows *rows = result->tables;

	while (rows->def != def)
		rows++;
	return rows;
}

static union tcmd_cell unknown_cell(enum tcmd_column_type type)
{
	switch (type) {
	case TCMD_COLUMN_TEXT:
		return (union tcmd_cell){ .text = NULL };
	case TCMD_COLUMN_INTEGER:
		return (union tcmd_cell){ .integer = UNKNOWN_INTEGER };
	case TCMD_COLUMN_REAL:
		return (union tcmd_cell){ .real = NAN };
	default:
		return (union tcmd_cell){ .number = UNKNOWN_NUMBER };
	}
}

/* Small for most cells, and never all ones for one that is known. */
static uint64_t pack_cell(struct tcmd_rows *rows, size_t index)
{
	union tcmd_cell cell = rows->last[index];

	switch (rows->def->columns[index].type) {
	case TCMD_COLUMN_TEXT:
		rows->first_texts[index] = rows->first_texts[index] ?: cell.text;
		return (uintptr_t)cell.text ^ (uintptr_t)rows->first_texts[index];
	case TCMD_COLUMN_INTEGER:
		return cell.number << 1 ^ -(cell.number >> 63);
	default:
		return cell.number;
	}
}

static union tcmd_cell unpack_cell(const struct tcmd_rows *rows, size_t index, uint64_t packed)
{
	switch (rows->def->columns[index].type) {
	case TCMD_COLUMN_TEXT:
		return (union tcmd_cell){
			.text = (const char *)((uintptr_t)packed ^
					       (uintptr_t)rows->first_texts[index])
		};
	case TCMD_COLUMN_INTEGER:
		return (union tcmd_cell){ .number = packed >> 1 ^ -(packed & 1) };
	default:
		return (union tcmd_cell){ .number = packed };
	}
}

static void pack_last_row(struct tcmd_rows *rows)
{
	char bytes[MAX_ROW_BYTES];
	char *end = varint_put(bytes, rows->last_parent_row);

	for (size_t i = 0; i < rows->cell_count; i++) {
		bool is_known = cell_is_known(rows->last[i], rows->def->columns[i].type);

		end = varint_put(end, is_known ? pack_cell(rows, i) + 1 : 0);
	}

	void **start = slab_alloc(&rows->starts);

	if (start && (*start = arena_alloc_bytes(&rows->packed, (size_t)(end - bytes))))
		memcpy(*start, bytes, (size_t)(end - bytes));
	else
		rows->result->failed = true;
}

union tcmd_cell *table_add(struct tcmd_rows *rows)
{
	if (rows->count++)
		pack_last_row(rows);
	for (size_t i = 0; i < rows->cell_count; i++)
		rows->last[i] = unknown_cell(rows->def->columns[i].type);
	rows->last_parent_row = rows->parent ? rows->parent->count - 1 : 0;
	return rows->last;
}

static struct bytes packed_row(const struct tcmd_rows *rows, size_t row)
{
	return bytes_over(*(void **)slab_at(&rows->starts, row), MAX_ROW_BYTES, false, "table");
}

static uint64_t next_varint(struct bytes *in)
{
	uint64_t value;

	bytes_varint(in, &value);
	return value;
}

size_t table_parent_row(const struct tcmd_rows *rows, size_t row)
{
	if (row + 1 == rows->count)
		return rows->last_parent_row;

	struct bytes in = packed_row(rows, row);

	return (size_t)next_varint(&in);
}

const union tcmd_cell *table_read(const struct tcmd_rows *rows, size_t row,
				  union tcmd_cell cells[MAX_COLUMNS])
{
	if (row + 1 == rows->count)
		return memcpy(cells, rows->last, rows->cell_count * sizeof(*cells));

	struct bytes in = packed_row(rows, row);

	next_varint(&in);
	for (size_t i = 0; i < rows->cell_count; i++) {
		uint64_t packed = next_varint(&in);

		cells[i] = packed ? unpack_cell(rows, i, packed - 1) :
				    unknown_cell(rows->def->columns[i].type);
	}
	return cells;
}

void table_revise(struct tcmd_rows *rows,
		  void (*change)(void *context, size_t row, union tcmd_cell *cells), void *context)
{
	struct tcmd_rows old = *rows;

	if (rows->result->failed)
		return;
	rows->count = 0;
	rows->packed = (struct arena){};
	rows->starts = SLAB_OF(uint8_t *);
	for (size_t row = 0; row < old.count; row++) {
		table_read(&old, row, table_add(rows));
		rows->last_parent_row = table_parent_row(&old, row);
		change(context, row, rows->last);
	}
	arena_deinit(&old.packed);
	slab_deinit(&old.starts);
}

const char *table_text(struct tcmd_rows *rows, const char *text)
{
	const char *copy = text ? text_pool_copy(&rows->result->texts, text, SIZE_MAX) : NULL;

	rows->result->failed |= text && !copy;
	return copy;
}

void table_set_task(struct tcmd_rows *rows, union tcmd_cell *cells, const struct task *task)
{
	cells[TASK_MACHINE].text = table_text(rows, task->machine->name);
	cells[TASK_PID].integer = task->pid;
	cells[TASK_COMM].text = table_text(rows, task->name);
}

const union tcmd_cell *table_read_flat(const struct tcmd_rows *rows, size_t row,
				       union tcmd_cell cells[MAX_COLUMNS])
{
	const struct flat_column *flat = rows->flat;
	union tcmd_cell own[MAX_COLUMNS];
	size_t left = rows->flat_count;

	/* The columns of the row itself come last, and those of each parent before them. */
	for (unsigned int generation = 0; left; generation++, rows = rows->parent) {
		table_read(rows, row, own);
		for (; left && flat[left - 1].generation == generation; left--)
			cells[left - 1] = own[flat[left - 1].cell];
		row = table_parent_row(rows, row);
	}
	return cells;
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
	return rows->count;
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
	union tcmd_cell cells[MAX_COLUMNS];

	if (row >= rows->count || column >= rows->flat_count)
		return false;
	*ret = table_read_flat(rows, row, cells)[column];
	return cell_is_known(*ret, rows->flat[column].column->type);
}

// SPDX-License-Identifier: MIT
#include "arrow/result.h"

#include "analyze/table.h"

static void describe(const struct tcmd_rows *rows, struct column_spec specs[MAX_COLUMNS])
{
	static const struct column_spec by_type[] = {
		[TCMD_COLUMN_TEXT] = { .layout = COLUMN_TEXT },
		[TCMD_COLUMN_INTEGER] = { .number_bytes = 8, .is_signed = true },
		[TCMD_COLUMN_UNSIGNED] = { .number_bytes = 8 },
		[TCMD_COLUMN_TIME] = { .number_bytes = 8, .is_signed = true },
		[TCMD_COLUMN_DURATION] = { .number_bytes = 8, .is_signed = true },
		[TCMD_COLUMN_BOOL] = { .number_bytes = 1, .format = "b" },
		[TCMD_COLUMN_REAL] = { .number_bytes = 8, .format = "g" },
	};

	for (size_t i = 0; i < rows->flat_count; i++) {
		specs[i] = by_type[rows->flat[i].column->type];
		specs[i].name = rows->flat[i].column->name;
	}
}

struct tcmd_error *result_schema(const struct tcmd_rows *rows, struct ArrowSchema *ret)
{
	struct column_spec specs[MAX_COLUMNS];

	describe(rows, specs);
	return arrow_schema(specs, rows->flat_count, ret);
}

static void add_row(struct tcmd_batch *batch, const struct tcmd_rows *rows, size_t row)
{
	union tcmd_cell cells[MAX_COLUMNS];

	table_read_flat(rows, row, cells);
	batch->bytes = 0;
	for (size_t i = 0; i < batch->column_count; i++) {
		struct column_data *column = &batch->columns[i];
		enum tcmd_column_type type = rows->flat[i].column->type;

		if (!cell_is_known(cells[i], type))
			column_add_null(column, batch->rows);
		else if (type == TCMD_COLUMN_TEXT)
			column_add_text(column, (struct field_span){ cells[i].text,
								     strlen(cells[i].text) });
		else
			column_add_number(&column->values, cells[i].number,
					  column->spec.number_bytes);
		batch->bytes += column->values.len;
	}
	batch->rows++;
}

/* Turn a byte for each row into Arrow's bit for each, in place. */
static void pack_bits(struct buf *values)
{
	uint8_t *bytes = (uint8_t *)values->data;

	for (size_t i = 0; i < values->len; i++)
		bytes[i / 8] = (uint8_t)((i % 8 ? bytes[i / 8] : 0) | !!bytes[i] << i % 8);
	values->len = howmany(values->len, 8);
}

struct tcmd_error *result_batch(const struct tcmd_rows *rows, size_t *next, struct tcmd_batch **ret)
{
	cleanup_with(tcmd_batch_destroy) struct tcmd_batch *batch = NULL;
	struct column_spec specs[MAX_COLUMNS];
	size_t count = tcmd_rows_count(rows);

	*ret = NULL;
	if (*next >= count)
		return NULL;
	describe(rows, specs);
	count = MIN(count - *next, DEFAULT_BATCH_ROWS);
	TRY(batch_create(specs, rows->flat_count, count, NULL, &batch));
	while (batch->rows < count && batch->bytes < BATCH_BYTES)
		add_row(batch, rows, *next + batch->rows);
	if (batch->bytes > INT32_MAX)
		return error_new(LIMIT, "a row of %s is too large for Arrow", tcmd_rows_name(rows));
	TRY(batch_finish(batch, NULL));
	for (size_t i = 0; i < batch->column_count; i++) {
		if (rows->flat[i].column->type == TCMD_COLUMN_BOOL)
			pack_bits(&batch->columns[i].values);
	}
	*next += batch->rows;
	*ret = take_ptr(batch);
	return NULL;
}

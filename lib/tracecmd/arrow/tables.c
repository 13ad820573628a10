// SPDX-License-Identifier: MIT
#include "arrow/tables.h"

#define BLOCK_ROWS 128

struct table {
	const struct tcmd_event *event;
	struct tcmd_batch *batch; /* being filled; may be NULL or empty */
	size_t waiting_count;
	const struct row *waiting[BLOCK_ROWS];
};

struct tcmd_error *tables_init(struct tables *tables, const struct tcmd_catalog *catalog,
			       const struct extras *extras, size_t batch_rows, size_t held_limit)
{
	*tables = (struct tables){ .catalog = catalog,
				   .extras = extras,
				   .batch_rows = batch_rows,
				   .held_limit = held_limit };
	tables->by_index = calloc(catalog->event_count + 1, sizeof(struct table *));
	return tables->by_index ? NULL : error_nomem();
}

void tables_deinit(struct tables *tables)
{
	vec_for_each(table, &tables->used) {
		tcmd_batch_destroy((*table)->batch);
		free(*table);
	}
	vec_for_each(batch, &tables->finished)
		tcmd_batch_destroy(*batch);
	vec_deinit(&tables->used);
	vec_deinit(&tables->finished);
	free(tables->by_index);
	message_decoder_deinit(&tables->decoder);
}

static struct tcmd_error *finish_batch(struct tables *tables, struct table *table)
{
	struct tcmd_batch *batch = table->batch;

	TRY(batch_finish(batch));
	if (!vec_push(&tables->finished, batch))
		return error_nomem();
	table->batch = NULL;
	tables->held_bytes -= batch->bytes;
	return NULL;
}

static struct tcmd_error *renew_batch(struct tables *tables, struct table *table)
{
	const struct tcmd_batch *batch = table->batch;

	TRY(finish_batch(tables, table));
	/* The next is probably much like it, and growing to that size would copy it all once more. */
	return batch_create_like(batch, &table->batch);
}

static struct tcmd_error *add_waiting(struct tables *tables, struct table *table)
{
	for (size_t done = 0; done < table->waiting_count;) {
		if (!table->batch)
			TRY(batch_create(table->event, tables->extras, &table->batch));

		struct tcmd_batch *batch = table->batch;
		size_t count = MIN(table->waiting_count - done, tables->batch_rows - batch->rows);

		tables->held_bytes -= batch->bytes;
		TRY(batch_add(batch, table->waiting + done, count, tables->extras,
			      &tables->decoder));
		tables->held_bytes += batch->bytes;
		done += count;
		if (batch->rows == tables->batch_rows || batch->bytes >= BATCH_BYTES)
			TRY(renew_batch(tables, table));
	}
	table->waiting_count = 0;
	return NULL;
}

static struct table *add_table(struct tables *tables, uint32_t index)
{
	struct table *table = calloc(1, sizeof(*table));

	if (!table || !vec_push(&tables->used, table)) {
		free(table);
		return NULL;
	}
	table->event = &tables->catalog->events[index];
	return tables->by_index[index] = table;
}

static struct tcmd_error *finish_fullest(struct tables *tables)
{
	struct table *fullest = NULL;

	vec_for_each(table, &tables->used) {
		if ((*table)->batch && (!fullest || (*table)->batch->bytes > fullest->batch->bytes))
			fullest = *table;
	}
	return fullest ? renew_batch(tables, fullest) : NULL;
}

struct tcmd_error *tables_add(struct tables *tables, const struct buf *rows)
{
	for (size_t at = 0; at < rows->len;) {
		const struct row *row = (const struct row *)(rows->data + at);
		struct table *table = tables->by_index[row->table] ?: add_table(tables, row->table);

		if (unlikely(!table))
			return error_nomem();
		row_buffer_prefetch(rows, at);
		table->waiting[table->waiting_count++] = row;
		if (table->waiting_count == BLOCK_ROWS)
			TRY(add_waiting(tables, table));
		at += row_bytes(row->size);
	}
	vec_for_each(table, &tables->used)
		TRY(add_waiting(tables, *table));
	while (tables->held_bytes > tables->held_limit)
		TRY(finish_fullest(tables));
	return NULL;
}

struct tcmd_error *tables_finish(struct tables *tables)
{
	vec_for_each(table, &tables->used) {
		if ((*table)->batch && (*table)->batch->rows)
			TRY(finish_batch(tables, *table));
	}
	return NULL;
}

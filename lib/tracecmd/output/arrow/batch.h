/* SPDX-License-Identifier: MIT */
/*
 * A batch is some rows of one table. It is a counted reference, shared with its exports.
 *
 * Records of many tables arrive mixed, and writing each across all its columns
 * would miss the cache at every step. So they are staged whole, and a few
 * dozen at a time are then turned into columns, one column after another.
 */
#ifndef OUTPUT_ARROW_BATCH_H
#define OUTPUT_ARROW_BATCH_H

#include <tracereel/cursor.h>
#include <tracereel/table.h>

#include "base/cleanup.h"
#include "cursor/reader.h"
#include "output/arrow/column.h"
#include "output/message.h"

#define BATCH_STAGED_ROWS 128
#define BATCH_STAGED_BYTES (12 * KIB)

struct staged_row {
	uint64_t seq;
	uint64_t ts;
	const char *comm;
	const char *buffer;
	const struct tcmd_event *event; /* in the catalog of its own buffer */
	uint32_t cpu;
	int32_t pid;
	uint32_t size;
	_Alignas(4) char data[];
};

static inline size_t staged_row_bytes(uint32_t size)
{
	return roundup(offsetof(struct staged_row, data) + size, 8);
}

struct tcmd_batch {
	unsigned int references;
	const struct tcmd_event *event;
	size_t rows; /* the staged ones included */
	size_t staged_rows;
	struct buf staged;
	size_t column_bytes;
	size_t column_count;
	struct column columns[];
};

/* @like, which may be NULL, is the table's previous batch, whose sizes are a guide. */
struct tcmd_error *batch_create(const struct tcmd_event *event, const struct tcmd_batch *like,
				struct tcmd_batch **ret);
DEFINE_CLEANUP(struct tcmd_batch *, tcmd_batch_destroy)

static inline struct tcmd_batch *batch_hold(struct tcmd_batch *batch)
{
	__atomic_add_fetch(&batch->references, 1, __ATOMIC_RELAXED);
	return batch;
}

static inline size_t batch_bytes(const struct tcmd_batch *batch)
{
	return batch->column_bytes + batch->staged.len;
}

struct tcmd_error *batch_unstage(struct tcmd_batch *batch, struct message_decoder *decoder);

/* The record's cursor must stay open until the batch is finished. */
static inline struct tcmd_error *batch_add(struct tcmd_batch *batch,
					   const struct tcmd_record *record, uint64_t seq,
					   struct message_decoder *decoder)
{
	size_t bytes = staged_row_bytes(record->size);
	struct staged_row *row = (struct staged_row *)buf_reserve(&batch->staged, bytes);

	if (unlikely(!row))
		return error_nomem();
	*row = (struct staged_row){ seq,	   record->ts,	record->comm, record->buffer->name,
				    record->event, record->cpu, record->pid,  record->size };
	memcpy(row->data, record->data, record->size);
	batch->staged.len += bytes;
	batch->rows++;
	if (++batch->staged_rows < BATCH_STAGED_ROWS && batch->staged.len < BATCH_STAGED_BYTES)
		return NULL;
	return batch_unstage(batch, decoder);
}

struct tcmd_error *batch_finish(struct tcmd_batch *batch, struct message_decoder *decoder);

/* @schema is one from tcmd_table_schema(). */
struct tcmd_error *arrow_schema_copy(const struct ArrowSchema *schema, struct ArrowSchema *ret);

#endif

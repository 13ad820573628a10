/* SPDX-License-Identifier: MIT */
/* A batch is some rows of one table. It is a counted reference, shared with its exports. */
#ifndef ARROW_BATCH_H
#define ARROW_BATCH_H

#include <tracereel/cursor.h>
#include <tracereel/table.h>

#include "base/cleanup.h"
#include "arrow/column.h"
#include "arrow/row_buffer.h"
#include "print/message.h"

struct tcmd_batch {
	unsigned int references;
	const struct tcmd_event *event;
	size_t rows;
	size_t bytes; /* in all the columns */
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

/* Fails for rows too large for Arrow's offsets; batch_finish() tells of lack of memory. */
struct tcmd_error *batch_add(struct tcmd_batch *batch, const struct row *const *rows, size_t count,
			     struct message_decoder *decoder);
struct tcmd_error *batch_finish(struct tcmd_batch *batch);

/* @schema is one from tcmd_table_schema(). */
struct tcmd_error *arrow_schema_copy(const struct ArrowSchema *schema, struct ArrowSchema *ret);

#endif

/* SPDX-License-Identifier: MIT */
/* A batch is some rows of one table. It is a counted reference, shared with its exports. */
#ifndef ARROW_BATCH_H
#define ARROW_BATCH_H

#include <tracereel/cursor.h>
#include <tracereel/table.h>

#include "base/cleanup.h"
#include "arrow/memory.h"
#include "arrow/column.h"
#include "arrow/extras.h"
#include "arrow/rows.h"
#include "print/message.h"

#define DEFAULT_BATCH_ROWS 65536
#define BATCH_BYTES (16 * MIB)

struct tcmd_batch {
	unsigned int references;
	const struct tcmd_event *event; /* NULL for rows of an analysis */
	size_t rows;
	size_t bytes; /* in all the columns */
	struct batch_memory *fixed,
		*varying; /* the parts of its columns; the second once finished */
	size_t column_count;
	struct column_data columns[];
};

/* An empty batch for at most @rows. On failure too, *@ret is to be destroyed. */
struct tcmd_error *batch_create(const struct column_spec *specs, size_t count, size_t rows,
				struct memory_source *source, struct tcmd_batch **ret);
DEFINE_CLEANUP(struct tcmd_batch *, tcmd_batch_destroy)

static inline struct tcmd_batch *batch_hold(struct tcmd_batch *batch)
{
	__atomic_add_fetch(&batch->references, 1, __ATOMIC_RELAXED);
	return batch;
}

/* Fails for rows too large for Arrow's offsets; batch_finish() tells of lack of memory. */
struct tcmd_error *batch_add(struct tcmd_batch *batch, const struct row *const *rows, size_t count,
			     const struct extras *extras, struct message_decoder *decoder);
struct tcmd_error *batch_finish(struct tcmd_batch *batch, struct memory_source *source);

struct tcmd_error *arrow_schema(const struct column_spec *specs, size_t count,
				struct ArrowSchema *ret);

/* tcmd_table_schema(), with the extra columns @names, which may be NULL. */
struct tcmd_error *arrow_event_schema(const struct tcmd_event *event, const char *const *names,
				      struct ArrowSchema *ret);

/* @schema is one from arrow_schema(). */
struct tcmd_error *arrow_schema_copy(const struct ArrowSchema *schema, struct ArrowSchema *ret);

#endif

/* SPDX-License-Identifier: MIT */
/* A batch is some rows of one table. It is a counted reference, shared with its exports. */
#ifndef ARROW_BATCH_H
#define ARROW_BATCH_H

#include <tracereel/cursor.h>
#include <tracereel/table.h>

#include "base/cleanup.h"
#include "arrow/column.h"
#include "arrow/extras.h"
#include "arrow/row_buffer.h"
#include "print/message.h"

#define DEFAULT_BATCH_ROWS 65536
#define BATCH_BYTES (16 * MIB)

struct tcmd_batch {
	unsigned int references;
	const struct tcmd_event *event; /* NULL for rows of an analysis */
	size_t rows;
	size_t bytes; /* in all the columns */
	size_t column_count;
	struct column_data columns[];
};

struct tcmd_error *batch_from_specs(const struct column_spec *specs, size_t count,
				    struct tcmd_batch **ret);
struct tcmd_error *batch_create(const struct tcmd_event *event, const struct extras *extras,
				struct tcmd_batch **ret);
/* An empty batch of the same table, with room for somewhat more than @like holds. */
struct tcmd_error *batch_create_like(const struct tcmd_batch *like, struct tcmd_batch **ret);
DEFINE_CLEANUP(struct tcmd_batch *, tcmd_batch_destroy)

static inline struct tcmd_batch *batch_hold(struct tcmd_batch *batch)
{
	__atomic_add_fetch(&batch->references, 1, __ATOMIC_RELAXED);
	return batch;
}

/* Fails for rows too large for Arrow's offsets; batch_finish() tells of lack of memory. */
struct tcmd_error *batch_add(struct tcmd_batch *batch, const struct row *const *rows, size_t count,
			     const struct extras *extras, struct message_decoder *decoder);
struct tcmd_error *batch_finish(struct tcmd_batch *batch);

struct tcmd_error *arrow_schema(const struct column_spec *specs, size_t count,
				struct ArrowSchema *ret);

/* tcmd_table_schema(), with the extra columns @names, which may be NULL. */
struct tcmd_error *arrow_event_schema(const struct tcmd_event *event, const char *const *names,
				      struct ArrowSchema *ret);

/* @schema is one from arrow_schema(). */
struct tcmd_error *arrow_schema_copy(const struct ArrowSchema *schema, struct ArrowSchema *ret);

#endif

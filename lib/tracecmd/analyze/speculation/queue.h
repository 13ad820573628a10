/* SPDX-License-Identifier: MIT */
/* Copies of records, in batches, and the queue that merges committed batches back into order. */
#ifndef ANALYZE_SPECULATION_QUEUE_H
#define ANALYZE_SPECULATION_QUEUE_H

#include <tracereel/cursor.h>

#include "base/buf.h"
#include "base/map.h"
#include "base/vec.h"

/* What a copy of @record adds to a batch, which is a struct buf. */
size_t held_entry_bytes(const struct tcmd_record *record);

/* @sequence is the record's place in the input. */
void held_add(struct buf *batch, uint64_t sequence, const struct tcmd_record *record);

size_t held_count(const struct buf *batch);

struct queued_batch {
	struct buf entries;
	size_t at; /* the next to release */
};

/* All zeros is an empty one. */
struct release_queue {
	VEC(struct queued_batch) heap;
	size_t bytes;
	struct buf spent; /* holds the record that was released last */
	struct map unreported; /* by stream: losses that its next event has to carry */
};

void release_queue_deinit(struct release_queue *queue);

/* Takes the contents of @batch, which is not empty. */
struct tcmd_error *release_queue_add(struct release_queue *queue, struct buf *batch);

/* The sequence of the earliest record, or UINT64_MAX. */
uint64_t release_queue_first(const struct release_queue *queue);

/* Removes the earliest record, which stays valid until the next call. */
const struct tcmd_record *release_queue_take(struct release_queue *queue);

#endif

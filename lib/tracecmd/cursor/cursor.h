/* SPDX-License-Identifier: MIT */
/* The inside of a cursor, and the calls that output/ needs beyond the public ones. */
#ifndef CURSOR_CURSOR_H
#define CURSOR_CURSOR_H

#include <stdatomic.h>

#include "base/pool.h"
#include "cursor/stage.h"
#include "cursor/stream.h"
#include "cursor/errors.h"

struct tcmd_cursor {
	struct merge merge;
	struct stream *streams;
	size_t stream_count;
	struct stream *current; /* its head has been handed out, so it must advance first */
	uint64_t limit; /* no head with a higher key may be merged for now */
	const struct tcmd_record *held; /* fetched by a wait or a peek, and next to be returned */
	struct selection selection;
	struct cursor_stage stage; /* push is NULL if there is none */
	atomic_bool stopped;
	bool gaps;
	bool is_wide; /* see cursor/wide.h */
	struct window wanted; /* while it is wide */
	bool started;
	bool drained; /* the merge has ended */
	bool stage_finished;
	uint64_t last_key;
	uint64_t run_end_ts; /* raw: the current record's run stops before it; see cursor/run.h */
	unsigned int empty_runs;
	bool has_long_runs;
	uint64_t long_runs_key; /* the highest that they have reached */
	uint64_t named_ts; /* raw: the time of the last event that was named */

	struct tcmd_reader **readers;
	size_t reader_count;
	struct pool *pool;
	struct pool_job symbols_job;
	unsigned int threads; /* the pool's and the caller's */
	struct chunks *chunks; /* for files */
	struct feed *feed; /* if live */
	bool feed_ended;
	struct cursor_errors errors;
	uint64_t loss_count;
	uint64_t lost_events;
};

/* tcmd_cursor_next() without the short cut of run_step(). */
const struct tcmd_record *cursor_fetch(struct tcmd_cursor *cursor);

/*
 * The record that comes next in @buffer, whether or not the filter will pass it; NULL if there is
 * none, or none yet. Only its kind, event_id, cpu, lost and payload are certain to be set. The
 * current record does not outlive this call.
 */
const struct tcmd_record *cursor_peek(struct tcmd_cursor *cursor, const struct tcmd_buffer *buffer);

/* Where a record that cursor_peek() has just returned stands in the merge. Not with a stage. */
static inline struct merge_node cursor_place_of(const struct tcmd_cursor *cursor,
						const struct tcmd_record *record)
{
	const struct stream *stream = container_of(record, struct stream, head);

	return (struct merge_node){ stream->key, (size_t)(stream - cursor->streams) };
}

/* Whether it has failed or been stopped. */
static inline bool cursor_is_cut_short(const struct tcmd_cursor *cursor)
{
	return cursor->errors.failure ||
	       atomic_load_explicit(&cursor->stopped, memory_order_relaxed);
}

/* Makes the cursor pass over @record, which cursor_peek() has just returned. */
void cursor_drop_peeked(struct tcmd_cursor *cursor, const struct tcmd_record *record);

/* Makes the cursor yield @event from before its window too, if it can; NULL undoes all that. */
void cursor_read_early(struct tcmd_cursor *cursor, const struct tcmd_event *event);

/* Has a worker load the kernel's symbols meanwhile, which is much of the time of a short read. */
void cursor_load_symbols(struct tcmd_cursor *cursor);

/* Whether the current record is one of those. */
static inline bool cursor_is_early(const struct tcmd_cursor *cursor)
{
	return cursor->last_key < cursor->selection.from_ts;
}

#endif

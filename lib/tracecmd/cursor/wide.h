/* SPDX-License-Identifier: MIT */
/*
 * What a record means can depend on records that the user did not ask for: those before the
 * window, on other CPUs, or hidden by the filter. A wide cursor yields them all, with every gap,
 * and its reader asks which of them were wanted. Buffers that were not chosen stay unread.
 */
#ifndef CURSOR_WIDE_H
#define CURSOR_WIDE_H

#include <tracereel/cursor.h>

#include "base/util.h"

/* A CPU's time that goes back by this much is a step of the clock, and less is jitter. */
#define CLOCK_STEP_NS NS_PER_MS

/*
 * A LOSS record comes where the loss ends. This kind of record comes where it begins, straight
 * after the last event that its CPU kept.
 */
#define RECORD_KIND_LOSS_AHEAD 0xfd

struct window {
	uint64_t from_ts, to_ts; /* inclusive */
};

#define WINDOW_ALL ((struct window){ 0, UINT64_MAX })

static inline bool window_is_all(struct window window)
{
	return !window.from_ts && window.to_ts == UINT64_MAX;
}

/*
 * Files are read again, over all of @reach, and the window then begins after the last record that
 * was yielded. The records after a step of the clock come after all those before it.
 */
void cursor_widen(struct tcmd_cursor *cursor, struct window reach);

/* Undoes that, and leaves the cursor at its end. */
void cursor_narrow(struct tcmd_cursor *cursor);

/* After that, takes a cursor without a stage back to the start of its window. */
void cursor_start_over(struct tcmd_cursor *cursor);

/* Gives a cursor's stage RECORD_KIND_LOSS_AHEAD, without widening. */
void cursor_warn_of_losses(struct tcmd_cursor *cursor);

/* The rest is for a wide cursor. */
struct window cursor_wanted_window(const struct tcmd_cursor *cursor);

bool cursor_wants_cpu(const struct tcmd_cursor *cursor, uint32_t cpu);

/* Whether the user has chosen only some events, by a filter or by their context. */
bool cursor_filters(const struct tcmd_cursor *cursor);

/* Whether the filter passes an event. Ask about every one, in order. */
bool cursor_passes(const struct tcmd_cursor *cursor, const struct tcmd_record *record);

/* Who the tasks of @buffer are. NULL without memory. */
struct identities *cursor_identities(const struct tcmd_cursor *cursor,
				     const struct tcmd_buffer *buffer);

/*
 * Before the first record: has the events of a trace that stores no identities searched for them.
 * A task's process is then known from its start, though only a later event shows it.
 */
struct tcmd_error *cursor_search_identities(struct tcmd_cursor *cursor);

/* Whether @pid is, at the time of @record, in the processes and cgroups that were chosen, if any. */
bool cursor_keeps_task(const struct tcmd_cursor *cursor, const struct tcmd_record *record,
		       int32_t pid);

#endif

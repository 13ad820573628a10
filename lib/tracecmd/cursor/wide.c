// SPDX-License-Identifier: MIT
#include "cursor/wide.h"

#include "cursor/cursor.h"
#include "cursor/seen_identities.h"
#include "expr/match.h"

static void set_streams(struct tcmd_cursor *cursor)
{
	cursor->run_end_ts = 0;
	for (size_t i = 0; i < cursor->stream_count; i++) {
		struct stream *stream = &cursor->streams[i];
		const struct selected_buffer *selected =
			selection_find_buffer(&cursor->selection, stream->head.buffer);

		stream->chosen = cursor->is_wide ? selected->chosen :
						   selection_has_cpu(&cursor->selection, selected,
								     stream->head.cpu);
		stream->dormant &= !stream->chosen;
		stream->warns_of_losses = cursor->is_wide;
		/* A live source's watermark knows nothing of steps. */
		stream->follows_steps = cursor->is_wide && !cursor->feed;
	}
}

void cursor_widen(struct tcmd_cursor *cursor, struct window reach)
{
	struct selection *selection = &cursor->selection;

	cursor->wanted = (struct window){ selection->from_ts, selection->to_ts };
	cursor->is_wide = true;
	selection_want_all_ids(selection);
	set_streams(cursor);
	/* A stage must see what it would have seen, and a live source cannot be read ahead. */
	if (cursor->stage.push)
		return;
	if (!cursor->feed)
		selection->to_ts = reach.to_ts;
	selection->from_ts = reach.from_ts;
	if (cursor->started && !cursor->feed) {
		cursor->wanted.from_ts = MAX(cursor->wanted.from_ts, cursor->last_key + 1);
		tcmd_error_destroy(tcmd_cursor_seek(cursor, reach.from_ts));
	}
}

void cursor_narrow(struct tcmd_cursor *cursor)
{
	cursor->is_wide = false;
	cursor->run_end_ts = 0;
	cursor->selection.from_ts = cursor->wanted.from_ts;
	cursor->selection.to_ts = cursor->wanted.to_ts;
	cursor->limit = MIN(cursor->limit, cursor->wanted.to_ts);
	/* So that any seek starts afresh. */
	cursor->last_key = MERGE_KEY_MAX;
	set_streams(cursor);
}

void cursor_start_over(struct tcmd_cursor *cursor)
{
	tcmd_error_destroy(tcmd_cursor_seek(cursor, cursor->selection.from_ts));
	cursor->loss_count = cursor->lost_events = 0;
}

void cursor_warn_of_losses(struct tcmd_cursor *cursor)
{
	for (size_t i = 0; i < cursor->stream_count; i++)
		cursor->streams[i].warns_of_losses = true;
}

struct window cursor_wanted_window(const struct tcmd_cursor *cursor)
{
	return cursor->wanted;
}

bool cursor_filters(const struct tcmd_cursor *cursor)
{
	return cursor->selection.filters;
}

bool cursor_passes(const struct tcmd_cursor *cursor, const struct tcmd_record *record)
{
	return !cursor->selection.filters || selection_passes(&cursor->selection, record);
}

struct identities *cursor_identities(const struct tcmd_cursor *cursor,
				     const struct tcmd_buffer *buffer)
{
	return scope_identities(selection_find_buffer(&cursor->selection, buffer)->scope);
}

struct tcmd_error *cursor_search_identities(struct tcmd_cursor *cursor)
{
	vec_for_each(selected, &cursor->selection.buffers)
		if (!(selected->scope->identities = buffer_identities(selected->buffer)))
			return error_nomem();
	return NULL;
}

bool cursor_keeps_task(const struct tcmd_cursor *cursor, const struct tcmd_record *record,
		       int32_t pid)
{
	if (likely(!cursor->selection.limits_tasks))
		return true;

	const struct filter_matcher *matcher =
		selection_find_buffer(&cursor->selection, record->buffer)->scope->matcher;

	return !matcher || filter_keeps_task(matcher, pid, record->raw_ts, record);
}

// SPDX-License-Identifier: MIT
#include "cursor/run.h"

#include "cursor/run_map.h"

bool cursor_begin_runs(struct tcmd_cursor *cursor)
{
	if (cursor->feed || cursor->is_wide || !yields_as_merged(cursor))
		return false;
	cursor->has_long_runs = chunks_map_runs(cursor->chunks, true);
	return true;
}

static HOT uint32_t pass_records(struct tcmd_cursor *cursor, bool big_endian)
{
	struct run_walk walk = run_walk_begin(cursor);

	while (run_walk_next(&walk, TRAIT_IN_RUNS, big_endian))
		;
	return run_walk_end(cursor, &walk);
}

static uint32_t pass_steps(struct tcmd_cursor *cursor)
{
	const struct stream *stream = cursor->current;
	const uint32_t *first = stream->steps + (stream->ordinal - stream->steps_ordinal);
	const uint32_t *step = first;
	const uint64_t last_raw_ts =
		(cursor->has_long_runs ? run_end_ts(stream, cursor->limit) : cursor->run_end_ts) -
		1;
	uint64_t room = last_raw_ts - stream->page.ts;
	const uint8_t *next = stream->page.next;

	for (; !(*step & RUN_STEP_BREAK) && *step >> RUN_STEP_WORD_BITS <= room; step++) {
		room -= *step >> RUN_STEP_WORD_BITS;
		next += 4 * (size_t)(*step & RUN_STEP_WORD_MASK);
	}
	if (*step & RUN_STEP_BREAK)
		__builtin_prefetch(next + (*step & ~RUN_STEP_BREAK));
	__builtin_prefetch(step + CACHE_LINE_BYTES / sizeof(*step));

	uint32_t bytes = run_finish(cursor, (uint64_t)(step - first), next, last_raw_ts - room);

	cursor->long_runs_key = MAX(cursor->long_runs_key, stream->key);
	return bytes;
}

__attribute__((flatten)) uint32_t cursor_pass_run(struct tcmd_cursor *cursor)
{
	const struct stream *stream = cursor->current;
	const uint16_t id = stream->head.event_id;

	if (unlikely(!(scope_traits(stream->scope, id) & TRAIT_USUAL_START)))
		return 0;
	stream->scope->traits[id] |= TRAIT_IN_RUNS;
	if (unlikely(!cursor->run_end_ts)) {
		cursor->empty_runs++;
		return 0;
	}
	if (stream->steps)
		return pass_steps(cursor);
	return stream->page.big_endian ? pass_records(cursor, true) : pass_records(cursor, false);
}

void cursor_end_runs(struct tcmd_cursor *cursor)
{
	cursor_shorten_runs(cursor);
	cursor->last_key = MAX(cursor->last_key, cursor->long_runs_key);
	cursor->long_runs_key = 0;
	cursor->empty_runs = 0;
	if (cursor->chunks) {
		chunks_map_runs(cursor->chunks, false);
		chunks_pass_loans(cursor->chunks, 0, UINT64_MAX);
	}
	for (size_t i = 0; i < cursor->stream_count; i++) {
		cursor->streams[i].steps = NULL;
		cursor->streams[i].has_lent = false;
		cursor->streams[i].borrower = NULL;
	}
	vec_for_each(scope, &cursor->selection.scopes)
		memset((*scope)->traits, 0, (*scope)->catalog->id_limit);
}

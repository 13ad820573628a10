// SPDX-License-Identifier: MIT
#include "cursor/run.h"

/* After so many empty runs in a row, only one in so many is looked for. */
#define MAX_EMPTY_RUNS 8

bool cursor_has_runs(const struct tcmd_cursor *cursor)
{
	return !cursor->feed && !cursor->stage.push && !cursor->is_wide &&
	       !cursor->selection.filters;
}

/* The byte order is a constant here. */
static inline void pass_records(struct stream *stream, uint64_t last_raw_ts, bool big_endian)
{
	const struct scope *scope = stream->scope;
	const uint8_t *traits = scope->traits, *end = stream->page.next;
	const size_t id_limit = scope->catalog->id_limit;
	const int32_t pid = stream->head.pid;
	struct dat_page page = stream->page;
	struct dat_record record;
	uint64_t raw_ts = page.ts, count = 0;

	page.big_endian = big_endian;
	while (dat_page_next(&page, &record) && record.ts - raw_ts <= last_raw_ts - raw_ts &&
	       record.size >= 8 && dat_record_pid(&record, big_endian) == pid) {
		uint16_t id = dat_record_event_id(&record, big_endian);

		if (id >= id_limit || !(traits[id] & TRAIT_IN_RUNS))
			break;
		if (traits[id] & TRAIT_TEACHES)
			tasks_learn_record(scope->tasks, scope->catalog->by_id[id], record.data,
					   record.size);
		raw_ts = record.ts;
		end = page.next;
		count++;
	}
	stream->page.next = end;
	stream->page.ts = raw_ts;
	stream->ordinal += count;
}

__attribute__((flatten)) uint32_t cursor_pass_run(struct tcmd_cursor *cursor)
{
	struct stream *stream = cursor->current;
	const struct tcmd_record *head = &stream->head;
	const uint8_t *start = stream->page.next;
	struct scope *scope = stream->scope;

	if (unlikely(!(scope_traits(scope, head->event_id) & TRAIT_USUAL_START)))
		return 0;
	scope->traits[head->event_id] |= TRAIT_IN_RUNS;
	if (++cursor->empty_runs > MAX_EMPTY_RUNS && cursor->empty_runs % MAX_EMPTY_RUNS)
		return 0;
	if (unlikely(stream->picky || !cursor->run_end_ts))
		return 0;

	uint64_t last_raw_ts = cursor->run_end_ts - 1;

	cursor->run_end_ts = 0;
	if (stream->page.big_endian)
		pass_records(stream, last_raw_ts, true);
	else
		pass_records(stream, last_raw_ts, false);
	cursor->named_ts = stream->raw_key = stream->page.ts;
	cursor->last_key = stream->key += stream->page.ts - head->raw_ts;
	if (stream->page.next != start)
		cursor->empty_runs = 0;
	return (uint32_t)(stream->page.next - start);
}

void cursor_end_runs(struct tcmd_cursor *cursor)
{
	vec_for_each(scope, &cursor->selection.scopes)
		memset((*scope)->traits, 0, (*scope)->catalog->id_limit);
}

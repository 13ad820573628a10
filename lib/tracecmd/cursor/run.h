/* SPDX-License-Identifier: MIT */
/*
 * A run is some records that follow one another both in a page and in the merge, and are of one
 * task. The cursor passes over one far more quickly than it yields the records, and any thread
 * can then decode a copy of it.
 *
 * A long run also goes on past the records of other streams, so whoever takes it must merge them.
 * There are far fewer of those. They need run maps (cursor/run_map.h), and so many threads.
 */
#ifndef CURSOR_RUN_H
#define CURSOR_RUN_H

#include "cursor/chunks.h"
#include "cursor/cursor.h"
#include "cursor/run_map.h"

/* After cursor_pass_run() has found so many empty in a row, only one in so many is looked for. */
#define MAX_EMPTY_RUNS 8

/* The raw time before which the run of @stream's head stops, if it may go on to @last_key. */
static inline uint64_t run_end_ts(const struct stream *stream, uint64_t last_key)
{
	const struct tcmd_record *head = &stream->head;

	return head->raw_ts + MIN(last_key - head->ts + 1, stream->owner.until_ts - head->raw_ts);
}

/* Whether each record that leaves the merge is yielded as it stands, if its stream is not picky. */
static inline bool yields_as_merged(const struct tcmd_cursor *cursor)
{
	return !cursor->stage.push && (!cursor->selection.filters || cursor->is_wide);
}

/* Sets run_end_ts for the current record, an event that has just been named. */
static inline void run_begin(struct tcmd_cursor *cursor, const struct stream *stream)
{
	const struct tcmd_record *head = &stream->head;

	if (cursor->empty_runs > MAX_EMPTY_RUNS && cursor->empty_runs % MAX_EMPTY_RUNS &&
	    !stream->steps)
		return;
	if (stream->picky || !yields_as_merged(cursor))
		return;
	/* Where the clock has stepped back, or a name may yet be learnt, each record is looked at. */
	if (unlikely(head->ts != stream->key || head->raw_ts != stream->raw_key ||
		     head->raw_ts >= stream->owner.until_ts ||
		     stream->table_name == &tasks_unknown || stream->scales))
		return;
	cursor->run_end_ts =
		run_end_ts(stream, MIN(merge_winner_limit(&cursor->merge), cursor->limit));
}

/* The run that goes on from the current record, read where it lies. */
struct run_walk {
	struct dat_record record; /* the last so far */
	const uint8_t *page_end;
	uint64_t end_ts; /* as run_end_ts */
	uint64_t count; /* after the first */
	const struct scope *scope;
	const uint8_t *traits;
	size_t id_limit;
	int32_t pid;
};

static HOT struct run_walk run_walk_begin(const struct tcmd_cursor *cursor)
{
	const struct stream *stream = cursor->current;
	const struct tcmd_record *head = &stream->head;

	return (struct run_walk){
		.record = { head->raw_ts, head->data, head->size },
		.page_end = stream->page.end,
		.end_ts = cursor->run_end_ts,
		.scope = stream->scope,
		.traits = stream->scope->traits,
		.id_limit = stream->scope->catalog->id_limit,
		.pid = head->pid,
	};
}

/* Only types with the trait @needed go on a run. The byte order should be a constant. Return: false at its end. */
static HOT bool run_walk_next(struct run_walk *walk, enum event_trait needed, bool big_endian)
{
	struct dat_record record = walk->record;

	if (!dat_record_follow(&record, walk->page_end, big_endian) || record.ts >= walk->end_ts ||
	    record.ts < walk->record.ts)
		return false;

	unsigned int traits =
		run_admits(&record, walk->pid, walk->traits, walk->id_limit, needed, big_endian);

	if (!traits)
		return false;
	if (traits & TRAIT_TEACHES)
		tasks_learn_record(
			walk->scope->tasks,
			walk->scope->catalog->by_id[dat_record_event_id(&record, big_endian)],
			record.data, record.size);
	__builtin_prefetch(record.data + 16 * CACHE_LINE_BYTES);
	walk->record = record;
	walk->count++;
	return true;
}

static HOT bool run_step_as(struct tcmd_cursor *cursor, bool big_endian)
{
	struct stream *stream = cursor->current;
	struct tcmd_record *head = &stream->head;
	struct run_walk walk = run_walk_begin(cursor);

	if (!run_walk_next(&walk, TRAIT_USUAL_START, big_endian))
		return false;

	const struct dat_record record = walk.record;
	const uint16_t id = dat_record_event_id(&record, big_endian);

	stream->page.next = record.data + record.size;
	cursor->last_key = stream->key = head->ts += record.ts - head->raw_ts;
	cursor->named_ts = stream->raw_key = stream->page.ts = head->raw_ts = record.ts;
	head->ordinal = stream->ordinal++;
	head->lost = 0;
	head->data = record.data;
	head->size = record.size;
	head->event_id = id;
	head->event = walk.scope->catalog->by_id[id];
	head->flags = record.data[2];
	return true;
}

/*
 * Moves to the next record of the current run, at a fraction of the cost of the merge. That is an
 * event with a format, of the same task and stream. Return: NULL if there is none; cursor_fetch() goes on.
 */
static HOT const struct tcmd_record *run_step(struct tcmd_cursor *cursor)
{
	struct stream *stream = cursor->current;

	if (!cursor->run_end_ts || unlikely(cursor->held || cursor_is_cut_short(cursor)))
		return NULL;
	return (unlikely(stream->page.big_endian) ? run_step_as(cursor, true) :
						    run_step_as(cursor, false)) ?
		       &stream->head :
		       NULL;
}

/* Sets has_long_runs. Return: whether runs can be passed. */
bool cursor_begin_runs(struct tcmd_cursor *cursor);

/* From the next record on, no run is long. */
static inline void cursor_shorten_runs(struct tcmd_cursor *cursor)
{
	cursor->has_long_runs = false;
}

/* The current stream has passed @count more records, up to @next and @raw_ts. Return: their bytes. */
static HOT uint32_t run_finish(struct tcmd_cursor *cursor, uint64_t count, const uint8_t *next,
			       uint64_t raw_ts)
{
	struct stream *stream = cursor->current;
	uint32_t bytes = (uint32_t)(next - stream->page.next);

	cursor->run_end_ts = 0;
	cursor->empty_runs = count ? 0 : cursor->empty_runs + 1;
	stream->page.next = next;
	stream->page.ts = raw_ts;
	stream->ordinal += count;
	stream->key += raw_ts - stream->head.raw_ts;
	cursor->named_ts = stream->raw_key += raw_ts - stream->head.raw_ts;
	cursor->last_key = stream->key;
	return bytes;
}

/* Makes the cursor go on after what has been walked. Return: its bytes, without the first record. */
static HOT uint32_t run_walk_end(struct tcmd_cursor *cursor, const struct run_walk *walk)
{
	return run_finish(cursor, walk->count, walk->record.data + walk->record.size,
			  walk->record.ts);
}

/*
 * Passes over the run that goes on from the current record, an event. A run holds only those
 * types of event that this has been called for.
 *
 * Return: its bytes, which begin directly after the current payload.
 */
uint32_t cursor_pass_run(struct tcmd_cursor *cursor);

/* Return: whether the current record and its run now stay where they are, until the loan is repaid. */
static inline bool cursor_borrow_run(struct tcmd_cursor *cursor)
{
	return cursor->current->has_lent = cursor->current->steps;
}

/* The current record and its run stay where they are, until @borrower is told to give them back. */
static inline void cursor_borrow_pages(struct tcmd_cursor *cursor, struct borrower *borrower)
{
	cursor->current->borrower = borrower;
}

/* Runs are lent under the number @present from now on, and those below @repaid are done with. */
static inline void cursor_pass_loans(struct tcmd_cursor *cursor, uint64_t present, uint64_t repaid)
{
	chunks_pass_loans(cursor->chunks, present, repaid);
}

/* Whether cursor_pass_run() has been called for the type of the current record, an event. */
static inline bool cursor_runs_have_type(const struct tcmd_cursor *cursor)
{
	return scope_traits(cursor->current->scope, cursor->current->head.event_id) & TRAIT_IN_RUNS;
}

/* Whoever has passed runs calls this at the end. It forgets those types. */
void cursor_end_runs(struct tcmd_cursor *cursor);

/* @first has its payload at @data, with the run's @bytes after it. */
static inline struct dat_page run_open(const struct tcmd_record *first, uint32_t bytes)
{
	const uint8_t *start = (const uint8_t *)first->data + first->size;

	return (struct dat_page){ start, start + bytes, first->raw_ts,
				  .big_endian = first->event->catalog->big_endian };
}

/* Turns @record into the next of its run. Return: false if it was the last. */
static inline bool run_next(struct dat_page *run, struct tcmd_record *record)
{
	struct dat_record next;

	if (!dat_page_next(run, &next))
		return false;
	record->ts += next.ts - record->raw_ts;
	record->raw_ts = next.ts;
	record->ordinal++;
	record->lost = 0;
	record->data = next.data;
	record->size = next.size;
	record->event_id = dat_record_event_id(&next, run->big_endian);
	record->event = record->event->catalog->by_id[record->event_id];
	record->flags = next.data[2];
	return true;
}

#endif

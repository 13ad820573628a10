// SPDX-License-Identifier: MIT
/* A record's way out of a cursor: the merge, the naming of its task, the stage, the filter. */
#include "cursor/cursor.h"

#include "cursor/chunks.h"
#include "cursor/feed.h"
#include "cursor/run.h"
#include "private/cursor.h"

#define NO_DEADLINE UINT64_MAX
#define PEEK_WAIT_NS (100 * NS_PER_MS)
#define PEEK_ROUNDS 64

/* Gives a head to every stream that has none. */
static void prime_streams(struct tcmd_cursor *cursor)
{
	for (size_t i = 0; i < cursor->stream_count; i++) {
		struct stream *stream = &cursor->streams[i];

		stream->picky = !stream_wants_all(stream);
		if (stream->dormant)
			continue;
		if (!cursor->started || merge_key(&cursor->merge, i) == MERGE_KEY_NONE)
			merge_update(&cursor->merge, i, stream_advance(stream));
	}
	cursor->started = true;
}

static unsigned int ms_until(uint64_t deadline_ns)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	return deadline_ns > now_ns ? MIN(1 + (deadline_ns - now_ns) / NS_PER_MS, 1000) : 0;
}

/* Return: false if the deadline passed with nothing new to merge. */
static bool refill_live(struct tcmd_cursor *cursor, uint64_t deadline_ns)
{
	unsigned int timeout_ms = ms_until(deadline_ns);
	uint64_t watermark;

	cursor->feed_ended = !feed_collect(cursor->feed, timeout_ms, &watermark);
	cursor->limit = MIN(MIN(watermark, cursor->selection.to_ts), MERGE_KEY_MAX);
	prime_streams(cursor);
	/* A source that was let past its watermark may still bring records for the window. */
	if (watermark > cursor->selection.to_ts && watermark != MERGE_KEY_MAX)
		cursor->feed_ended = true;
	return timeout_ms || cursor->feed_ended ||
	       merge_winner(&cursor->merge).key <= cursor->limit;
}

/* No head may be merged, or the cursor has to stop. Return: whether to look again. */
static bool refill(struct tcmd_cursor *cursor, uint64_t deadline_ns)
{
	bool must_stop = cursor_is_cut_short(cursor);

	if (!must_stop && cursor->feed && !cursor->feed_ended)
		return refill_live(cursor, deadline_ns);
	if (!must_stop && !cursor->started) {
		cursor->limit = MIN(cursor->selection.to_ts, MERGE_KEY_MAX);
		prime_streams(cursor);
		return true;
	}
	cursor->drained = true;
	return false;
}

static inline __attribute__((always_inline)) void release_current(struct tcmd_cursor *cursor)
{
	cursor->run_end_ts = 0;
	if (likely(cursor->current)) {
		size_t index = merge_winner(&cursor->merge).stream;

		merge_update(&cursor->merge, index, stream_advance(cursor->current));
		cursor->current = NULL;
	}
}

static inline void decode_usual_start(struct tcmd_record *record, bool big_endian)
{
	/* Every kernel starts its events with the same eight bytes. */
	record->flags = ((const uint8_t *)record->data)[2];
	record->pid = record->size >= 8 ?
			      (int32_t)load_u32((const uint8_t *)record->data + 4, big_endian) :
			      -1;
}

static __attribute__((noinline)) const struct task_name *look_up_name(struct tcmd_cursor *cursor,
								      struct scope *scope,
								      int32_t pid)
{
	if (cursor->feed && !tasks_find(scope->tasks, pid))
		feed_learn_name(cursor->feed, scope, pid);
	return tasks_name(scope->tasks, pid);
}

/* For the first record of a type, and any that is odd. Return: the type's traits. */
static __attribute__((noinline)) unsigned int decode_any_start(struct stream *stream)
{
	struct tcmd_record *record = &stream->head;

	decode_usual_start(record, stream->format.big_endian);
	if (!record->event)
		return 0;

	const struct event_layout *layout = event_layout(record->event);

	if (!layout->has_usual_start || record->size < 8) {
		record->pid = (int32_t)field_unsigned(layout->pid, record->data, record->size);
		record->flags = (uint8_t)field_unsigned(layout->flags, record->data, record->size);
	}
	return stream->scope->traits[record->event_id] |=
	       (layout->has_usual_start ? TRAIT_USUAL_START : 0) |
	       (tasks_event_teaches(record->event) ? TRAIT_TEACHES : 0);
}

static inline __attribute__((always_inline)) void decode_event(struct tcmd_cursor *cursor,
							       struct stream *stream)
{
	struct tcmd_record *record = &stream->head;
	struct scope *scope = stream->scope;
	unsigned int traits = scope_traits(scope, record->event_id);

	record->event = catalog_event_by_id(scope->catalog, record->event_id);
	if (likely(traits & TRAIT_USUAL_START && record->size >= 8))
		decode_usual_start(record, stream->format.big_endian);
	else
		traits = decode_any_start(stream);
	if (unlikely(stream->is_live))
		namer_learn(stream->namer, record);
	if (unlikely(!stream->table_name || stream->table_name->pid != record->pid ||
		     stream->table_name == &tasks_unknown))
		stream->table_name = look_up_name(cursor, scope, record->pid);
	record->comm = stream->table_name->text;
	if (traits & TRAIT_TEACHES)
		tasks_learn_record(scope->tasks, record->event, record->data, record->size);
}

/* Corrects the name of a head that will leave the merge, if it is another task's. */
static inline void check_name(struct tcmd_cursor *cursor, struct stream *stream)
{
	struct tcmd_record *record = &stream->head;

	cursor->named_ts = stream->raw_key;
	if (unlikely(record->pid != stream->named_pid ||
		     stream->raw_key >= stream->owner.until_ts)) {
		stream->named_pid = record->pid;
		stream->owner = namer_find(stream->namer, record->pid, stream->raw_key);
	}
	record->comm = stream->owner.text ?: record->comm;
}

static bool cursor_wants(const struct tcmd_cursor *cursor, const struct tcmd_record *record,
			 uint64_t ts)
{
	return ts >= cursor->wanted.from_ts && ts <= cursor->wanted.to_ts &&
	       cursor_wants_cpu(cursor, record->cpu);
}

/* Deals with a head that is no event. Return: whether it goes on as a record. */
static bool take_mark(struct tcmd_cursor *cursor, struct stream *stream)
{
	const struct tcmd_record *mark = &stream->head;

	if (mark->kind == RECORD_KIND_NAME) {
		tasks_add(stream->scope->tasks, stream->name.pid, stream->name.text,
			  stream->name.length);
		return false;
	}
	if (!stream->chosen || mark->kind == RECORD_KIND_DROPPED)
		return false;
	if (mark->kind == TCMD_RECORD_LOSS) {
		if (!stream_has_begun(stream))
			return false;
		if (cursor->is_wide && !cursor_wants(cursor, mark, mark->ts))
			return true;
		cursor->loss_count++;
		cursor->lost_events += (uint64_t)MAX(mark->lost, 0);
	}
	return true;
}

static inline __attribute__((always_inline)) const struct tcmd_record *next_merged(
	struct tcmd_cursor *cursor, uint64_t deadline_ns)
{
	for (;;) {
		release_current(cursor);

		struct merge_node winner = merge_winner(&cursor->merge);

		if (unlikely(winner.key > cursor->limit || cursor_is_cut_short(cursor))) {
			if (!refill(cursor, deadline_ns))
				return NULL;
			continue;
		}

		struct stream *stream = cursor->current = &cursor->streams[winner.stream];

		cursor->last_key = winner.key;
		if (unlikely(stream->head.kind != TCMD_RECORD_EVENT)) {
			if (take_mark(cursor, stream))
				return &stream->head;
			continue;
		}
		decode_event(cursor, stream);
		if (likely(stream->chosen && stream_head_is_due(stream))) {
			check_name(cursor, stream);
			run_begin(cursor, stream);
			return &stream->head;
		}
	}
}

static const struct tcmd_record *next_staged(struct tcmd_cursor *cursor, uint64_t deadline_ns)
{
	const struct cursor_stage *stage = &cursor->stage;

	while (!cursor->errors.failure) {
		const struct tcmd_record *record = stage->pull(stage->context);

		if (record || cursor->stage_finished)
			return record;
		record = next_merged(cursor, deadline_ns);
		if (!record && !cursor->drained)
			break;
		cursor->stage_finished = !record;
		cursor_errors_add(&cursor->errors, NULL,
				  record ? stage->push(stage->context, record) :
					   stage->finish(stage->context));
	}
	return NULL;
}

static __attribute__((noinline)) const struct tcmd_record *fetch(struct tcmd_cursor *cursor,
								 uint64_t deadline_ns)
{
	for (;;) {
		const struct tcmd_record *record = unlikely(cursor->stage.push) ?
							   next_staged(cursor, deadline_ns) :
							   next_merged(cursor, deadline_ns);

		if (unlikely(!record))
			return NULL;
		if (unlikely(record->kind != TCMD_RECORD_EVENT)) {
			if (cursor->is_wide ||
			    (cursor->gaps && record->kind != RECORD_KIND_LOSS_AHEAD))
				return record;
		} else if (!cursor->selection.filters || cursor->is_wide ||
			   selection_passes(&cursor->selection, record)) {
			return record;
		}
	}
}

const struct tcmd_record *cursor_fetch(struct tcmd_cursor *cursor)
{
	return unlikely(cursor->held) ? take_ptr(cursor->held) : fetch(cursor, NO_DEADLINE);
}

const struct tcmd_record *tcmd_cursor_next(struct tcmd_cursor *cursor)
{
	return run_step(cursor) ?: cursor_fetch(cursor);
}

bool tcmd_cursor_wait(struct tcmd_cursor *cursor, unsigned int timeout_ms)
{
	if (!cursor->feed || cursor->held)
		return true;
	cursor->held =
		fetch(cursor, timeout_ms ? clock_ns(CLOCK_MONOTONIC) + timeout_ms * NS_PER_MS : 0);
	return cursor->held || cursor->drained || cursor->errors.failure;
}

/* The stream with the next record of @buffer; its key is MERGE_KEY_NONE if there is none. */
static struct merge_node earliest_of(const struct tcmd_cursor *cursor,
				     const struct tcmd_buffer *buffer)
{
	struct merge_node earliest = merge_winner(&cursor->merge);
	const struct stream *winner = &cursor->streams[earliest.stream];

	if (likely(winner->head.buffer == buffer && winner->chosen))
		return earliest;

	const struct selected_buffer *selected = selection_find_buffer(&cursor->selection, buffer);

	earliest.key = MERGE_KEY_NONE;
	for (size_t i = selected->first_stream; i < selected->first_stream + selected->stream_count;
	     i++)
		if (cursor->streams[i].chosen && merge_key(&cursor->merge, i) < earliest.key)
			earliest = (struct merge_node){ merge_key(&cursor->merge, i), i };
	return earliest;
}

/* A live source has a moment to show what comes next. */
static void await_earliest(struct tcmd_cursor *cursor, const struct tcmd_buffer *buffer)
{
	uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + PEEK_WAIT_NS;

	for (unsigned int round = 0; round < PEEK_ROUNDS && !cursor->feed_ended; round++)
		if (earliest_of(cursor, buffer).key <= cursor->limit ||
		    !refill_live(cursor, deadline_ns))
			return;
}

const struct tcmd_record *cursor_peek(struct tcmd_cursor *cursor, const struct tcmd_buffer *buffer)
{
	if (unlikely(cursor->stage.push)) {
		if (!cursor->held)
			cursor->held = fetch(cursor, 0);
		return cursor->held && cursor->held->buffer == buffer ? cursor->held : NULL;
	}
	release_current(cursor);
	if (unlikely(cursor->feed))
		await_earliest(cursor, buffer);

	struct merge_node earliest = earliest_of(cursor, buffer);

	return earliest.key == MERGE_KEY_NONE ? NULL : &cursor->streams[earliest.stream].head;
}

void cursor_drop_peeked(struct tcmd_cursor *cursor, const struct tcmd_record *record)
{
	if (record == cursor->held)
		cursor->held = NULL;
	else
		container_of(record, struct stream, head)->head.kind = RECORD_KIND_DROPPED;
}

void cursor_read_early(struct tcmd_cursor *cursor, const struct tcmd_event *event)
{
	bool can = cursor->selection.from_ts && !cursor->started && !cursor->stage.push;

	vec_for_each(scope, &cursor->selection.scopes) {
		if (!event)
			(*scope)->early_id = NO_EVENT_ID;
		else if (can && (*scope)->catalog == event->catalog)
			(*scope)->early_id = event->id;
	}
}

void tcmd_cursor_stop(struct tcmd_cursor *cursor)
{
	atomic_store_explicit(&cursor->stopped, true, memory_order_relaxed);
}

struct tcmd_error *tcmd_cursor_seek(struct tcmd_cursor *cursor, uint64_t ts)
{
	if (cursor->feed || cursor->stage.push)
		return error_new(UNSUPPORTED, "a live or speculating cursor cannot seek");

	bool forward = cursor->started && ts > cursor->last_key && ts >= cursor->selection.from_ts;

	cursor->selection.from_ts = ts;
	cursor->run_end_ts = 0;
	selection_forget_passes(&cursor->selection);
	for (size_t i = 0; i < cursor->stream_count; i++) {
		cursor->streams[i].picky = true;
		if (!forward) {
			stream_reset(&cursor->streams[i]);
			merge_update(&cursor->merge, i, MERGE_KEY_NONE);
		}
	}
	if (!forward) {
		chunks_rewind(cursor->chunks);
		cursor->current = NULL;
		cursor->last_key = cursor->named_ts = 0;
		cursor->started = cursor->drained = false;
	}
	return NULL;
}

struct tcmd_error *tcmd_cursor_error(struct tcmd_cursor *cursor)
{
	struct cursor_errors *errors = &cursor->errors;

	if (cursor->feed)
		cursor_errors_add(errors, cursor->readers[0]->opts.observer,
				  feed_take_error(cursor->feed));
	if (errors->failure || errors->damage)
		return cursor_errors_result(errors);
	vec_for_each(scope, &cursor->selection.scopes)
		TRY(catalog_error((*scope)->catalog));
	vec_for_each(selected, &cursor->selection.buffers)
		TRY(namer_error(selected->namer));
	return NULL;
}

uint64_t tcmd_cursor_losses(const struct tcmd_cursor *cursor, uint64_t *events)
{
	if (events)
		*events = cursor->lost_events;
	return cursor->loss_count;
}

const char *tcmd_cursor_comm(struct tcmd_cursor *cursor, const struct tcmd_buffer *buffer,
			     int32_t pid)
{
	const struct selected_buffer *selected = selection_find_buffer(&cursor->selection, buffer);
	const char *name =
		cursor->named_ts ? namer_find(selected->namer, pid, cursor->named_ts).text : NULL;

	return name ?: tasks_name(selected->scope->tasks, pid)->text;
}

bool cursor_wants_cpu(const struct tcmd_cursor *cursor, uint32_t cpu)
{
	const struct selection *selection = &cursor->selection;

	return !selection->cpus || (cpu < selection->cpu_count && selection->cpus[cpu]);
}

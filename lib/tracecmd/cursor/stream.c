// SPDX-License-Identifier: MIT
#include "cursor/stream.h"

#include "expr/stacks.h"

/* Over two years: more than any step that a clock is likely to take. */
#define KEY_SHIFT_PER_STEP (1ULL << 56)

void stream_step_back(struct stream *stream, uint64_t key)
{
	if (stream->key - key < CLOCK_STEP_NS || key > MERGE_KEY_MAX - KEY_SHIFT_PER_STEP)
		return;
	stream->key_shift += KEY_SHIFT_PER_STEP;
	stream->key = MAX(stream->key, key + KEY_SHIFT_PER_STEP);
}

void stream_reset(struct stream *stream)
{
	stream->key = stream->key_shift = stream->ordinal = 0;
	stream->has_warned = stream->is_awake = false;
	stream->lost = 0;
	stream->page = (struct dat_page){};
	stream->next_page = stream->pages_end = NULL;
	stream->skipped = NULL;
	stream->table_name = NULL;
	stream->wanted_levels = 0;
	stream->raw_key = stream->owner.until_ts = 0;
}

static uint64_t corrected(const struct stream *stream, uint64_t raw_ts)
{
	return dat_clock_correct(stream->clock, stream->head.cpu, raw_ts);
}

/* Records up to @raw_ts have been passed over. */
static void pass_time(struct stream *stream, uint64_t raw_ts)
{
	stream->raw_key = MAX(stream->raw_key, raw_ts);
	stream_reach(stream, corrected(stream, raw_ts));
}

static unsigned int chunk_interest(const struct stream *stream, const struct dat_summary *summary)
{
	unsigned int interest = 0;

	for (uint32_t i = 0; i < summary->id_count; i++)
		interest |= stream->scope->interest[dat_summary_id(summary, i)];
	return interest;
}

static bool chunk_has_id(const struct dat_summary *summary, uint32_t id)
{
	for (uint32_t i = 0; id != NO_EVENT_ID && i < summary->id_count; i++)
		if (dat_summary_id(summary, i) == id)
			return true;
	return false;
}

bool stream_wants_chunk(const struct stream *stream, const struct dat_summary *summary,
			const struct dat_summary *previous, uint64_t reached_ts)
{
	if (!stream->picky ||
	    (!summary->has_names && summary_teaches_names(stream->scope->catalog, summary)))
		return true;
	/* A correction that wraps around, or is not one line, makes the summary's range useless. */
	if (corrected(stream, summary->min_ts) > corrected(stream, summary->max_ts))
		return true;
	if (stream->head.cpu < stream->clock->shift.cpu_count &&
	    stream->clock->shift.cpus[stream->head.cpu].count > 1)
		return true;
	if (!stream->chosen)
		return false;
	if (corrected(stream, reached_ts) < stream->selection->from_ts &&
	    !chunk_has_id(summary, stream->scope->early_id))
		return false;
	if (!stream->scope->interest || summary->loss_marks)
		return true;

	unsigned int interest = chunk_interest(stream, summary);

	if (interest & INTEREST_WANTED)
		return true;
	return (interest & INTEREST_STACK) && previous &&
	       (chunk_interest(stream, previous) & INTEREST_WANTED);
}

bool stream_ends_before(const struct stream *stream, uint64_t raw_ts)
{
	return corrected(stream, raw_ts) > stream->selection->to_ts;
}

static bool teaches_new_name(const struct stream *stream, uint16_t id, const void *data,
			     uint32_t size)
{
	const struct scope *scope = stream->scope;
	const struct tcmd_event *event = catalog_event_by_id(scope->catalog, id);

	if (stream->is_live && namer_needs_event(stream->namer, id))
		return true;
	if (!event || !tasks_event_teaches(event))
		return false;

	const struct event_layout *layout = event_layout(event);

	for (unsigned int i = 0; i < layout->task_count; i++)
		if (!tasks_find(scope->tasks,
				(int32_t)field_number(layout->tasks[i].pid, data, size)))
			return true;
	return false;
}

/* Every kernel starts its events with the same eight bytes. */
static uint8_t level_of(const uint8_t *payload)
{
	return level_bit(payload[2]);
}

static bool wants_head(struct stream *stream)
{
	const struct tcmd_record *head = &stream->head;
	bool wanted = stream->chosen && stream_head_is_due(stream);

	if (wanted && stream->scope->interest) {
		uint8_t interest = stream->scope->interest[head->event_id];
		uint8_t level = level_of(head->data);

		/* After a wanted event, the filter must see its stacks and the event that ends them. */
		wanted = interest == INTEREST_WANTED || (stream->wanted_levels & level);
		if (!event_is_stack(catalog_event_by_id(stream->scope->catalog, head->event_id)))
			stream->wanted_levels = interest == INTEREST_WANTED ?
							stream->wanted_levels | level :
							stream->wanted_levels & ~level;
	}
	return wanted || teaches_new_name(stream, head->event_id, head->data, head->size);
}

static uint64_t set_mark(struct stream *stream, uint8_t kind, uint64_t raw_ts, int64_t lost)
{
	stream->head = (struct tcmd_record){
		.ts = corrected(stream, raw_ts),
		.raw_ts = raw_ts,
		.ordinal = stream->ordinal,
		.lost = lost,
		.buffer = stream->head.buffer,
		.comm = tasks_unknown.text,
		.cpu = stream->head.cpu,
		.pid = -1,
		.kind = kind,
	};
	return stream->key;
}

/* A loss is dated by the record after it, so that it merges directly before that record. */
static uint64_t set_loss(struct stream *stream)
{
	struct dat_page ahead = stream->page;
	struct dat_record first = { .ts = ahead.ts };
	int64_t lost = stream->page.lost;

	dat_page_next(&ahead, &first);
	if (lost < 0 || stream->lost < 0 ||
	    __builtin_add_overflow(stream->lost, lost, &stream->lost))
		stream->lost = TCMD_LOST_UNKNOWN;
	stream_reach(stream, corrected(stream, first.ts));
	if (!stream_has_begun(stream))
		stream->lost = 0;
	return set_mark(stream, TCMD_RECORD_LOSS, first.ts, lost);
}

static void begin_skip(struct stream *stream, const struct dat_summary *summary)
{
	stream->skipped = summary;
	stream->names = bytes_over(summary->names.data, summary->names.size, false, "index");
	stream->name.raw_ts = 0;
	stream->ordinal += summary->records;
	if (summary->records) {
		stream->lost = 0;
		stream->wanted_levels = 0;
	}
}

/* Return: true if the head is now a name of the skipped chunk; false once there are no more. */
static bool next_skipped_name(struct stream *stream)
{
	while (names_next(&stream->names, &stream->name)) {
		if (tasks_find(stream->scope->tasks, stream->name.pid))
			continue;
		stream_reach(stream, corrected(stream, stream->name.raw_ts));
		stream->head.kind = RECORD_KIND_NAME;
		return true;
	}
	if (stream->skipped->records)
		pass_time(stream, stream->skipped->max_ts);
	stream->skipped = NULL;
	return false;
}

/*
 * Like dat_page_next(), but passes over records that their id rules out. With a narrow filter
 * nearly all time is spent here, so the state is in locals and the byte order is a constant.
 */
static inline bool next_of_interest_as(struct stream *stream, bool big_endian,
				       struct dat_record *ret)
{
	const uint8_t *interest = stream->scope->interest;
	const uint8_t wanted_levels = stream->wanted_levels;
	struct dat_page page = stream->page;
	struct dat_record record;
	uint64_t passed = 0, max_ts = 0;
	bool found;

	page.big_endian = big_endian;
	while ((found = dat_page_next(&page, &record))) {
		uint16_t id = dat_record_event_id(&record, big_endian);

		if ((unlikely(interest[id]) &&
		     (interest[id] != INTEREST_NAMES ||
		      teaches_new_name(stream, id, record.data, record.size))) ||
		    (unlikely(wanted_levels) && (wanted_levels & level_of(record.data)))) {
			*ret = record;
			break;
		}
		passed++;
		max_ts = MAX(max_ts, record.ts);
	}
	stream->page = page;
	if (passed) {
		stream->ordinal += passed;
		stream->lost = 0;
		pass_time(stream, max_ts);
	}
	return found;
}

static __attribute__((flatten)) bool next_of_interest(struct stream *stream, struct dat_record *ret)
{
	return stream->page.big_endian ? next_of_interest_as(stream, true, ret) :
					 next_of_interest_as(stream, false, ret);
}

/* Return: true if the head is now a record of the open page. */
static bool next_in_page(struct stream *stream)
{
	struct dat_record record;

	while (stream->scope->interest ? next_of_interest(stream, &record) :
					 dat_page_next(&stream->page, &record)) {
		stream_take(stream, &record);
		if (stream_wants_all(stream))
			stream->picky = false;
		if (!stream->picky || wants_head(stream))
			return true;
	}
	return false;
}

uint64_t stream_advance_slowly(struct stream *stream)
{
	for (;;) {
		struct supply_item item = {};

		if (stream->skipped ? next_skipped_name(stream) : next_in_page(stream))
			return stream->key;
		if (stream->page.damaged) {
			stream->page.damaged = false;
			stream->supply->bad_page(stream);
			return set_mark(stream, TCMD_RECORD_DAMAGE, stream->head.raw_ts, 0);
		}
		if (stream->next_page != stream->pages_end) {
			dat_page_open(&stream->page, &stream->format, stream->next_page);
			if (stream->page.lost && stream->warns_of_losses && !stream->has_warned) {
				stream->has_warned = true;
				stream->page = (struct dat_page){};
				return set_mark(stream, RECORD_KIND_LOSS_AHEAD, stream->head.raw_ts,
						0);
			}
			stream->has_warned = false;
			stream->next_page += stream->format.page_bytes;
			if (stream->page.lost)
				return set_loss(stream);
			continue;
		}
		if (stream->key > stream->selection->to_ts)
			return MERGE_KEY_NONE;
		if (unlikely(stream->start_key && !stream->is_awake)) {
			stream->is_awake = true;
			stream_reach(stream, stream->start_key);
			return set_mark(stream, RECORD_KIND_DROPPED, 0, 0);
		}
		if (stream->borrower)
			stream->borrower->give_back(stream->borrower);
		stream->borrower = NULL;

		switch (stream->supply->next(stream, &item)) {
		case SUPPLY_PAGES:
			stream->steps = item.steps;
			stream->steps_ordinal = stream->ordinal;
			stream->next_page = item.pages;
			stream->pages_end = item.pages + item.bytes;
			break;
		case SUPPLY_SKIPPED:
			begin_skip(stream, item.summary);
			break;
		case SUPPLY_DAMAGE:
			return set_mark(stream, TCMD_RECORD_DAMAGE, stream->head.raw_ts, 0);
		case SUPPLY_NOTHING:
			return MERGE_KEY_NONE;
		}
	}
}

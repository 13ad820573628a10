// SPDX-License-Identifier: MIT
/* Marks as Perfetto's track events. That is most of an export's work, so a worker does it. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "timeline/perfetto/packets.h"

#define BATCH_BYTES (2 * MIB)

enum {
	EVENT_ANNOTATIONS = 4,
	EVENT_TYPE = 9,
	EVENT_NAME = 10,
	EVENT_TRACK_UUID = 11,
	EVENT_COUNTER_VALUE = 30,
	TYPE_BEGIN = 1,
	TYPE_END = 2,
	TYPE_INSTANT = 3,
	TYPE_COUNTER = 4,
	ANNOTATION_NAME = 1,
	ANNOTATION_INT = 4,
	ANNOTATION_STRING = 17,
};

/* In a batch, its name follows, then its details, their text, and its records. */
struct track_event {
	uint64_t track, ts;
	union {
		int64_t value; /* of a counter */
		uint64_t key; /* equal where the records' fields are; 0 if that says too little */
	};
	uint32_t machine, name_bytes, detail_count, text_bytes;
	uint8_t type, record_count;
};

/* The annotations of some recent records. Most records repeat an earlier one's fields. */
#define REMEMBERED_BITS 16
#define SLOTS_AHEAD 8

struct remembered {
	uint64_t key; /* 0 if it is empty */
	uint8_t length;
	char bytes[CACHE_LINE_BYTES - sizeof(uint64_t) - 1];
};

static uint64_t text_number(struct sequence *sequence, enum table table, const char *text,
			    size_t length)
{
	uint64_t key = XXH3_64bits(text, length);

	return entry_find(sequence, table, key) ?:
		       entry_add_text(sequence, table, key, (struct field_span){ text, length });
}

static void annotate(struct sequence *sequence, const struct detail *details, size_t count,
		     const char *text)
{
	for (const struct detail *detail = details; count--; detail++) {
		uint64_t name = entry_of_name(sequence, TABLE_ANNOTATION_NAMES, detail->name);
		uint64_t value = !detail->is_text ?
					 (uint64_t)detail->value :
					 text_number(sequence, TABLE_ANNOTATION_VALUES,
						     detail->length ? text + detail->value : "",
						     detail->length);

		protobuf_two_numbers(sequence->writer->out, EVENT_ANNOTATIONS, ANNOTATION_NAME,
				     name, detail->is_text ? ANNOTATION_STRING : ANNOTATION_INT,
				     value);
	}
}

static uint16_t slot_of(uint64_t key)
{
	return (uint16_t)(key >> (64 - REMEMBERED_BITS));
}

static void add_fields(struct mark_writer *marks, struct sequence *sequence,
		       const struct track_event *event, const char **at)
{
	struct remembered *remembered = &marks->remembered[slot_of(event->key)];
	struct detail_list *fields = &marks->details.list;
	struct buf *out = &marks->out;
	struct tcmd_record records[2];
	size_t start = out->len;

	if (marks->passed_slots.count > ++marks->next_slot + SLOTS_AHEAD)
		__builtin_prefetch(&marks->remembered[marks->passed_slots.items[marks->next_slot +
										SLOTS_AHEAD]]);
	for (unsigned int i = 0; i < event->record_count; i++)
		records[i] = relay_next_record(at);
	if (event->key && remembered->key == event->key)
		return buf_add(out, remembered->bytes, remembered->length);
	fields->all.count = fields->text.len = 0;
	details_add_records(&marks->details, records, event->record_count > 1 ? &records[1] : NULL);
	annotate(sequence, fields->all.items, fields->all.count, fields->text.data);
	if (out->len - start <= sizeof(remembered->bytes) && !out->failed) {
		remembered->key = event->key;
		remembered->length = (uint8_t)(out->len - start);
		memcpy(remembered->bytes, out->data + start, remembered->length);
	}
}

static void add_labels(struct mark_writer *marks, struct sequence *sequence,
		       const struct track_event *event, const char **at)
{
	const char *name = relay_next(at, event->name_bytes);
	const struct detail *details = relay_next(at, event->detail_count * sizeof(*details));

	protobuf_number(&marks->out, EVENT_NAME,
			text_number(sequence, TABLE_EVENT_NAMES, name, event->name_bytes));
	annotate(sequence, details, event->detail_count, relay_next(at, event->text_bytes));
	if (event->record_count)
		add_fields(marks, sequence, event, at);
}

static void write_batch(struct relay *relay, const char *at, const char *end)
{
	struct mark_writer *marks = container_of(relay, struct mark_writer, relay);
	struct buf *out = &marks->out;

	while (at < end) {
		const struct track_event *event = relay_next(&at, sizeof(*event));
		struct sequence *sequence = sequence_of(&marks->writer, event->machine);

		if (!sequence)
			return;

		struct nesting nesting = open_payload(out, sequence, event->ts, PACKET_TRACK_EVENT);

		protobuf_number(out, EVENT_TRACK_UUID, event->track);
		protobuf_number(out, EVENT_TYPE, event->type);
		if (event->type == TYPE_COUNTER)
			protobuf_number(out, EVENT_COUNTER_VALUE, (uint64_t)event->value);
		else if (event->type != TYPE_END)
			add_labels(marks, sequence, event, &at);
		protobuf_close(out, nesting.payload);
		packet_add_entries(&marks->writer);
		protobuf_close(out, nesting.packet);
	}
}

static void collect(struct perfetto *perfetto)
{
	struct mark_writer *marks = &perfetto->marks;
	struct buf *out = perfetto->timeline.format.out;

	relay_wait(&marks->relay);
	buf_add(out, marks->out.data, marks->out.len);
	out->failed |= marks->out.failed || details_have_failed(&marks->details);
	marks->out.len = 0;
}

static void pass_batch(struct perfetto *perfetto)
{
	struct mark_writer *marks = &perfetto->marks;
	struct slot_list full = marks->slots;

	collect(perfetto);
	marks->slots = marks->passed_slots;
	marks->passed_slots = full;
	marks->slots.count = marks->next_slot = 0;
	perfetto->timeline.format.out->failed |= !relay_pass(&marks->relay);
}

/* Return: the event, which has neither labels nor a value yet; NULL without memory. */
static struct track_event *add_event(struct relay *relay, const struct mark *mark, uint8_t type)
{
	struct track_event *event = relay_reserve(relay, sizeof(*event));

	if (event)
		*event =
			(struct track_event){ track_uuid(&mark->track),
					      type == TYPE_END ? mark->end_ts : mark->ts,
					      .machine = mark->track.machine->index, .type = type };
	return event;
}

void perfetto_end_slice(struct timeline *timeline, const struct mark *mark)
{
	add_event(&perfetto_of(timeline)->marks.relay, mark, TYPE_END);
}

static uint64_t key_of(struct mark_writer *marks, const struct mark *mark)
{
	uint64_t first = mark->first ? relay_key(&marks->relay, mark->first) : 0;
	uint64_t last = mark->last ? relay_key(&marks->relay, mark->last) : 1;

	/* Each machine has its own numbers for texts. */
	return first && last ? key_mix(first + mark->track.machine->index, last) : 0;
}

void perfetto_take_mark(struct timeline *timeline, const struct mark *mark)
{
	struct relay *relay = &perfetto_of(timeline)->marks.relay;
	const struct detail_list *details = mark->details;
	uint64_t key = key_of(&perfetto_of(timeline)->marks, mark);
	struct track_event *event = add_event(relay, mark,
					      mark->kind == MARK_COUNTER ? TYPE_COUNTER :
					      mark->end_ts > mark->ts	 ? TYPE_BEGIN :
									   TYPE_INSTANT);

	if (event && event->type == TYPE_COUNTER) {
		event->value = mark->value;
	} else if (event) {
		event->key = key;
		event->name_bytes = (uint32_t)mark->name.length;
		event->detail_count = (uint32_t)details->all.count;
		event->text_bytes = (uint32_t)details->text.len;
		event->record_count = !!mark->first + !!mark->last;
		relay_add(relay, mark->name.data, mark->name.length);
		relay_add(relay, details->all.items, details->all.count * sizeof(struct detail));
		relay_add(relay, details->text.data, details->text.len);
		if (mark->first) {
			relay->open.failed |=
				!vec_push(&perfetto_of(timeline)->marks.slots, slot_of(key));
			relay_add_record(relay, mark->first);
		}
		if (mark->last)
			relay_add_record(relay, mark->last);
	}
	if (relay->open.len >= BATCH_BYTES)
		pass_batch(perfetto_of(timeline));
}

bool perfetto_init_marks(struct perfetto *perfetto, const struct tcmd_cursor *cursor)
{
	struct mark_writer *marks = &perfetto->marks;

	relay_init(&marks->relay, cursor, &marks->details.messages, write_batch);
	marks->writer = (struct packet_writer){ &marks->out, &perfetto->timeline.format, true };
	marks->remembered =
		aligned_alloc(CACHE_LINE_BYTES, sizeof(struct remembered) << REMEMBERED_BITS);
	return marks->remembered &&
	       memset(marks->remembered, 0, sizeof(struct remembered) << REMEMBERED_BITS);
}

void perfetto_finish_marks(struct perfetto *perfetto)
{
	pass_batch(perfetto);
	collect(perfetto);
}

void perfetto_destroy_marks(struct perfetto *perfetto)
{
	struct mark_writer *marks = &perfetto->marks;

	relay_deinit(&marks->relay);
	packet_writer_deinit(&marks->writer);
	buf_deinit(&marks->out);
	free(marks->remembered);
	vec_deinit(&marks->slots);
	vec_deinit(&marks->passed_slots);
	details_deinit(&marks->details);
}

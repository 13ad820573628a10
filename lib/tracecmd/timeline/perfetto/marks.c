// SPDX-License-Identifier: MIT
/* Marks as Perfetto's track events. That is most of an export's work, so a worker does it. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/large.h"
#include "timeline/perfetto/packets.h"

#define BATCH_BYTES (1 * MIB)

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

/* Most marks have the name and the fields of a recent one, so their bytes are remembered in a slot. */
#define SLOT_BITS 16
#define SLOTS (1U << SLOT_BITS)
#define SLOTS_AHEAD 8

struct labels {
	uint32_t length;
	union {
		char bytes[CACHE_LINE_BYTES - sizeof(void *)];
		char *long_bytes; /* if they do not fit */
	};
};

/* All the slots, then all their keys. */
#define TABLE_BYTES (SLOTS * (sizeof(struct labels) + sizeof(uint64_t)))

enum label_source {
	LABELS_NONE,
	LABELS_FOLLOW,
	LABELS_FOLLOW_FOR_SLOT,
	LABELS_IN_SLOT,
};

/* In a batch, a counter's value or the labels may follow. */
struct track_event {
	uint64_t track, ts;
	uint32_t machine;
	uint8_t type, labels;
};

/* The name follows, then the details, their text, and the records. */
struct label_sizes {
	uint32_t name_bytes, detail_count, text_bytes, record_count;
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

static void encode_labels(struct mark_writer *marks, struct sequence *sequence, const char **at)
{
	const struct label_sizes *sizes = relay_next(at, sizeof(*sizes));
	const char *name = relay_next(at, sizes->name_bytes);
	const struct detail *details = relay_next(at, sizes->detail_count * sizeof(*details));
	struct detail_list *fields = &marks->details.list;
	struct tcmd_record records[2];

	protobuf_number(&marks->out, EVENT_NAME,
			text_number(sequence, TABLE_EVENT_NAMES, name, sizes->name_bytes));
	annotate(sequence, details, sizes->detail_count, relay_next(at, sizes->text_bytes));
	if (!sizes->record_count)
		return;
	for (unsigned int i = 0; i < sizes->record_count; i++)
		records[i] = relay_next_record(at);
	fields->all.count = fields->text.len = 0;
	details_add_records(&marks->details, records, sizes->record_count > 1 ? &records[1] : NULL);
	annotate(sequence, fields->all.items, fields->all.count, fields->text.data);
}

static bool is_long(const struct labels *labels)
{
	return labels->length > sizeof(labels->bytes);
}

static void forget(struct labels *labels)
{
	if (is_long(labels))
		free(labels->long_bytes);
	labels->length = 0;
}

/* What has been appended to @out from @start on. */
static void remember(struct labels *labels, struct buf *out, size_t start)
{
	size_t length = out->len - start;

	forget(labels);

	char *copy = length > sizeof(labels->bytes) ? labels->long_bytes = malloc(length) :
						      labels->bytes;

	out->failed |= !copy;
	if (!copy || !length)
		return;
	memcpy(copy, out->data + start, length);
	labels->length = (uint32_t)length;
}

static void add_labels(struct mark_writer *marks, struct sequence *sequence,
		       enum label_source source, const char **at)
{
	const struct slot_list *slots = &marks->passed_slots;
	size_t start = marks->out.len;

	if (source != LABELS_IN_SLOT)
		encode_labels(marks, sequence, at);
	if (source == LABELS_FOLLOW)
		return;

	struct labels *labels = &marks->labels[slots->items[marks->next_slot++]];

	if (marks->next_slot + SLOTS_AHEAD < slots->count)
		__builtin_prefetch(&marks->labels[slots->items[marks->next_slot + SLOTS_AHEAD]]);
	if (source == LABELS_IN_SLOT)
		buf_add(&marks->out, is_long(labels) ? labels->long_bytes : labels->bytes,
			labels->length);
	else
		remember(labels, &marks->out, start);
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

		/* The exporting thread had these bytes last. */
		__builtin_prefetch(out->data + out->len + RELAY_AHEAD_BYTES, 1);

		struct nesting nesting = open_payload(out, sequence, event->ts, PACKET_TRACK_EVENT);

		protobuf_number(out, EVENT_TRACK_UUID, event->track);
		protobuf_number(out, EVENT_TYPE, event->type);
		if (event->type == TYPE_COUNTER)
			protobuf_number(out, EVENT_COUNTER_VALUE,
					*(const uint64_t *)relay_next(&at, sizeof(uint64_t)));
		else if (event->labels != LABELS_NONE)
			add_labels(marks, sequence, event->labels, &at);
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
	out->failed |= details_have_failed(&marks->details);
	perfetto->timeline.format.append(&perfetto->timeline.format, &marks->out);
}

static uint16_t slot_of(uint64_t key)
{
	return (uint16_t)(key >> (64 - SLOT_BITS));
}

/*
 * Looking at a slot waits for memory, so it is put off until the next mark. If the slot has the last
 * one's labels, they are taken off the batch again.
 */
static inline void settle_labels(struct mark_writer *marks)
{
	struct buf *batch = &marks->relay.open;
	uint64_t key = marks->last_key;

	marks->last_key = 0;
	if (!key || (batch->failed |= !vec_push(&marks->slots, slot_of(key))))
		return;
	if (marks->keys[slot_of(key)] == key) {
		((struct track_event *)(void *)(batch->data + marks->last_start))->labels =
			LABELS_IN_SLOT;
		batch->len = marks->last_start + relay_room(sizeof(struct track_event));
	}
	marks->keys[slot_of(key)] = key;
}

static void pass_batch(struct perfetto *perfetto)
{
	struct mark_writer *marks = &perfetto->marks;

	settle_labels(marks);

	struct slot_list full = marks->slots;

	collect(perfetto);
	marks->slots = marks->passed_slots;
	marks->passed_slots = full;
	marks->slots.count = marks->next_slot = 0;
	perfetto->timeline.format.out->failed |= !relay_pass(&marks->relay);
}

static inline void add_event(struct relay *relay, const struct mark *mark, uint8_t type,
			     enum label_source labels)
{
	struct track_event *event = relay_reserve(relay, sizeof(*event));

	if (event)
		*event = (struct track_event){ track_uuid(&mark->track),
					       type == TYPE_END ? mark->end_ts : mark->ts,
					       mark->track.machine->index, type, labels };
}

void perfetto_end_slice(struct timeline *timeline, const struct mark *mark)
{
	struct mark_writer *marks = &perfetto_of(timeline)->marks;

	settle_labels(marks);
	add_event(&marks->relay, mark, TYPE_END, LABELS_NONE);
}

/* Equal for marks with the same labels; 0 where that is not known, or not likely. */
static uint64_t key_of(struct mark_writer *marks, const struct mark *mark)
{
	if (!mark->first || mark->details->all.count)
		return 0;

	uint64_t first = relay_key(&marks->relay, mark->first);
	uint64_t last = mark->last ? relay_key(&marks->relay, mark->last) : 1;

	if (!first || !last)
		return 0;

	/* Most are named after their event, which is in the first key. */
	uint64_t name = mark->name.data == mark->first->event->name ?
				0 :
				XXH3_64bits(mark->name.data, mark->name.length);

	/* Each machine has its own numbers for texts. */
	return first + (last << 1 | last >> 63) + name + mark->track.machine->index;
}

static void relay_labels(struct relay *relay, const struct mark *mark)
{
	const struct detail_list *details = mark->details;
	struct label_sizes *sizes = relay_reserve(relay, sizeof(*sizes));

	if (sizes)
		*sizes = (struct label_sizes){ (uint32_t)mark->name.length,
					       (uint32_t)details->all.count,
					       (uint32_t)details->text.len,
					       !!mark->first + !!mark->last };
	relay_add(relay, mark->name.data, mark->name.length);
	relay_add(relay, details->all.items, details->all.count * sizeof(struct detail));
	relay_add(relay, details->text.data, details->text.len);
	if (mark->first)
		relay_add_record(relay, mark->first);
	if (mark->last)
		relay_add_record(relay, mark->last);
}

void perfetto_take_mark(struct timeline *timeline, const struct mark *mark)
{
	struct mark_writer *marks = &perfetto_of(timeline)->marks;
	struct relay *relay = &marks->relay;
	uint64_t key = mark->kind == MARK_COUNTER ? 0 : key_of(marks, mark);

	__builtin_prefetch(&marks->keys[slot_of(key)], 1);
	settle_labels(marks);
	if (relay->open.len >= BATCH_BYTES)
		pass_batch(perfetto_of(timeline));
	if (mark->kind == MARK_COUNTER) {
		add_event(relay, mark, TYPE_COUNTER, LABELS_NONE);
		relay_add(relay, &mark->value, sizeof(mark->value));
		return;
	}
	marks->last_key = key;
	marks->last_start = relay->open.len;
	add_event(relay, mark, mark->end_ts > mark->ts ? TYPE_BEGIN : TYPE_INSTANT,
		  key ? LABELS_FOLLOW_FOR_SLOT : LABELS_FOLLOW);
	relay_labels(relay, mark);
}

bool perfetto_init_marks(struct perfetto *perfetto, const struct tcmd_cursor *cursor)
{
	struct mark_writer *marks = &perfetto->marks;

	relay_init(&marks->relay, cursor, &marks->details.messages, write_batch);
	marks->writer = (struct packet_writer){ &marks->out, &perfetto->timeline.format, true };
	marks->labels = large_table_alloc(TABLE_BYTES);
	marks->keys = marks->labels ? (uint64_t *)(marks->labels + SLOTS) : NULL;
	return marks->labels;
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
	for (size_t i = 0; marks->labels && i < SLOTS; i++)
		forget(&marks->labels[i]);
	large_table_free(marks->labels, TABLE_BYTES);
	vec_deinit(&marks->slots);
	vec_deinit(&marks->passed_slots);
	details_deinit(&marks->details);
}

/* SPDX-License-Identifier: MIT */
/*
 * Perfetto's protobuf: a run of packets, in two sequences for each machine. The field numbers in
 * this folder are those of protos/perfetto/trace/ in google/perfetto. Readers sort by time.
 */
#ifndef TIMELINE_PERFETTO_PACKETS_H
#define TIMELINE_PERFETTO_PACKETS_H

#include "timeline/perfetto/protobuf.h"
#include "timeline/relay.h"
#include "timeline/timeline.h"

enum {
	PACKET_FTRACE_EVENTS = 1,
	PACKET_CLOCK_SNAPSHOT = 6,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_SYSTEM_INFO = 45,
	PACKET_CLOCK_ID = 58,
	PACKET_DEFAULTS = 59,
	PACKET_TRACK_DESCRIPTOR = 60,
	PACKET_PERF_SAMPLE = 66,
	PACKET_MACHINE_ID = 98,
};

/* The tables of InternedData. An entry is sent once, and then stood for by its number. */
enum table {
	TABLE_EVENT_NAMES = 2,
	TABLE_ANNOTATION_NAMES = 3,
	TABLE_FUNCTION_NAMES = 5,
	TABLE_FRAMES = 6,
	TABLE_CALLSTACKS = 7,
	TABLE_MAPPING_PATHS = 17,
	TABLE_MAPPINGS = 19,
	TABLE_ANNOTATION_VALUES = 29,
	TABLES,
};

/*
 * Perfetto's default clock, and the first of a sequence's own, on which each time adds to the last.
 * Those take fewer bytes but only rise, so there are several, for the starts of slices.
 */
#define CLOCK_ABSOLUTE 6
#define CLOCK_INCREMENTAL 64
#define INCREMENTAL_CLOCKS 6

struct sequence {
	struct packet_writer *writer; /* NULL until its first packet */
	uint32_t machine; /* its index: the model keeps writing to the machine itself */
	uint32_t id;
	uint64_t last_ts[INCREMENTAL_CLOCKS]; /* only the first machine uses them */
	struct map numbers[TABLES];
	uint64_t counts[TABLES];
};

/* One thread's packets. */
struct packet_writer {
	struct buf *out;
	const struct export_format *format;
	bool is_for_marks;
	VEC(struct sequence) sequences; /* by machine */
	struct buf entries; /* for the next packet that has them sent */
	struct buf entry; /* scratch */
};

/* See sched.c. */
struct machine_events {
	struct cpu_events *cpus;
	uint32_t cpu_count;
	bool has_switches; /* that were asked for */
	bool has_stepped;
};

/* Where a batch's marks are remembered, in order, for fetching them ahead. */
struct slot_list {
	uint16_t *items;
	size_t count, cap;
};

/* See marks.c. All from @writer on is the worker's. */
struct mark_writer {
	struct relay relay;
	struct slot_list slots;
	uint64_t *keys; /* by slot: of what the worker has there, or soon will */
	uint64_t last_key; /* of the last mark, until its slot has been looked at; else 0 */
	size_t last_start; /* in the open batch */
	char apart[CACHE_LINE_BYTES]; /* what follows is the worker's */
	struct packet_writer writer;
	struct buf out;
	struct details details;
	struct labels *labels; /* by slot */
	struct slot_list passed_slots;
	size_t next_slot;
	char apart_from_next[CACHE_LINE_BYTES];
};

struct perfetto {
	struct timeline timeline;
	struct packet_writer writer;
	struct slab machines; /* of struct machine_events */
	struct buf frames; /* scratch */
	struct thread_state wait; /* that the present record has ended, if it has a task */
	struct wakeup wakeup; /* of that */
	struct mark_writer marks;
};

static inline struct perfetto *perfetto_of(struct timeline *timeline)
{
	return container_of(timeline, struct perfetto, timeline);
}

void packet_writer_deinit(struct packet_writer *writer);

struct sequence *sequence_start(struct packet_writer *writer, uint32_t machine);

/* NULL without memory. */
static inline struct sequence *sequence_of(struct packet_writer *writer, uint32_t machine)
{
	if (likely(machine < writer->sequences.count && writer->sequences.items[machine].writer))
		return &writer->sequences.items[machine];
	return sequence_start(writer, machine);
}

/* Return: what protobuf_close() needs. */
static inline size_t packet_open(struct buf *out, const struct sequence *sequence)
{
	size_t start = protobuf_open(out, 1);

	protobuf_number(out, PACKET_SEQUENCE_ID, sequence->id);
	if (sequence->machine)
		protobuf_number(out, PACKET_MACHINE_ID, sequence->machine);
	return start;
}

static inline void packet_add_time(struct buf *out, struct sequence *sequence, uint64_t ts)
{
	if (sequence->machine)
		return protobuf_number(out, PACKET_TIMESTAMP, ts);
	for (unsigned int i = 0; i < INCREMENTAL_CLOCKS; i++) {
		if (ts < sequence->last_ts[i])
			continue;
		protobuf_number(out, PACKET_TIMESTAMP, ts - sequence->last_ts[i]);
		if (i)
			protobuf_number(out, PACKET_CLOCK_ID, CLOCK_INCREMENTAL + i);
		sequence->last_ts[i] = ts;
		return;
	}
	protobuf_number(out, PACKET_TIMESTAMP, ts);
	protobuf_number(out, PACKET_CLOCK_ID, CLOCK_ABSOLUTE);
}

/* Of the two messages that hold a descriptor or an event. */
struct nesting {
	size_t packet, payload;
};

static inline struct nesting open_payload(struct buf *out, struct sequence *sequence, uint64_t ts,
					  unsigned int field)
{
	size_t packet = packet_open(out, sequence);

	packet_add_time(out, sequence, ts);
	return (struct nesting){ packet, protobuf_open(out, field) };
}

/* Adds the entries that have been made since the last call. */
static inline void packet_add_entries(struct packet_writer *writer)
{
	if (writer->entries.len || writer->entries.failed)
		protobuf_move(writer->out, PACKET_INTERNED_DATA, &writer->entries);
}

/* What a track's id is made from, in its lowest two bits. */
enum uuid_kind {
	UUID_TRACK,
	UUID_THREAD,
	UUID_PROCESS,
	UUID_MACHINE,
};

static inline uint64_t uuid(enum uuid_kind kind, uint32_t id)
{
	return (uint64_t)id << 2 | kind;
}

/* A task's markers and instants are on the thread's own track. */
static inline uint64_t track_uuid(const struct track *track)
{
	return track->task && track->kind == TRACK_EVENTS ? uuid(UUID_THREAD, track->task->id) :
							    uuid(UUID_TRACK, track->id);
}

/* The number of the entry with @key, or 0. */
static inline uint64_t entry_find(const struct sequence *sequence, enum table table, uint64_t key)
{
	const struct map_entry *entry = map_find(&sequence->numbers[table], key);

	return entry ? entry->value : 0;
}

/* Makes an entry of @fields, and leaves those empty. Return: its number. */
uint64_t entry_add(struct sequence *sequence, enum table table, uint64_t key, struct buf *fields);

/* Likewise, for an entry that is only a text. */
uint64_t entry_add_text(struct sequence *sequence, enum table table, uint64_t key,
			struct field_span text);

/* The entry for @name, whose address stands for it throughout the export. */
static inline uint64_t entry_of_name(struct sequence *sequence, enum table table, const char *name)
{
	return entry_find(sequence, table, (uintptr_t)name) ?:
		       entry_add_text(sequence, table, (uintptr_t)name, span_of(name));
}

/* sched.c */
bool perfetto_take_state(struct timeline *timeline, const struct thread_state *state);
bool perfetto_take_event(struct timeline *timeline, const struct model_event *event);
void perfetto_take_gap(struct timeline *timeline, const struct gap *gap);
void perfetto_finish_cpus(struct perfetto *perfetto, const struct machine *machine);
void perfetto_destroy_cpus(struct perfetto *perfetto);

/* marks.c */
/* Return: false without memory. */
bool perfetto_init_marks(struct perfetto *perfetto, const struct tcmd_cursor *cursor);
void perfetto_take_mark(struct timeline *timeline, const struct mark *mark);
void perfetto_end_slice(struct timeline *timeline, const struct mark *mark);
void perfetto_finish_marks(struct perfetto *perfetto);
void perfetto_destroy_marks(struct perfetto *perfetto);

/* stacks.c */
void perfetto_take_sample(struct timeline *timeline, const struct sample *sample,
			  const struct stack *stack);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Perfetto's protobuf: a run of packets, in one sequence for each machine. The field numbers in
 * this folder are those of protos/perfetto/trace/ in google/perfetto. Readers sort by time.
 */
#ifndef TIMELINE_PERFETTO_PACKETS_H
#define TIMELINE_PERFETTO_PACKETS_H

#include "timeline/perfetto/protobuf.h"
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
	const struct machine *machine; /* NULL until its first packet */
	uint64_t last_ts[INCREMENTAL_CLOCKS]; /* only the first machine uses them */
	struct map numbers[TABLES];
	uint64_t counts[TABLES];
	struct cpu_events *cpus; /* see sched.c */
	uint32_t cpu_count;
	bool has_switches; /* that were asked for */
	bool has_stepped;
};

struct perfetto {
	struct timeline timeline;
	VEC(struct sequence) sequences; /* by machine */
	struct buf entries; /* for the next packet that has them sent */
	struct buf entry, frames; /* scratch */
	struct thread_state wait; /* that the present record has ended, if it has a task */
	struct wakeup wakeup; /* of that */
};

static inline struct perfetto *perfetto_of(struct timeline *timeline)
{
	return container_of(timeline, struct perfetto, timeline);
}

struct sequence *sequence_start(struct perfetto *perfetto, const struct machine *machine);

/* NULL without memory. */
static inline struct sequence *sequence_of(struct perfetto *perfetto, const struct machine *machine)
{
	if (likely(machine->index < perfetto->sequences.count &&
		   perfetto->sequences.items[machine->index].machine))
		return &perfetto->sequences.items[machine->index];
	return sequence_start(perfetto, machine);
}

/* Return: what protobuf_close() needs. */
static inline size_t packet_open(struct buf *out, const struct sequence *sequence)
{
	size_t start = protobuf_open(out, 1);

	protobuf_number(out, PACKET_SEQUENCE_ID, sequence->machine->index + 1);
	if (sequence->machine->index)
		protobuf_number(out, PACKET_MACHINE_ID, sequence->machine->index);
	return start;
}

static inline void packet_add_time(struct buf *out, struct sequence *sequence, uint64_t ts)
{
	if (sequence->machine->index)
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

/* Adds the entries that have been made since the last call. */
static inline void packet_add_entries(struct buf *out, struct perfetto *perfetto)
{
	if (perfetto->entries.len || perfetto->entries.failed)
		protobuf_move(out, PACKET_INTERNED_DATA, &perfetto->entries);
}

/* The number of the entry with @key, or 0. */
static inline uint64_t entry_find(const struct sequence *sequence, enum table table, uint64_t key)
{
	const struct map_entry *entry = map_find(&sequence->numbers[table], key);

	return entry ? entry->value : 0;
}

/* Makes an entry of @fields, and leaves those empty. Return: its number. */
uint64_t entry_add(struct perfetto *perfetto, struct sequence *sequence, enum table table,
		   uint64_t key, struct buf *fields);

/* Likewise, for an entry that is only a text. */
uint64_t entry_add_text(struct perfetto *perfetto, struct sequence *sequence, enum table table,
			uint64_t key, struct field_span text);

/* The entry for @name, whose address stands for it throughout the export. */
static inline uint64_t entry_of_name(struct perfetto *perfetto, struct sequence *sequence,
				     enum table table, const char *name)
{
	return entry_find(sequence, table, (uintptr_t)name) ?:
		       entry_add_text(perfetto, sequence, table, (uintptr_t)name, span_of(name));
}

/* sched.c */
bool perfetto_take_state(struct timeline *timeline, const struct thread_state *state);
bool perfetto_take_event(struct timeline *timeline, const struct model_event *event);
void perfetto_take_gap(struct timeline *timeline, const struct gap *gap);
void perfetto_finish_cpus(struct perfetto *perfetto, struct sequence *sequence);
void perfetto_destroy_cpus(struct sequence *sequence);

/* stacks.c */
void perfetto_take_sample(struct timeline *timeline, const struct sample *sample,
			  const struct stack *stack);

#endif

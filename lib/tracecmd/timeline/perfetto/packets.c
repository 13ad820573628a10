// SPDX-License-Identifier: MIT
/* A machine's sequence of packets: how it starts, and its tables of interned entries. */
#include "timeline/perfetto/packets.h"

#include <stdio.h>

#include "event/catalog.h"

/* Texts can all differ. Past this many, a table forgets them, and sends them anew. */
#define MAX_ENTRIES 131072

enum {
	SEQUENCE_STATE_CLEARED = 1,
	SYSTEM_UTSNAME = 1,
	UTSNAME_SYSNAME = 1,
	UTSNAME_RELEASE = 3,
	UTSNAME_MACHINE = 4,
	SNAPSHOT_CLOCKS = 1,
	READING_CLOCK_ID = 1,
	READING_TIMESTAMP = 2,
	READING_IS_INCREMENTAL = 3,
	ENTRY_NUMBER = 1,
	ENTRY_TEXT = 2,
};

/* Whether switches tell of the idle state I, as they have since Linux 4.14. */
static bool has_new_states(const struct machine *machine)
{
	const struct tcmd_event *event =
		catalog_event_by_name(machine->catalog, "sched", "sched_switch");

	return event && state_bits_of(event).letters[7] == 'I';
}

/*
 * Perfetto reads a switch's state by the kernel's release, and takes 4.4 if there is none. It
 * aborts on a release that does not start with two numbers, each before a dot.
 */
static void add_system(struct buf *out, const struct machine *machine)
{
	char release[65] = "", architecture[65] = "", major[4], minor[4];
	int length = 0;

	sscanf(tcmd_reader_uname(machine->reader) ?: "", "%*s %*s %64s %64s", release,
	       architecture);
	if (sscanf(release, "%3[0-9].%3[0-9]%n", major, minor, &length) < 2)
		strcpy(release, has_new_states(machine) ? "4.14.0 or later" : "");
	else if (release[length] != '.')
		snprintf(release, sizeof(release), "%s.%s.0", major, minor);
	if (!*release)
		return;

	size_t system = protobuf_open(out, PACKET_SYSTEM_INFO);
	size_t utsname = protobuf_open(out, SYSTEM_UTSNAME);

	protobuf_str(out, UTSNAME_SYSNAME, "Linux");
	protobuf_str(out, UTSNAME_RELEASE, release);
	protobuf_str(out, UTSNAME_MACHINE, architecture);
	protobuf_close(out, utsname);
	protobuf_close(out, system);
}

static void add_reading(struct buf *out, unsigned int clock)
{
	size_t reading = protobuf_open(out, SNAPSHOT_CLOCKS);

	protobuf_number(out, READING_CLOCK_ID, clock);
	protobuf_number(out, READING_TIMESTAMP, 0);
	protobuf_number(out, READING_IS_INCREMENTAL, clock >= CLOCK_INCREMENTAL);
	protobuf_close(out, reading);
}

static void start_clocks(struct buf *out, const struct sequence *sequence)
{
	size_t packet = packet_open(out, sequence);
	size_t fields = protobuf_open(out, PACKET_CLOCK_SNAPSHOT);

	add_reading(out, CLOCK_ABSOLUTE);
	for (unsigned int i = 0; i < INCREMENTAL_CLOCKS; i++)
		add_reading(out, CLOCK_INCREMENTAL + i);
	protobuf_close(out, fields);
	fields = protobuf_open(out, PACKET_DEFAULTS);
	protobuf_number(out, PACKET_CLOCK_ID, CLOCK_INCREMENTAL);
	protobuf_close(out, fields);
	protobuf_close(out, packet);
}

void packet_writer_deinit(struct packet_writer *writer)
{
	vec_for_each(sequence, &writer->sequences) {
		for (size_t i = 0; i < TABLES; i++)
			map_deinit(&sequence->numbers[i]);
	}
	vec_deinit(&writer->sequences);
	buf_deinit(&writer->entries);
	buf_deinit(&writer->entry);
}

struct sequence *sequence_start(struct packet_writer *writer, uint32_t machine)
{
	struct buf *out = writer->out;

	/* Room for all at once, so that they never move. */
	while (model_machine(writer->format->model, writer->sequences.count)) {
		if (!vec_add(&writer->sequences)) {
			out->failed = true;
			return NULL;
		}
	}

	struct sequence *sequence = &writer->sequences.items[machine];

	*sequence = (struct sequence){ writer, machine, 2 * machine + 1 + writer->is_for_marks };

	size_t packet = packet_open(out, sequence);

	protobuf_number(out, PACKET_TIMESTAMP, 0);
	protobuf_number(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
	if (!writer->is_for_marks)
		add_system(out, model_machine(writer->format->model, machine));
	protobuf_close(out, packet);
	if (!machine)
		start_clocks(out, sequence);
	return sequence;
}

uint64_t entry_add(struct sequence *sequence, enum table table, uint64_t key, struct buf *fields)
{
	struct map *numbers = &sequence->numbers[table];
	uint64_t number = ++sequence->counts[table];

	if (numbers->count == MAX_ENTRIES)
		map_deinit(numbers);

	struct map_entry *entry = map_put(numbers, key);

	sequence->writer->out->failed |= !entry;
	if (entry)
		entry->value = number;
	protobuf_number(fields, ENTRY_NUMBER, number);
	protobuf_move(&sequence->writer->entries, table, fields);
	return number;
}

uint64_t entry_add_text(struct sequence *sequence, enum table table, uint64_t key,
			struct field_span text)
{
	protobuf_text(&sequence->writer->entry, ENTRY_TEXT, text.data, text.length);
	return entry_add(sequence, table, key, &sequence->writer->entry);
}

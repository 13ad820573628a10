// SPDX-License-Identifier: MIT
/* Marks as Perfetto's track events, and the processes and threads that their tracks hang on. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "timeline/perfetto/packets.h"

enum {
	DESCRIPTOR_UUID = 1,
	DESCRIPTOR_NAME = 2,
	DESCRIPTOR_PROCESS = 3,
	DESCRIPTOR_THREAD = 4,
	DESCRIPTOR_PARENT_UUID = 5,
	DESCRIPTOR_COUNTER = 8,
	DESCRIPTOR_CHILD_ORDERING = 11,
	DESCRIPTOR_SIBLING_ORDER_RANK = 12,
	ORDERING_EXPLICIT = 3,
	PROCESS_PID = 1,
	PROCESS_NAME = 6,
	THREAD_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5,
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

/* What a track's id is made from, in its lowest two bits. */
enum uuid_kind {
	UUID_TRACK,
	UUID_THREAD,
	UUID_PROCESS,
	UUID_MACHINE,
};

static uint64_t uuid(enum uuid_kind kind, uint32_t id)
{
	return (uint64_t)id << 2 | kind;
}

/* A task's markers and instants are on the thread's own track. */
static uint64_t track_uuid(const struct track *track)
{
	return track->task && track->kind == TRACK_EVENTS ? uuid(UUID_THREAD, track->task->id) :
							    uuid(UUID_TRACK, track->id);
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

static void close_payload(struct buf *out, struct nesting nesting)
{
	protobuf_close(out, nesting.payload);
	protobuf_close(out, nesting.packet);
}

/* Perfetto takes a pid to mean a new task from the time of that task's descriptors on. */
static uint64_t arrival_of(const struct task *task)
{
	return task && task->first_ts ? task->first_ts - 1 : 0;
}

static void describe_track(struct timeline *timeline, const struct track *track)
{
	struct sequence *sequence = sequence_of(perfetto_of(timeline), track->machine);
	struct buf *out = timeline->format.out;

	if (!sequence || (track->task && track->kind == TRACK_EVENTS))
		return;

	struct nesting nesting = open_payload(
		out, sequence, track->task ? track->task->first_ts : 0, PACKET_TRACK_DESCRIPTOR);

	protobuf_number(out, DESCRIPTOR_UUID, track_uuid(track));
	protobuf_number(out, DESCRIPTOR_PARENT_UUID,
			track->task ? uuid(UUID_THREAD, track->task->id) :
				      uuid(UUID_MACHINE, track->machine->index));
	protobuf_str(out, DESCRIPTOR_NAME, track->name);
	protobuf_number(out, DESCRIPTOR_SIBLING_ORDER_RANK, track->rank & INT32_MAX);
	if (track_is_counter(track))
		protobuf_close(out, protobuf_open(out, DESCRIPTOR_COUNTER));
	close_payload(out, nesting);
}

/* A task whose process is unknown is one of its own. */
static void describe_task(struct timeline *timeline, const struct task *task)
{
	struct sequence *sequence = sequence_of(perfetto_of(timeline), task->machine);
	uint32_t process = (uint32_t)(task->tgid > 0 ? task->tgid : task->pid);
	struct buf *out = timeline->format.out;
	struct nesting nesting;
	size_t fields;

	if (!sequence)
		return;
	if (process == (uint32_t)task->pid) {
		nesting = open_payload(out, sequence, arrival_of(task), PACKET_TRACK_DESCRIPTOR);
		protobuf_number(out, DESCRIPTOR_UUID, uuid(UUID_PROCESS, task->id));
		fields = protobuf_open(out, DESCRIPTOR_PROCESS);
		protobuf_number(out, PROCESS_PID, process);
		protobuf_str(out, PROCESS_NAME, timeline_owner_name(timeline, task->machine, task));
		protobuf_close(out, fields);
		close_payload(out, nesting);
	}
	nesting = open_payload(out, sequence, arrival_of(task), PACKET_TRACK_DESCRIPTOR);
	protobuf_number(out, DESCRIPTOR_UUID, uuid(UUID_THREAD, task->id));
	fields = protobuf_open(out, DESCRIPTOR_THREAD);
	protobuf_number(out, THREAD_PID, process);
	protobuf_number(out, THREAD_TID, (uint32_t)task->pid);
	protobuf_str(out, THREAD_NAME, task->name);
	protobuf_close(out, fields);
	close_payload(out, nesting);
}

static uint64_t text_number(struct perfetto *perfetto, struct sequence *sequence, enum table table,
			    struct field_span text)
{
	uint64_t key = XXH3_64bits(text.data, text.length);

	return entry_find(sequence, table, key) ?:
		       entry_add_text(perfetto, sequence, table, key, text);
}

static void annotate(struct perfetto *perfetto, struct sequence *sequence,
		     const struct detail_list *details)
{
	struct buf *packet = perfetto->timeline.format.out;

	vec_for_each(detail, &details->all) {
		size_t annotation = protobuf_open(packet, EVENT_ANNOTATIONS);

		protobuf_number(
			packet, ANNOTATION_NAME,
			entry_of_name(perfetto, sequence, TABLE_ANNOTATION_NAMES, detail->name));
		if (detail->is_text)
			protobuf_number(packet, ANNOTATION_STRING,
					text_number(perfetto, sequence, TABLE_ANNOTATION_VALUES,
						    detail_text(details, detail)));
		else
			protobuf_number(packet, ANNOTATION_INT, (uint64_t)detail->value);
		protobuf_close(packet, annotation);
	}
}

static void end_slice(struct timeline *timeline, const struct mark *mark)
{
	struct sequence *sequence = sequence_of(perfetto_of(timeline), mark->track.machine);
	struct buf *out = timeline->format.out;

	if (!sequence)
		return;

	struct nesting nesting = open_payload(out, sequence, mark->end_ts, PACKET_TRACK_EVENT);

	protobuf_number(out, EVENT_TYPE, TYPE_END);
	protobuf_number(out, EVENT_TRACK_UUID, track_uuid(&mark->track));
	close_payload(out, nesting);
}

static void add_mark(struct timeline *timeline, const struct mark *mark)
{
	struct perfetto *perfetto = perfetto_of(timeline);
	struct sequence *sequence = sequence_of(perfetto, mark->track.machine);
	struct buf *packet = perfetto->timeline.format.out;

	if (!sequence)
		return;

	struct nesting nesting = open_payload(packet, sequence, mark->ts, PACKET_TRACK_EVENT);

	protobuf_number(packet, EVENT_TRACK_UUID, track_uuid(&mark->track));
	if (mark->kind == MARK_COUNTER) {
		protobuf_number(packet, EVENT_TYPE, TYPE_COUNTER);
		protobuf_number(packet, EVENT_COUNTER_VALUE, (uint64_t)mark->value);
	} else {
		protobuf_number(packet, EVENT_TYPE,
				mark->end_ts > mark->ts ? TYPE_BEGIN : TYPE_INSTANT);
		protobuf_number(packet, EVENT_NAME,
				text_number(perfetto, sequence, TABLE_EVENT_NAMES, mark->name));
		annotate(perfetto, sequence, mark->details);
	}
	protobuf_close(packet, nesting.payload);
	packet_add_entries(packet, perfetto);
	protobuf_close(packet, nesting.packet);
}

static void finish(struct timeline *timeline)
{
	struct perfetto *perfetto = perfetto_of(timeline);
	struct buf *out = timeline->format.out;
	const struct machine *machine;
	struct sequence *sequence;

	for (size_t i = 0; (machine = model_machine(timeline->format.model, i)) &&
			   (sequence = sequence_of(perfetto, machine));
	     i++) {
		struct nesting nesting = open_payload(out, sequence, 0, PACKET_TRACK_DESCRIPTOR);

		protobuf_number(out, DESCRIPTOR_UUID, uuid(UUID_MACHINE, machine->index));
		protobuf_str(out, DESCRIPTOR_NAME, timeline_owner_name(timeline, machine, NULL));
		protobuf_number(out, DESCRIPTOR_CHILD_ORDERING, ORDERING_EXPLICIT);
		close_payload(out, nesting);
		perfetto_finish_cpus(perfetto, sequence);
	}
}

static void destroy(struct export_format *format)
{
	struct perfetto *perfetto = perfetto_of(timeline_of(format));

	vec_for_each(sequence, &perfetto->sequences) {
		for (size_t i = 0; i < TABLES; i++)
			map_deinit(&sequence->numbers[i]);
		perfetto_destroy_cpus(sequence);
	}
	vec_deinit(&perfetto->sequences);
	buf_deinit(&perfetto->entries);
	buf_deinit(&perfetto->frames);
	buf_deinit(&perfetto->entry);
	timeline_deinit(&perfetto->timeline);
	free(perfetto);
}

struct export_format *export_perfetto_create(struct buf *out)
{
	static const struct timeline_encoder encoder = {
		.track = describe_track,
		.mark = add_mark,
		.task = describe_task,
		.finish = finish,
		.slice_ends = end_slice,
		.state = perfetto_take_state,
		.event = perfetto_take_event,
		.gap = perfetto_take_gap,
		.sample = perfetto_take_sample,
	};
	struct perfetto *perfetto = calloc(1, sizeof(*perfetto));

	if (!perfetto)
		return NULL;
	timeline_init(&perfetto->timeline, &encoder, out);
	perfetto->timeline.format.destroy = destroy;
	return &perfetto->timeline.format;
}

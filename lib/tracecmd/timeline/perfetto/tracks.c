// SPDX-License-Identifier: MIT
/* Perfetto's tracks, and the processes and threads that they hang on. */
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
};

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
	struct sequence *sequence =
		sequence_of(&perfetto_of(timeline)->writer, track->machine->index);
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
	struct sequence *sequence =
		sequence_of(&perfetto_of(timeline)->writer, task->machine->index);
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

static void finish(struct timeline *timeline)
{
	struct perfetto *perfetto = perfetto_of(timeline);
	struct buf *out = timeline->format.out;
	const struct machine *machine;
	struct sequence *sequence;

	for (size_t i = 0; (machine = model_machine(timeline->format.model, i)) &&
			   (sequence = sequence_of(&perfetto->writer, machine->index));
	     i++) {
		struct nesting nesting = open_payload(out, sequence, 0, PACKET_TRACK_DESCRIPTOR);

		protobuf_number(out, DESCRIPTOR_UUID, uuid(UUID_MACHINE, machine->index));
		protobuf_str(out, DESCRIPTOR_NAME, timeline_owner_name(timeline, machine, NULL));
		protobuf_number(out, DESCRIPTOR_CHILD_ORDERING, ORDERING_EXPLICIT);
		close_payload(out, nesting);
		perfetto_finish_cpus(perfetto, machine);
	}
	perfetto_finish_marks(perfetto);
}

static void destroy(struct export_format *format)
{
	struct perfetto *perfetto = perfetto_of(timeline_of(format));

	perfetto_destroy_marks(perfetto);
	perfetto_destroy_cpus(perfetto);
	packet_writer_deinit(&perfetto->writer);
	buf_deinit(&perfetto->frames);
	timeline_deinit(&perfetto->timeline);
	free(perfetto);
}

struct export_format *export_perfetto_create(struct buf *out, struct tcmd_cursor *cursor)
{
	static const struct timeline_encoder encoder = {
		.track = describe_track,
		.mark = perfetto_take_mark,
		.task = describe_task,
		.finish = finish,
		.slice_ends = perfetto_end_slice,
		.state = perfetto_take_state,
		.event = perfetto_take_event,
		.gap = perfetto_take_gap,
		.sample = perfetto_take_sample,
		.takes_records = true,
	};
	struct perfetto *perfetto = calloc(1, sizeof(*perfetto));

	if (!perfetto)
		return NULL;
	timeline_init(&perfetto->timeline, &encoder, out);
	perfetto->timeline.format.destroy = destroy;
	perfetto->writer = (struct packet_writer){ out, &perfetto->timeline.format };
	perfetto->machines = SLAB_OF(struct machine_events);
	if (perfetto_init_marks(perfetto, cursor))
		return &perfetto->timeline.format;
	destroy(&perfetto->timeline.format);
	return NULL;
}

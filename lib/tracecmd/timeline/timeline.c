// SPDX-License-Identifier: MIT
/* The tracks of a timeline, and the order in which marks reach a format. */
#include "timeline/timeline.h"

#include <stdio.h>

const char *const track_kind_names[TRACK_KINDS] = {
	[TRACK_CPU] = "",
	[TRACK_GAPS] = "gaps",
	[TRACK_IRQ] = "irq",
	[TRACK_FREQUENCY] = "frequency",
	[TRACK_IDLE] = "idle state",
	[TRACK_EVENTS] = "events",
	[TRACK_STATES] = "waits",
	[TRACK_SYSCALLS] = "syscalls",
	[TRACK_WORK] = "work",
	[TRACK_CALLS] = "kernel calls",
};

struct held_slice {
	struct held_slice *next; /* one that ended earlier */
	struct mark mark;
	struct detail_list details;
	char name[];
};

static void drop_first(struct map_entry *held)
{
	struct held_slice *slice = held->ptr;

	held->ptr = slice->next;
	detail_list_deinit(&slice->details);
	free(slice);
}

void timeline_deinit(struct timeline *timeline)
{
	map_for_each(held, &timeline->held) {
		while (held->ptr)
			drop_first(held);
	}
	details_deinit(&timeline->details);
	buf_deinit(&timeline->name);
	slab_deinit(&timeline->tasks);
	map_deinit(&timeline->tracks);
	map_deinit(&timeline->spare_lanes);
	map_deinit(&timeline->held);
	arena_deinit(&timeline->arena);
}

struct task_tracks *timeline_show(struct timeline *timeline, const struct task *task)
{
	struct task_tracks *tracks =
		format_checked(&timeline->format, slab_reach(&timeline->tasks, task->id));

	if (tracks)
		tracks->is_shown = true;
	return tracks;
}

const struct task *task_leader(const struct task *task)
{
	bool is_other = task->tgid && task->tgid != task->pid;

	return (is_other ? model_find_task(task->machine, task->tgid) : NULL) ?: task;
}

void timeline_open_track(struct timeline *timeline, struct track *track, struct field_span name)
{
	char *copy = format_checked(&timeline->format,
				    arena_alloc_bytes(&timeline->arena, name.length + 1));

	if (!copy || (track->task && !timeline_show(timeline, track->task)))
		return;
	track->name = memcpy(copy, name.data, name.length);
	track->id = ++timeline->track_count;
	timeline->encoder->track(timeline, track);
}

struct track timeline_cpu_track(struct timeline *timeline, const struct machine *machine,
				uint32_t cpu, enum track_kind kind)
{
	uint64_t key = ((uint64_t)machine->index * TRACK_KINDS + kind) << 32 | cpu;
	struct map_entry *entry = map_put(&timeline->tracks, key);
	char name[64];

	if (likely(entry && entry->ptr))
		return *(struct track *)entry->ptr;

	struct track *track = entry ? arena_alloc(&timeline->arena, sizeof(*track)) : NULL;

	if (!format_checked(&timeline->format, track))
		return (struct track){};
	*track = (struct track){ 0, kind, (cpu + 1) * TRACK_KINDS + kind, machine };
	entry->ptr = track;
	snprintf(name, sizeof(name), "CPU %u%s%s", cpu, kind == TRACK_CPU ? "" : " ",
		 track_kind_names[kind]);
	timeline_open_track(timeline, track,
			    span_of(cpu == UNKNOWN_CPU ? track_kind_names[kind] : name));
	return *track;
}

uint32_t timeline_open_task_track(struct timeline *timeline, struct track track)
{
	struct task_tracks *tracks = timeline_show(timeline, track.task);

	if (!tracks)
		return 0;
	track.id = tracks->ids[track.kind - TRACK_EVENTS] = ++timeline->track_count;
	timeline->encoder->track(timeline, &track);
	return track.id;
}

static void hold(struct timeline *timeline, const struct mark *mark)
{
	struct map_entry *held = map_put(&timeline->held, mark->track.id);
	struct held_slice *slice = held ? malloc(sizeof(*slice) + mark->name.length) : NULL;

	if (!format_checked(&timeline->format, slice))
		return;
	*slice = (struct held_slice){ held->ptr, *mark, timeline->details.list };
	timeline->details.list = (struct detail_list){};
	slice->mark.name.data = memcpy(slice->name, mark->name.data, mark->name.length);
	slice->mark.details = &slice->details;
	held->ptr = slice;
}

static void release(struct timeline *timeline, struct map_entry *held, uint64_t from_ts)
{
	for (struct held_slice *slice; (slice = held->ptr) && slice->mark.ts >= from_ts;) {
		timeline->encoder->mark(timeline, &slice->mark);
		drop_first(held);
	}
}

void timeline_put(struct timeline *timeline, struct mark *mark, bool starts_with_outer)
{
	struct detail_list *details = &timeline->details.list;
	bool lasts = mark->kind == MARK_SLICE && mark->end_ts > mark->ts;
	struct map_entry *held;

	if (!mark->track.id || details->text.failed)
		return;
	mark->details = details;
	if (mark->first && (!timeline->encoder->takes_records || (lasts && starts_with_outer))) {
		details_add_records(&timeline->details, mark->first, mark->last);
		mark->first = mark->last = NULL;
	}
	if (lasts && timeline->encoder->slice_ends)
		timeline->encoder->slice_ends(timeline, mark);
	if (lasts && starts_with_outer)
		return hold(timeline, mark);
	timeline->encoder->mark(timeline, mark);
	details->all.count = details->text.len = 0;
	if (lasts && (held = map_find(&timeline->held, mark->track.id))) {
		release(timeline, held, mark->ts);
		if (!held->ptr)
			map_remove(&timeline->held, held);
	}
	timeline->format.drain(&timeline->format);
}

const char *timeline_owner_name(struct timeline *timeline, const struct machine *machine,
				const struct task *task)
{
	const char *name = task ? task->name : "CPUs";

	if (!format_has_machines(&timeline->format))
		return name;
	timeline->name.len = 0;
	buf_printf(&timeline->name, "%s: %s", machine->name, name);
	return buf_str(&timeline->name);
}

struct tcmd_error *timeline_finish(struct export_format *format)
{
	struct timeline *timeline = timeline_of(format);

	map_for_each(held, &timeline->held)
		release(timeline, held, 0);
	for (size_t id = 0; id < timeline->tasks.count; id++) {
		const struct task *task = model_task(format->model, id);

		if (((struct task_tracks *)slab_at(&timeline->tasks, id))->is_shown &&
		    task->pid > 0)
			timeline->encoder->task(timeline, task);
		format->drain(format);
	}
	timeline->encoder->finish(timeline);
	return details_have_failed(&timeline->details) ? error_nomem() : buf_error(&timeline->name);
}

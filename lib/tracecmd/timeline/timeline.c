// SPDX-License-Identifier: MIT
/* The groups and tracks of a timeline, and the slices open on them. */
#include "timeline/timeline.h"

#include <stdio.h>
#include <xxhash.h>

/* Unended slices pile up where a trace has entries without exits. */
#define MAX_DEPTH 1024

static const char *const kind_names[TRACK_KINDS] = {
	[TRACK_CPU] = "",
	[TRACK_IRQ] = "irq",
	[TRACK_FREQUENCY] = "frequency",
	[TRACK_IDLE] = "idle state",
	[TRACK_EVENTS] = "events",
	[TRACK_WAKEUP] = "wake-ups",
	[TRACK_SYSCALLS] = "syscalls",
	[TRACK_CALLS] = "kernel calls",
};

void timeline_deinit(struct timeline *timeline)
{
	vec_for_each(track, &timeline->tracks) {
		vec_deinit(&(*track)->open);
		free(*track);
	}
	vec_for_each(group, &timeline->groups)
		free(*group);
	map_for_each(rule, &timeline->rules)
		free(rule->ptr);
	vec_deinit(&timeline->tracks);
	vec_deinit(&timeline->groups);
	map_deinit(&timeline->groups_by_key);
	map_deinit(&timeline->tracks_by_key);
	map_deinit(&timeline->rules);
	map_deinit(&timeline->async_open);
	map_deinit(&timeline->async_spare);
}

void timeline_fail(struct timeline *timeline)
{
	timeline->format->out->failed = true;
}

static void name_group(struct timeline *timeline, struct timeline_group *group,
		       struct field_span comm)
{
	const char *buffer = tcmd_buffer_name(group->buffer);

	snprintf(group->comm, sizeof(group->comm), "%.*s", (int)comm.length, comm.data);
	snprintf(group->name, sizeof(group->name), "%.64s%s%s", buffer, *buffer ? ": " : "",
		 group->comm);
	timeline->format->group(timeline->format, group);
}

static struct timeline_group *new_group(struct timeline *timeline, const struct tcmd_buffer *buffer,
					int32_t pid)
{
	struct timeline_group *group = calloc(1, sizeof(*group));

	if (!group || !vec_push(&timeline->groups, group)) {
		free(group);
		return NULL;
	}
	group->id = timeline->groups.count - 1;
	group->pid = pid;
	group->buffer = buffer;
	group->foreign = buffer != timeline->groups.items[0]->buffer;
	return group;
}

struct timeline_group *timeline_group(struct timeline *timeline, const struct tcmd_record *record,
				      int32_t pid, struct field_span comm)
{
	uint64_t key = XXH3_64bits_withSeed(&pid, sizeof(pid), (uintptr_t)record->buffer);
	struct map_entry *entry = map_put(&timeline->groups_by_key, key);
	struct timeline_group *group = entry ? entry->ptr : NULL;

	comm.length = MIN(comm.length, sizeof(group->comm) - 1);
	if (group) {
		if (comm.length &&
		    (group->comm[comm.length] || memcmp(group->comm, comm.data, comm.length)))
			name_group(timeline, group, comm);
		return group;
	}
	group = entry ? new_group(timeline, record->buffer, pid) : NULL;
	if (!group) {
		timeline_fail(timeline);
		return NULL;
	}
	entry->ptr = group;
	if (!comm.length)
		comm = span_of(pid == TIMELINE_CPU_GROUP ? "CPUs" :
			       pid == record->pid	 ? record->comm :
							   "<...>");
	name_group(timeline, group, comm);
	return group;
}

struct timeline_track *timeline_new_track(struct timeline *timeline, struct timeline_group *group,
					  enum track_kind kind, uint32_t rank,
					  struct field_span name)
{
	struct timeline_track *track = group ? calloc(1, sizeof(*track) + name.length + 1) : NULL;

	if (!track || !vec_push(&timeline->tracks, track)) {
		free(track);
		timeline_fail(timeline);
		return NULL;
	}
	track->id = timeline->tracks.count - 1;
	track->kind = kind;
	track->rank = rank * TRACK_KINDS + kind;
	track->group = group;
	memcpy(track->name, name.data, name.length);
	timeline->format->track(timeline->format, track);
	return track;
}

uint64_t timeline_name_key(const struct timeline_group *group, struct field_span name)
{
	return XXH3_64bits_withSeed(name.data, name.length, group->id);
}

struct timeline_track *timeline_cpu_track(struct timeline *timeline,
					  const struct tcmd_record *record, uint32_t cpu,
					  enum track_kind kind)
{
	const uint32_t place[] = { cpu, kind };
	uint64_t key = XXH3_64bits_withSeed(place, sizeof(place), (uintptr_t)record->buffer);
	struct map_entry *entry = map_put(&timeline->tracks_by_key, key);

	if (!entry) {
		timeline_fail(timeline);
		return NULL;
	}
	if (!entry->ptr) {
		char name[TIMELINE_NAME_BYTES];

		snprintf(name, sizeof(name), "CPU %u%s%s", cpu, kind == TRACK_CPU ? "" : " ",
			 kind_names[kind]);
		entry->ptr = timeline_new_track(
			timeline, timeline_group(timeline, record, TIMELINE_CPU_GROUP, span_of("")),
			kind, cpu, span_of(name));
	}
	return entry->ptr;
}

struct timeline_track *timeline_group_track(struct timeline *timeline, struct timeline_group *group,
					    enum track_kind kind)
{
	if (group && !group->tracks[kind])
		group->tracks[kind] =
			timeline_new_track(timeline, group, kind, 0, span_of(kind_names[kind]));
	return group ? group->tracks[kind] : NULL;
}

struct timeline_track *timeline_task_track(struct timeline *timeline,
					   const struct tcmd_record *record, enum track_kind kind)
{
	if (record->pid <= 0)
		return timeline_cpu_track(timeline, record, record->cpu, kind);
	return timeline_group_track(
		timeline, timeline_group(timeline, record, record->pid, span_of("")), kind);
}

static void put_mark(struct timeline *timeline, struct timeline_track *track,
		     struct timeline_mark mark)
{
	/* A task that moves between CPUs whose clocks differ can seem to go back in time. */
	mark.ts = track->ts = MAX(mark.ts, track->ts);
	mark.track = track;
	if (mark.record)
		track->cpu = mark.record->cpu;
	timeline->format->mark(timeline->format, &mark);
}

static struct timeline_mark mark_of(enum mark_kind kind, const struct timeline_track *track,
				    const struct tcmd_record *record, struct field_span name)
{
	/* A call's fields repeat its name and times, for millions of slices. */
	bool described = record->event && track->kind != TRACK_CALLS;

	return (struct timeline_mark){ .kind = kind,
				       .ts = record->ts,
				       .name = name,
				       .record = record,
				       .details = described ? record : NULL };
}

static void end_down_to(struct timeline *timeline, struct timeline_track *track, size_t depth,
			uint64_t ts)
{
	for (; track->open.count > depth; track->open.count--)
		put_mark(timeline, track, (struct timeline_mark){ .kind = MARK_END, .ts = ts });
}

void timeline_begin(struct timeline *timeline, struct timeline_track *track,
		    const struct tcmd_record *record, struct field_span name, uint64_t tag)
{
	if (!track)
		return;
	if (track->open.count == MAX_DEPTH)
		end_down_to(timeline, track, 0, record->ts);
	if (vec_push(&track->open, tag))
		put_mark(timeline, track, mark_of(MARK_BEGIN, track, record, name));
	else
		timeline_fail(timeline);
}

bool timeline_end(struct timeline *timeline, struct timeline_track *track,
		  const struct tcmd_record *record, uint64_t tag)
{
	size_t depth = track ? track->open.count : 0;

	while (depth && track->open.items[depth - 1] != tag)
		depth--;
	if (!depth)
		return false;
	end_down_to(timeline, track, depth, record->ts);
	track->open.count--;
	put_mark(timeline, track, mark_of(MARK_END, track, record, span_of("")));
	return true;
}

void timeline_clear(struct timeline *timeline, struct timeline_track *track,
		    const struct tcmd_record *record)
{
	if (track)
		end_down_to(timeline, track, 0, record->ts);
}

void timeline_cut(struct timeline *timeline, const struct tcmd_record *record)
{
	vec_for_each(each, &timeline->tracks) {
		struct timeline_track *track = *each;

		if (track->group->buffer == record->buffer && track->cpu == record->cpu)
			end_down_to(timeline, track, 0, track->ts);
	}
}

void timeline_end_all(struct timeline *timeline)
{
	vec_for_each(track, &timeline->tracks)
		end_down_to(timeline, *track, 0, timeline->last_ts);
}

void timeline_instant(struct timeline *timeline, struct timeline_track *track,
		      const struct tcmd_record *record, struct field_span name)
{
	if (track)
		put_mark(timeline, track, mark_of(MARK_INSTANT, track, record, name));
}

void timeline_count(struct timeline *timeline, struct timeline_track *track,
		    const struct tcmd_record *record, int64_t value)
{
	if (track)
		put_mark(timeline, track,
			 (struct timeline_mark){ .kind = MARK_COUNTER,
						 .ts = record->ts,
						 .value = value,
						 .record = record });
}

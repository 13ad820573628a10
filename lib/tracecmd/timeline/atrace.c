// SPDX-License-Identifier: MIT
/*
 * Markers in the notation of Android's atrace:
 *
 *	B|PID|NAME, E[|PID]		a slice on the writing thread
 *	S|PID|NAME|COOKIE, F|...	a slice of the process, which any thread may end
 *	C|PID|NAME|VALUE		a counter of the process
 *	I|PID|NAME			an instant
 */
#include <stdio.h>

#include "timeline/timeline.h"

/* Cut @rest at its first bar, and return what came before. */
static struct field_span take_part(struct field_span *rest)
{
	const char *bar = memchr(rest->data, '|', rest->length);
	struct field_span part = { rest->data, bar ? (size_t)(bar - rest->data) : rest->length };
	size_t used = part.length + !!bar;

	rest->data += used;
	rest->length -= used;
	return part;
}

static bool take_number(struct field_span *rest, int64_t *ret)
{
	struct field_span part = take_part(rest);
	char digits[32], *end;

	snprintf(digits, sizeof(digits), "%.*s", (int)part.length, part.data);
	errno = 0;
	*ret = strtoll(digits, &end, 10);
	return part.length && (size_t)(end - digits) == part.length && !errno;
}

static struct map_entry *put_or_fail(struct timeline *timeline, struct map *map, uint64_t key)
{
	struct map_entry *entry = map_put(map, key);

	if (!entry)
		timeline_fail(timeline);
	return entry;
}

static void set_counter(struct timeline *timeline, const struct tcmd_record *record,
			struct timeline_group *process, struct field_span name, int64_t value)
{
	struct map_entry *entry =
		put_or_fail(timeline, &timeline->tracks_by_key, timeline_name_key(process, name));

	if (!entry)
		return;
	if (!entry->ptr)
		entry->ptr = timeline_new_track(timeline, process, TRACK_COUNTER, 0, name);
	timeline_count(timeline, entry->ptr, record, value);
}

/* Slices of one name share as few tracks as their overlap allows. */
static bool add_async(struct timeline *timeline, const struct tcmd_record *record,
		      struct timeline_group *process, struct field_span name, int64_t cookie,
		      bool begins)
{
	uint64_t name_key = timeline_name_key(process, name), key = name_key + (uint64_t)cookie;
	struct map_entry *spare = put_or_fail(timeline, &timeline->async_spare, name_key);
	struct map_entry *open = begins ? put_or_fail(timeline, &timeline->async_open, key) :
					  map_find(&timeline->async_open, key);

	if (!spare || !open)
		return false;

	struct timeline_track *track = open->ptr;

	if (!begins) {
		map_remove(&timeline->async_open, open);
		if (!track)
			return false;
		track->next_spare = spare->ptr;
		spare->ptr = track;
		return timeline_end(timeline, track, record, 0);
	}
	if (track)
		timeline_clear(timeline, track, record);
	else if ((track = spare->ptr))
		spare->ptr = track->next_spare;
	else
		track = timeline_new_track(timeline, process, TRACK_ASYNC, 0, name);
	open->ptr = track;
	timeline_begin(timeline, track, record, name, 0);
	return true;
}

static bool add_to_process(struct timeline *timeline, const struct tcmd_record *record, char type,
			   int32_t pid, struct field_span rest)
{
	struct field_span name = take_part(&rest);
	int64_t number;

	if (!take_number(&rest, &number))
		return false;

	struct timeline_group *process = timeline_group(timeline, record, pid, span_of(""));

	if (!process)
		return false;
	if (type != 'C')
		return add_async(timeline, record, process, name, number, type == 'S');
	set_counter(timeline, record, process, name, number);
	return true;
}

bool timeline_add_atrace(struct timeline *timeline, const struct tcmd_record *record,
			 struct field_span text)
{
	struct field_span type = take_part(&text);
	int64_t pid;

	if (type.length != 1)
		return false;
	if (type.data[0] == 'E')
		return timeline_end(timeline, timeline_task_track(timeline, record, TRACK_EVENTS),
				    record, 0);
	if (!take_number(&text, &pid) || pid < 0 || pid > INT32_MAX)
		return false;
	switch (type.data[0]) {
	case 'B':
		timeline_begin(timeline, timeline_task_track(timeline, record, TRACK_EVENTS),
			       record, text, 0);
		return true;
	case 'I':
		timeline_instant(timeline, timeline_task_track(timeline, record, TRACK_EVENTS),
				 record, text);
		return true;
	case 'C':
	case 'S':
	case 'F':
		return add_to_process(timeline, record, type.data[0], (int32_t)pid, text);
	default:
		return false;
	}
}

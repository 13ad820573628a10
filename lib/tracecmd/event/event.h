/* SPDX-License-Identifier: MIT */
/*
 * An event type. Its name and id are known from the start; its fields are
 * parsed on first use, by whichever thread asks.
 */
#ifndef EVENT_EVENT_H
#define EVENT_EVENT_H

#include "base/shared.h"
#include "event/roles.h"

/* Far above real use: the largest formats have some 10 KiB and 50 fields. */
#define EVENT_MAX_FORMAT_BYTES (1u << 20)
#define EVENT_MAX_FIELDS 1024u
#define EVENT_MAX_FIELD_END (1u << 24)
#define EVENT_MAX_ID 0xffffu

struct event_layout {
	const struct tcmd_field *fields; /* the common ones first */
	unsigned int field_count;
	unsigned int common_count;
	/* Never NULL: one that the format lacks has size 0, and so reads as 0. */
	const struct tcmd_field *pid, *flags, *preempt_count;
	bool has_usual_start; /* the flags are byte 2, and the pid is bytes 4 to 7 */
	/* Pairs of fields that name a task: see event/tasks.h. */
	struct {
		const struct tcmd_field *pid, *comm;
	} tasks[2];
	unsigned int task_count;
	/* What follows "print fmt: ", NUL-terminated, without the last newline; or "". */
	const char *print_format;
	/* NULL, or why the format is malformed. The fields that did parse are listed. */
	const char *problem;

	/* Catalogs with equal formats share one layout. The rest is what it depends on. */
	struct shared shared;
	const char *format, *system;
	unsigned int long_bytes;
	bool swapped;
};

struct tcmd_event {
	const struct event_layout *layout; /* use event_layout() */
	uint32_t id;
	uint32_t index; /* dense, below catalog->event_count: a key for side tables */
	enum event_role role;
	uint32_t name_length;
	const char *name;
	const char *system;
	const char *format; /* not NUL-terminated */
	size_t format_bytes;
	const struct tcmd_catalog *catalog;
};

const struct event_layout *event_layout_load(const struct tcmd_event *event);
void event_layout_release(const struct event_layout *layout);

/* Never NULL: without memory, the layout has no fields and states the problem. */
static inline const struct event_layout *event_layout(const struct tcmd_event *event)
{
	const struct event_layout *layout = __atomic_load_n(&event->layout, __ATOMIC_ACQUIRE);

	return __builtin_expect(layout != NULL, 1) ? layout : event_layout_load(event);
}

/* To find a field by name, use tcmd_event_find_field(), once, outside the hot loop. */

static inline int32_t event_pid(const struct tcmd_event *event, const void *data, size_t size)
{
	return (int32_t)field_stored_number(event_layout(event)->pid, data, size);
}

#endif

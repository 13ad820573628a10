/* SPDX-License-Identifier: MIT */
/*
 * The picture of a trace that all export formats share: groups of tracks, which
 * hold nested slices, instants or a counter. Records become marks on tracks
 * here, and a format only encodes the marks.
 *
 * Each buffer has one group for its CPUs and one for each task. Slices that may
 * overlap without nesting, such as a system call and a marker written by it,
 * get separate tracks. Every slice that begins also ends.
 */
#ifndef TIMELINE_TIMELINE_H
#define TIMELINE_TIMELINE_H

#include <tracereel/cursor.h>

#include "base/buf.h"
#include "base/map.h"
#include "base/vec.h"
#include "event/field.h"

/* In the order of display. */
enum track_kind {
	TRACK_CPU, /* the running task; a slice's tag is the id of that task's group */
	TRACK_IRQ,
	TRACK_FREQUENCY,
	TRACK_IDLE,
	TRACK_EVENTS, /* a task's markers and instants */
	TRACK_WAKEUP,
	TRACK_SYSCALLS,
	TRACK_CALLS, /* function_graph */
	TRACK_ASYNC,
	TRACK_COUNTER,
	TRACK_KINDS,
};

#define TIMELINE_NAME_BYTES 128
#define TIMELINE_CPU_GROUP (-1)

struct timeline_group {
	uint32_t id; /* dense among groups, from 0 */
	int32_t pid; /* or TIMELINE_CPU_GROUP */
	const struct tcmd_buffer *buffer;
	bool foreign; /* not of the first buffer seen, so its pid may be another group's too */
	char comm[24];
	char name[TIMELINE_NAME_BYTES];
	struct timeline_track *tracks[TRACK_KINDS]; /* a task's, where it has just one */
};

struct timeline_track {
	uint32_t id; /* dense among tracks, from 0 */
	enum track_kind kind;
	uint32_t rank; /* sorts a group's tracks */
	struct timeline_group *group;
	VEC(uint64_t) open; /* a tag for each open slice, outermost first */
	uint32_t cpu; /* of the latest mark */
	uint64_t ts;
	struct timeline_track *next_spare;
	char name[];
};

static inline bool track_is_counter(const struct timeline_track *track)
{
	return track->kind == TRACK_FREQUENCY || track->kind == TRACK_IDLE ||
	       track->kind == TRACK_COUNTER;
}

enum mark_kind {
	MARK_BEGIN,
	MARK_END,
	MARK_INSTANT,
	MARK_COUNTER,
};

struct timeline_mark {
	enum mark_kind kind;
	const struct timeline_track *track;
	uint64_t ts; /* never before the track's previous mark */
	struct field_span name; /* BEGIN and INSTANT; any bytes */
	int64_t value; /* COUNTER */
	const struct tcmd_record *details; /* the record whose fields describe it, or NULL */
	const struct tcmd_record *record; /* the record that it stands for, or NULL */
};

/* A format. It appends to @out, whose failure flag also carries its own lack of memory. */
struct export_format {
	/* Also called again when a task's name changes. */
	void (*group)(struct export_format *format, const struct timeline_group *group);
	void (*track)(struct export_format *format, const struct timeline_track *track);
	void (*mark)(struct export_format *format, const struct timeline_mark *mark);
	/* Append some more of the ending, and set *@ret_done after the last of it. */
	struct tcmd_error *(*finish)(struct export_format *format, bool *ret_done);
	void (*destroy)(struct export_format *format);
	struct buf *out;
};

/* All zeros but for the format is an empty timeline. */
struct timeline {
	struct export_format *format;
	VEC(struct timeline_group *) groups;
	VEC(struct timeline_track *) tracks;
	struct map groups_by_key;
	struct map tracks_by_key;
	struct map rules; /* by event: see rules.c */
	struct map async_open, async_spare; /* see atrace.c */
	bool named_syscalls; /* seen, which makes the raw ones repeats */
	uint64_t last_ts;
};

void timeline_deinit(struct timeline *timeline);

/* Turn a record into marks. */
void timeline_add(struct timeline *timeline, const struct tcmd_record *record);

/* End every open slice. */
void timeline_end_all(struct timeline *timeline);

/* The rest serves timeline_add(). Without memory these return NULL, which all of them accept. */

void timeline_fail(struct timeline *timeline);

/* The group of @pid in the record's buffer. A @comm that is not empty renames it. */
struct timeline_group *timeline_group(struct timeline *timeline, const struct tcmd_record *record,
				      int32_t pid, struct field_span comm);

struct timeline_track *timeline_cpu_track(struct timeline *timeline,
					  const struct tcmd_record *record, uint32_t cpu,
					  enum track_kind kind);

struct timeline_track *timeline_group_track(struct timeline *timeline, struct timeline_group *group,
					    enum track_kind kind);

/* A track of the task that made the record. The idle tasks' are their CPUs'. */
struct timeline_track *timeline_task_track(struct timeline *timeline,
					   const struct tcmd_record *record, enum track_kind kind);

struct timeline_track *timeline_new_track(struct timeline *timeline, struct timeline_group *group,
					  enum track_kind kind, uint32_t rank,
					  struct field_span name);

/* A hash of @name that is a key in tracks_by_key and the async maps. */
uint64_t timeline_name_key(const struct timeline_group *group, struct field_span name);

void timeline_begin(struct timeline *timeline, struct timeline_track *track,
		    const struct tcmd_record *record, struct field_span name, uint64_t tag);

/* End the innermost slice with @tag, and any inside it. False if there is none. */
bool timeline_end(struct timeline *timeline, struct timeline_track *track,
		  const struct tcmd_record *record, uint64_t tag);

/* End all of a track's slices at the time of @record, which does not describe them. */
void timeline_clear(struct timeline *timeline, struct timeline_track *track,
		    const struct tcmd_record *record);

/* End the slices that events lost on the record's CPU may have ended. */
void timeline_cut(struct timeline *timeline, const struct tcmd_record *record);

void timeline_instant(struct timeline *timeline, struct timeline_track *track,
		      const struct tcmd_record *record, struct field_span name);

void timeline_count(struct timeline *timeline, struct timeline_track *track,
		    const struct tcmd_record *record, int64_t value);

/* Draw a marker in atrace's notation, such as "B|12|draw". False if @text is none. */
bool timeline_add_atrace(struct timeline *timeline, const struct tcmd_record *record,
			 struct field_span text);

static inline struct field_span span_of(const char *text)
{
	return (struct field_span){ text, strlen(text) };
}

#endif

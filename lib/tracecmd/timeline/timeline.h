/* SPDX-License-Identifier: MIT */
/*
 * The picture that the timeline formats share: tracks, which hold nested slices, instants or a
 * counter. A track belongs to a task, or else to a machine's CPUs. What the model tells becomes
 * marks on tracks here, and a format only encodes the marks.
 *
 * A slice is drawn when it ends, so marks are not in the order of their starts. Of two slices
 * that start together on a track, the outer one is drawn first.
 */
#ifndef TIMELINE_TIMELINE_H
#define TIMELINE_TIMELINE_H

#include "base/slab.h"
#include "model/samples.h"
#include "timeline/details.h"
#include "timeline/formats.h"

/* In the order of display. */
enum track_kind {
	TRACK_CPU, /* the running task */
	TRACK_GAPS,
	TRACK_IRQ,
	TRACK_FREQUENCY,
	TRACK_IDLE,
	/* A task has one of each of these. The idle tasks' are their CPUs'. */
	TRACK_EVENTS, /* markers and instants */
	TRACK_STATES,
	TRACK_SYSCALLS,
	TRACK_WORK,
	TRACK_CALLS,
	/* These have names of their own. */
	TRACK_OVERLAPPING,
	TRACK_COUNTER,
	TRACK_KINDS,
};

#define TASK_TRACKS (TRACK_OVERLAPPING - TRACK_EVENTS)

extern const char *const track_kind_names[TRACK_KINDS];

struct track {
	uint32_t id; /* dense, from 1; 0 stands for none, for lack of memory */
	enum track_kind kind;
	uint32_t rank; /* sorts the tracks of one owner */
	const struct machine *machine;
	const struct task *task; /* NULL for the CPUs' */
	const char *name;
};

static inline bool track_is_counter(const struct track *track)
{
	return track->kind == TRACK_FREQUENCY || track->kind == TRACK_IDLE ||
	       track->kind == TRACK_COUNTER;
}

/* UNKNOWN_CPU for a task's track or a whole machine's. */
static inline uint32_t track_cpu(const struct track *track)
{
	return track->task || track->kind >= TRACK_OVERLAPPING ? UNKNOWN_CPU :
								 track->rank / TRACK_KINDS - 1;
}

enum mark_kind {
	MARK_SLICE,
	MARK_INSTANT,
	MARK_COUNTER,
};

struct mark {
	enum mark_kind kind;
	struct track track;
	uint64_t ts, end_ts;
	struct field_span name; /* any bytes */
	int64_t value; /* of a counter */
	const struct task *runner; /* of a slice on a TRACK_CPU */
	const struct wakeup *wakeup; /* of a wait that starts in the window */
	const struct detail_list *details;
	/* Whose fields are details too; either may be NULL. See timeline_encoder.takes_records. */
	const struct tcmd_record *first, *last;
};

struct timeline;

struct timeline_encoder {
	/* Before its first mark. */
	void (*track)(struct timeline *timeline, const struct track *track);
	void (*mark)(struct timeline *timeline, const struct mark *mark);
	/* After all marks, when its last name is known: each task that was shown. */
	void (*task)(struct timeline *timeline, const struct task *task);
	void (*finish)(struct timeline *timeline);

	/* The rest may be NULL. This comes before the slice's mark, and in the order of ends. */
	void (*slice_ends)(struct timeline *timeline, const struct mark *mark);
	/* For a format with forms of its own. Return: true if there is nothing left to draw. */
	bool (*state)(struct timeline *timeline, const struct thread_state *state);
	bool (*event)(struct timeline *timeline, const struct model_event *event);
	void (*gap)(struct timeline *timeline, const struct gap *gap);
	void (*sample)(struct timeline *timeline, const struct sample *sample,
		       const struct stack *stack);
	bool takes_records; /* it reads a mark's records; else their fields come as its details */
	bool lists_events; /* with their text, so marks need no fields */
};

struct task_tracks {
	uint32_t ids[TASK_TRACKS]; /* by kind; 0 if not in use */
	bool is_shown;
	bool was_preempted; /* in a soft interrupt that has yet to end */
};

struct timeline {
	struct export_format format;
	const struct timeline_encoder *encoder;
	struct details details;
	struct buf name;
	struct slab tasks; /* of struct task_tracks, by id */
	struct map tracks; /* all others */
	struct map spare_lanes; /* see draw.c */
	struct map held; /* by track: slices that wait for an outer one */
	struct arena arena;
	uint32_t track_count;
	bool is_lone_end; /* the present record ends a span whose start is not in the trace */
};

/* draw.c: what the model tells, as marks. */

void timeline_init(struct timeline *timeline, const struct timeline_encoder *encoder,
		   struct buf *out);

/* Draws @state as a slice, whatever its kind. */
void timeline_draw_state(struct timeline *timeline, const struct thread_state *state);

/* timeline.c: the tracks, and the order of marks. */

void timeline_deinit(struct timeline *timeline);

static inline struct timeline *timeline_of(struct export_format *format)
{
	return container_of(format, struct timeline, format);
}

/* Has @task described at the end. NULL without memory. */
struct task_tracks *timeline_show(struct timeline *timeline, const struct task *task);

/* The first task of @task's process if that is known and alive, or else @task. */
const struct task *task_leader(const struct task *task);

/* @cpu is UNKNOWN_CPU for a track of the whole machine. */
struct track timeline_cpu_track(struct timeline *timeline, const struct machine *machine,
				uint32_t cpu, enum track_kind kind);

/* The slow half of timeline_task_track(). Return: the track's id. */
uint32_t timeline_open_task_track(struct timeline *timeline, struct track track);

static inline __attribute__((always_inline)) struct track timeline_task_track(
	struct timeline *timeline, const struct task *task, uint32_t cpu, enum track_kind kind)
{
	if (task->pid <= 0)
		return timeline_cpu_track(timeline, task->machine, cpu, kind);

	const struct task_tracks *tracks =
		task->id < timeline->tasks.count ? slab_at(&timeline->tasks, task->id) : NULL;
	struct track track = { tracks ? tracks->ids[kind - TRACK_EVENTS] : 0,
			       kind,
			       kind,
			       task->machine,
			       task,
			       track_kind_names[kind] };

	if (unlikely(!track.id))
		track.id = timeline_open_task_track(timeline, track);
	return track;
}

/* Gives @track, which is otherwise filled in, its id and a lasting copy of @name. */
void timeline_open_track(struct timeline *timeline, struct track *track, struct field_span name);

/*
 * Encodes @mark with the details that have been gathered, and clears those.
 * @starts_with_outer: a slice that encloses it has the same start, and may yet be drawn.
 */
void timeline_put(struct timeline *timeline, struct mark *mark, bool starts_with_outer);

/* The name to show for a task, or for NULL the CPUs, of @machine. Valid until the next mark. */
const char *timeline_owner_name(struct timeline *timeline, const struct machine *machine,
				const struct task *task);

struct tcmd_error *timeline_finish(struct export_format *format);

static inline struct field_span span_of(const char *text)
{
	return (struct field_span){ text, strlen(text) };
}

#endif

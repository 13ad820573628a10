/* SPDX-License-Identifier: MIT */
/* What is to be explained: the slowest spans of a name, some tasks' time, or the worst stalls. */
#ifndef ANALYZE_WHY_SUBJECTS_H
#define ANALYZE_WHY_SUBJECTS_H

#include "analyze/distribution.h"
#include "analyze/selection.h"
#include "analyze/why/history.h"

enum subject_kind {
	SUBJECT_STALL,
	SUBJECT_SPAN,
	SUBJECT_TASK,
};

struct subject {
	const struct task *task;
	struct window when;
	const char *name; /* the span's; of a stall, that of the marker span around it, or NULL */
	uint32_t entry; /* the task's last in that time */
	bool awaits_child; /* a stall that a shell or any other wrapper has too */
};

static inline uint64_t window_length(struct window window)
{
	return window.to_ts - window.from_ts;
}

struct subjects {
	enum subject_kind kind;
	const char *pattern; /* of the spans' names; NULL for those of pairs of events */
	struct task_choice tasks;
	size_t limit;
	struct history *history;

	VEC(struct subject) worst; /* the longest first */
	struct distribution lengths; /* of all that there were to choose from */
	uint64_t unfinished, unselected; /* spans that have the name, but were left out */
	struct map verdicts; /* on interned names */
	VEC(const char *) marker_names; /* some, to suggest */
	struct slab watches,
		watch_of; /* for stalls: one for each living task; pointers by task id */
};

void subjects_init(struct subjects *subjects, struct history *history);
void subjects_deinit(struct subjects *subjects);

void subjects_take_event(struct subjects *subjects, const struct model_event *event);
/* @entry is what the history has made of @state. */
void subjects_take_state(struct subjects *subjects, const struct thread_state *state,
			 const struct log_entry *entry);
void subjects_take_span(struct subjects *subjects, const struct span *span);
void subjects_take_end(struct subjects *subjects, const struct task *task);

#endif

/* SPDX-License-Identifier: MIT */
/* Tells a stall from a task that has nothing to do, by the rules in trace-cmd-why(1). */
#ifndef ANALYZE_WHY_STALLS_H
#define ANALYZE_WHY_STALLS_H

#include "analyze/why/log.h"
#include "model/model.h"

/* What is kept of each task for that. All zeros at first. */
struct stall_signs {
	/* Since when it, or those that it waited for in turn, have been at work without a pause. */
	uint64_t busy_since;
	const struct task *woken; /* the last that it woke or made, since it last slept */
	const struct task *waker; /* the last that woke it */
	bool has_waited;
	bool may_lock; /* the arguments of its system call are those of a futex that is a lock */
};

enum stall {
	STALL_NONE,
	STALL_PLAIN,
	STALL_FOR_CHILD,
};

void stall_signs_take_call(struct stall_signs *signs, const struct model_event *entry);

/*
 * Judges the state off the CPU that has just ended, and brings @signs up to date.
 * @waker: those of the task that woke it, if a task did
 * @is_in_span: a marker says that the task has work in hand
 */
enum stall stall_judge(struct stall_signs *signs, const struct stall_signs *waker,
		       const struct thread_state *state, const struct log_entry *entry,
		       bool is_in_span);

#endif

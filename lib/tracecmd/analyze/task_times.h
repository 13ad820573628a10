/* SPDX-License-Identifier: MIT */
/* How long each task was in each state within the window, and how many events it made. */
#ifndef ANALYZE_TASK_TIMES_H
#define ANALYZE_TASK_TIMES_H

#include "analyze/table.h"
#include "base/slab.h"
#include "model/model.h"

struct task_times {
	const struct task *task; /* NULL if nothing of it was wanted */
	uint64_t events;
	uint64_t in[STATE_KINDS];
};

/* @all is a SLAB_OF(struct task_times), by task id. */
void task_times_add_state(struct slab *all, struct model *model, const struct thread_state *state);
void task_times_add_event(struct slab *all, struct model *model, const struct task *task);

/* Whether so many of its switches are missing that none of its times is known. */
bool task_times_is_doubtful(const struct task_times *times);

/* The time in @kind, or UNKNOWN_NUMBER. Ask once the model has finished. */
uint64_t task_times_known(const struct task_times *times, enum state_kind kind);

/* clang-format off */
#define TASK_TIME_COLUMNS                                      \
	{ "run_time", TCMD_COLUMN_DURATION, "RUNNING" },       \
	{ "runnable_time", TCMD_COLUMN_DURATION, "RUNNABLE" }, \
	{ "sleep_time", TCMD_COLUMN_DURATION, "SLEEPING" },    \
	{ "blocked_time", TCMD_COLUMN_DURATION, "BLOCKED" },   \
	{ "unknown_time", TCMD_COLUMN_DURATION, "UNKNOWN", COLUMN_IF_ANY }
/* clang-format on */

void task_times_fill(const struct task_times *times, union tcmd_cell cells[STATE_KINDS]);

#endif

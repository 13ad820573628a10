/* SPDX-License-Identifier: MIT */
/* Fills the log from the model, linking each sleep to its waker and each wait to its CPU. */
#ifndef ANALYZE_WHY_HISTORY_H
#define ANALYZE_WHY_HISTORY_H

#include "analyze/selection.h"
#include "analyze/task_groups.h"
#include "analyze/why/interrupts.h"
#include "analyze/why/throttling.h"
#include "base/slab.h"

struct task_history {
	uint32_t latest;
	uint32_t moved; /* the part of its present wait that it spent on other CPUs' queues */
	uint32_t moved_to; /* the CPU */
	uint32_t group; /* 1 + the one that it was last in; 0 until it has had a state */
	uint64_t since_ts; /* when a sleep before its first state is known from; else 0 */
	uint64_t until_ts; /* the end of its latest state; 0 if it has had none */
	bool is_presumed_asleep; /* by its only entry, which its first state must bear out */
};

struct cpu_history {
	uint32_t run, interrupt; /* the latest */
	uint64_t idle_ts; /* when it last went idle */
	struct cpu_signs signs;
	struct cpu_throttling throttling;
};

struct machine_history {
	struct cpu_history *cpus;
	uint64_t roles; /* a bit for each that some event has had */
	uint64_t whole_since; /* its first event, or the end of its latest gap */
	uint64_t refill_ts; /* when some cgroup last got new CPU quota */
	bool has_gaps;
	bool lacks_tasks; /* or CPUs */
};

struct history {
	struct model *model;
	struct window window; /* what lies outside it is not kept */
	struct log log;
	struct slab tasks;
	VEC(struct machine_history) machines;
	struct task_groups groups;
	struct throttling throttling;
	struct map calls; /* by stack */
	/* The model cuts a task's call just before its state. */
	const struct task *cut_task;
	const char *cut_call;
	struct task_history spare; /* stands in when memory has run out */
};

/* Start from all zeros. */
struct tcmd_error *history_init(struct history *history, struct model *model, struct window window);
void history_deinit(struct history *history);

static inline bool history_has_role(const struct history *history, const struct machine *machine,
				    enum event_role role)
{
	return history->machines.items[machine->index].roles >> role & 1;
}

/* Whether @event is part of delivering packets that its own task has sent. */
static inline bool history_sends(const struct history *history, const struct model_event *event)
{
	const struct machine_history *machine = &history->machines.items[event->machine->index];

	return context_level_of(event->record->flags) == CONTEXT_SOFTIRQ &&
	       machine->cpus[event->record->cpu].signs.sender == event->task;
}

struct task_history *history_of(struct history *history, const struct task *task);

void history_take_event(struct history *history, const struct model_event *event);
void history_take_interrupt(struct history *history, const struct span *span);
void history_take_cut_call(struct history *history, const struct span *call);
void history_take_gap(struct history *history, const struct gap *gap);

/* @ret is what it has logged, or would have within the window. */
void history_take_state(struct history *history, const struct thread_state *state,
			struct log_entry *ret);

/* The entry from which to go back over @span, which is ending now. @ret_task is that entry's. */
uint32_t history_end_of(struct history *history, const struct span *span,
			const struct task **ret_task);

#endif

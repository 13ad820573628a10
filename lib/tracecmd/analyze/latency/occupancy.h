/* SPDX-License-Identifier: MIT */
/* What each CPU has lately been doing, to say who held it during a wait. */
#ifndef ANALYZE_LATENCY_OCCUPANCY_H
#define ANALYZE_LATENCY_OCCUPANCY_H

#include "base/map.h"
#include "model/model.h"

#define MAX_CULPRITS 5

/* A task or an interrupt. Tasks change their names, so each has the one that it had then. */
struct culprit {
	const char *name;
	const char *kind; /* "task", "irq", "softirq", "timer" or "nmi" */
	int32_t pid; /* of a task; else -1 */
	int prio; /* may be UNKNOWN_PRIO */
	uint64_t time; /* may be UNKNOWN_TIME */
};

/* The longest first. */
struct culprits {
	struct culprit items[MAX_CULPRITS];
	unsigned int count;
};

/* Start from all zeros, but for the model. */
struct occupancy {
	struct model *model;
	struct map cpus; /* by machine and CPU */
};

void occupancy_deinit(struct occupancy *occupancy);

/* All must be noted, wanted or not. Where no interrupts are, their time counts as their task's. */
void occupancy_note_run(struct occupancy *occupancy, const struct thread_state *run);
void occupancy_note_interrupt(struct occupancy *occupancy, const struct span *span);
void occupancy_note_noise(struct occupancy *occupancy, const struct noise *noise);

struct blame_query {
	const struct task *victim; /* which gives the machine, and is never blamed */
	uint32_t cpu;
	struct window when;
	bool only_tasks; /* each with the interrupts within its runs */
};

void occupancy_blame(struct occupancy *occupancy, const struct blame_query *query,
		     struct culprits *ret);

#endif

/* SPDX-License-Identifier: MIT */
/* The worst latencies of one kind, each with what is known of its cause. */
#ifndef ANALYZE_LATENCY_WORST_H
#define ANALYZE_LATENCY_WORST_H

#include "analyze/latency/occupancy.h"
#include "analyze/latency/kinds.h"
#include "base/vec.h"

enum timer_part {
	PART_INTERRUPT, /* from the due time until the interrupt came */
	PART_HANDLER, /* from there to the wake-up */
	PART_QUEUE, /* from there to running; all of a wake-up's latency */
	PARTS,
};

struct incident {
	enum latency_kind kind;
	struct window when;
	uint64_t time;
	uint64_t weight; /* by which it ranks */
	int prio; /* of a task that waited; else UNKNOWN_PRIO */
	const struct task *task;
	const char *task_name, *source; /* as they were then; the second may be NULL */
	uint32_t cpu;
	struct incident_part {
		uint64_t time; /* may be UNKNOWN_TIME */
		uint32_t cpu;
		struct culprits culprits;
	} parts[PARTS]; /* of a wake-up or a timer */
	union {
		struct {
			struct thread_state state;
			struct wakeup wakeup;
			const char *waker_name;
		} wait;
		struct timer_wait timer;
		struct {
			uint64_t off_cpu_time;
			uint32_t end_cpu;
		} span;
	};
};

uint64_t latency_weight(const struct latency *latency);

/* Fills in @ret at the moment when @latency ends. */
void incident_describe(struct occupancy *occupancy, const struct latency *latency,
		       struct incident *ret);

#define INCIDENT_CPUS 3

/* Return: how many CPUs show it, or 0 if it may take any. */
size_t incident_cpus(const struct incident *incident, uint32_t cpus[INCIDENT_CPUS]);

/* The times between which the records that show it lie. */
struct window incident_moment(const struct incident *incident);

/* Start from all zeros, but for the limit. */
struct worst_list {
	unsigned int limit;
	VEC(struct incident *) incidents; /* the heaviest first */
};

void worst_list_deinit(struct worst_list *worst);
void worst_list_consider(struct worst_list *worst, struct occupancy *occupancy,
			 const struct latency *latency);

#endif

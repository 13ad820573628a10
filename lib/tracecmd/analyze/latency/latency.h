/* SPDX-License-Identifier: MIT */
/* Latencies: spans between pairs of events, tallied by task and by source. */
#ifndef ANALYZE_LATENCY_LATENCY_H
#define ANALYZE_LATENCY_LATENCY_H

#include <tracereel/analysis.h>

#include "analyze/latency/distribution.h"
#include "analyze/sched.h"
#include "base/map.h"

enum latency_kind {
	LATENCY_WAKEUP,
	LATENCY_SYSCALL,
	LATENCY_IRQ,
	LATENCY_SOFTIRQ,
	LATENCY_BLOCK,
	LATENCY_KINDS,
};

extern const char *const latency_kind_names[LATENCY_KINDS];

#define LATENCY_SOURCE_BYTES 48
#define LATENCY_BUCKETS 65
#define LATENCY_CULPRITS 5

/* The spans of one task, or of one system call, interrupt or device. */
struct latency_row {
	struct task_id task;
	char source[LATENCY_SOURCE_BYTES];
	struct distribution spans;
};

struct latency_table {
	bool is_wanted;
	struct distribution spans;
	uint64_t buckets[LATENCY_BUCKETS]; /* n holds the spans of n bits */
	bool has_others; /* spans of tasks that were not asked for */
	uint64_t left_out; /* for crossing lost events */
	struct latency_row **tasks, **sources; /* worst first, ending with NULL */
	struct map task_map, source_map;
};

struct latency_culprit {
	struct task_id task;
	int prio;
	uint64_t time;
};

struct latency_wakeup {
	struct task_id task, waker;
	int prio;
	enum context_level waker_context;
	uint32_t waker_cpu, queued_cpu, ran_cpu;
	uint64_t waking_ts, start_ts, end_ts;
	const struct tcmd_reader *reader;
	/* What held the CPU it was queued on, longest first. */
	struct latency_culprit culprits[LATENCY_CULPRITS];
	unsigned int culprit_count;
	uint64_t interrupt_time; /* part of the culprits' */
};

struct loss_window {
	uint64_t from, to;
};

struct loss_list {
	VEC(struct loss_window) windows; /* sorted and apart */
};

/* Start from all zeros. */
struct latency {
	struct latency_table tables[LATENCY_KINDS];
	VEC(struct latency_wakeup) worst; /* worst first */

	struct tcmd_latency_opts opts;
	struct catalog_list catalogs;
	struct loss_list *losses; /* for each catalog, as one kernel's say nothing of another */
	struct map rules, tasks, cpus, requests;
	bool failed; /* memory ran out */
};

/* Reads @cursor to its end, and leaves its error to the caller. */
struct tcmd_error *latency_gather(struct latency *latency, struct tcmd_cursor *cursor,
				  const struct tcmd_latency_opts *opts);
void latency_deinit(struct latency *latency);

#endif

/* SPDX-License-Identifier: MIT */
/* Counts of everything in a trace. */
#ifndef ANALYZE_SUMMARY_H
#define ANALYZE_SUMMARY_H

#include "analyze/sched.h"
#include "base/map.h"

struct summary_type {
	const struct tcmd_event *event; /* NULL for those without a format */
	uint64_t events;
};

/* One CPU of one buffer. */
struct summary_stream {
	const struct tcmd_buffer *buffer;
	uint32_t cpu;
	uint64_t events;
	uint64_t lost; /* as far as the kernel counted */
	uint64_t gaps, uncounted_gaps, damaged;
};

struct summary_task {
	struct task_id id;
	uint64_t events;
	uint64_t run_time; /* between the switches that the trace shows */
};

/* Start from all zeros. The arrays are sorted, most notable first, and end with NULL. */
struct summary {
	uint64_t events, first_ts, last_ts;
	struct summary_stream total;
	uint64_t dropped_by_statistics; /* what the kernel's own counters say */
	uint64_t probe_misses, histogram_drops; /* which leave no gap to show for them */
	bool has_run_times;
	struct summary_type **types;
	struct summary_stream **streams;
	struct summary_task **tasks;

	struct catalog_list catalogs;
	struct map type_map, stream_map, task_map;
	struct map running; /* by CPU */
};

/* Reads @cursor to its end, and leaves its error to the caller. */
struct tcmd_error *summary_gather(struct summary *summary, struct tcmd_cursor *cursor);
void summary_deinit(struct summary *summary);

#endif

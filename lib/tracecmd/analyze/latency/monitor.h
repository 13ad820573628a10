/* SPDX-License-Identifier: MIT */
/* A monitor reads a live cursor as far as it is ready, and notes the breaches of some conditions. */
#ifndef ANALYZE_LATENCY_MONITOR_H
#define ANALYZE_LATENCY_MONITOR_H

#include "analyze/latency/conditions.h"
#include "base/buf.h"

/* All zeros at first. It outlasts the monitors that add to it. */
struct breaches {
	uint64_t count;
	uint64_t measured, longest_ns; /* of all the latencies that some condition covers */

	/* The worst, or of events the first. */
	uint64_t weight;
	struct window when;
	struct buf explanation; /* whole lines */
	struct buf selection; /* the options by which report shows it */
};

void breaches_deinit(struct breaches *breaches);

struct monitor;

/* All that is given must outlive the monitor. */
struct tcmd_error *monitor_create(struct tcmd_cursor *cursor, const struct conditions *conditions,
				  struct monitor **ret);
void monitor_destroy(struct monitor *monitor);

struct monitor_limits {
	uint64_t to_ts; /* the last time to be read */
	uint64_t deadline_ns; /* on CLOCK_MONOTONIC */
};

/* With NULL for @breaches it only learns what is going on. */
struct tcmd_error *monitor_read(struct monitor *monitor, struct monitor_limits limits,
				struct breaches *breaches);

struct monitor_progress {
	uint64_t ts, raw_ts; /* of the last event that was read */
	bool is_behind; /* the deadline cut the last reading short */
	uint64_t names; /* of tasks, old and new, which stay in memory with it and its cursor */
};

struct monitor_progress monitor_progress(const struct monitor *monitor);

#endif

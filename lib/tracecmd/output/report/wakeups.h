/* SPDX-License-Identifier: MIT */
/* The wake-up latencies that a text report can add to its sched_switch lines, and their summary. */
#ifndef OUTPUT_REPORT_WAKEUPS_H
#define OUTPUT_REPORT_WAKEUPS_H

#include "base/buf.h"
#include "base/map.h"

struct wakeup_totals {
	uint64_t count;
	uint64_t sum_ns;
	uint64_t min_ns, min_ts;
	uint64_t max_ns, max_ts;
};

/* All zeros is the state before the first line. */
struct wakeups {
	struct map waiting; /* from a task to the time since which it has been runnable */
	struct wakeup_totals all;
	struct wakeup_totals realtime;
	bool failed; /* memory ran out */
};

void wakeups_begin(struct wakeups *wakeups, uint64_t task, uint64_t ts);

/* @task is switched in. Return: false if it was not seen to start waiting. */
bool wakeups_end(struct wakeups *wakeups, uint64_t task, uint64_t ts, int32_t priority,
		 uint64_t *ret_ns);

/* Appends " Latency: ..." for a line. */
void wakeups_print_one(uint64_t latency_ns, struct buf *out);
void wakeups_print_summary(const struct wakeups *wakeups, struct buf *out);

void wakeups_deinit(struct wakeups *wakeups);

#endif

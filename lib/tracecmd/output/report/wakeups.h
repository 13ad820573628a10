/* SPDX-License-Identifier: MIT */
/* The wake-up latencies that a text report can add to its sched_switch lines, and their summary. */
#ifndef OUTPUT_REPORT_WAKEUPS_H
#define OUTPUT_REPORT_WAKEUPS_H

#include "base/buf.h"
#include "model/model.h"

struct wakeup_totals {
	uint64_t count;
	uint64_t sum_ns;
	uint64_t min_ns, min_ts;
	uint64_t max_ns, max_ts;
};

/* All zeros is a report that shows none. */
struct wakeups {
	struct model *model;
	/* The wait that the present record ends. */
	bool has_wait, is_realtime;
	uint64_t wait_ns;
	struct wakeup_totals all;
	struct wakeup_totals realtime;
};

/* From now on, take the records of @cursor from wakeups_next(). */
struct tcmd_error *wakeups_open(struct wakeups *wakeups, struct tcmd_cursor *cursor);

/* As model_next(). */
const struct model_event *wakeups_next(struct wakeups *wakeups);

/* Counts the wait that the present record, shown at @ts, ends. Return: false if it ends none. */
bool wakeups_count(struct wakeups *wakeups, uint64_t ts, uint64_t *ret_ns);

/* Appends " Latency: ..." for a line. */
void wakeups_print_one(uint64_t latency_ns, struct buf *out);

void wakeups_print_summary(const struct wakeups *wakeups, struct buf *out);

void wakeups_deinit(struct wakeups *wakeups);

#endif

/* SPDX-License-Identifier: MIT */
/* The kinds of latency, its tables, and where each cell stands. */
#ifndef ANALYZE_LATENCY_TABLES_H
#define ANALYZE_LATENCY_TABLES_H

#include "analyze/distribution.h"
#include "model/types.h"

#define LATENCY_KINDS 5
#define LATENCY_WAKEUP 0

struct latency_kind {
	const char *name;
	enum span_kind span; /* but for wake-ups */
	const char *title;
	const char *events; /* how to record it */
};

extern const struct latency_kind latency_kinds[LATENCY_KINDS];

extern const struct table_def latency_totals, latency_tasks, latency_sources, latency_histogram,
	latency_worst, latency_meanwhile;

/* clang-format off */
enum { TOTAL_KIND, TOTAL_FIGURES, TOTAL_LEFT_OUT = TOTAL_FIGURES + DISTRIBUTION_CELLS,
       TOTAL_INDEX, TOTAL_UNMATCHED };
enum { SOURCE_NAME, SOURCE_FIGURES };
enum { HISTOGRAM_FROM, HISTOGRAM_COUNT, HISTOGRAM_HEIGHT };
enum { WORST_RANK, WORST_TASK, WORST_PRIO = WORST_TASK + TASK_CELLS, WORST_LATENCY, WORST_WOKEN_TS,
       WORST_RAN_TS, WORST_CPU, WORST_RAN_CPU, WORST_INTERRUPT_TIME, WORST_WAKER_PID,
       WORST_WAKER_COMM, WORST_WAKER_CPU, WORST_WAKER_CONTEXT, WORST_REPORT };
enum { MEANWHILE_PID, MEANWHILE_COMM, MEANWHILE_PRIO, MEANWHILE_TIME };
/* clang-format on */

#endif

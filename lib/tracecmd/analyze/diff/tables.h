/* SPDX-License-Identifier: MIT */
/* A comparison's tables, and where each cell stands. */
#ifndef ANALYZE_DIFF_TABLES_H
#define ANALYZE_DIFF_TABLES_H

#include "analyze/table.h"

extern const struct table_def diff_traces, diff_totals, diff_changes, diff_notes, diff_checks,
	diff_figures, diff_moment;

/* clang-format off */
enum { TRACE_SIDE, TRACE_FILE, TRACE_DURATION, TRACE_EVENTS, TRACE_GAPS };
enum { TOTAL_REGRESSIONS, TOTAL_CHANGES, TOTAL_COMPARED, TOTAL_FAILED, TOTAL_MIN_CHANGE,
       TOTAL_DRIFT };
enum { FIGURE_KIND, FIGURE_NAME, FIGURE_METRIC, FIGURE_BEFORE, FIGURE_AFTER, FIGURE_CHANGE,
       FIGURE_NOISE, FIGURE_COUNT_BEFORE, FIGURE_COUNT_AFTER, FIGURE_CELLS };
enum { CHANGE_RANK, CHANGE_FIGURE, CHANGE_VERDICT = CHANGE_FIGURE + FIGURE_CELLS,
       CHANGE_IS_REGRESSION, CHANGE_WEIGHT, CHANGE_REPORT };
enum { CHECK_LIMIT, CHECK_OUTCOME, CHECK_FIGURE };
/* clang-format on */

#endif

/* SPDX-License-Identifier: MIT */
/* The tables that sum up each kind of latency, and where each cell stands. */
#ifndef ANALYZE_LATENCY_TABLES_H
#define ANALYZE_LATENCY_TABLES_H

#include "analyze/distribution.h"
#include "analyze/latency/kinds.h"

extern const struct table_def latency_totals, latency_tasks, latency_sources, latency_histogram;

/* clang-format off */
enum { TOTAL_KIND, TOTAL_FIGURES, TOTAL_LEFT_OUT = TOTAL_FIGURES + DISTRIBUTION_CELLS,
       TOTAL_INDEX, TOTAL_UNMATCHED, TOTAL_HAS_UNENDED };
enum { SOURCE_NAME, SOURCE_FIGURES, SOURCE_SELF = SOURCE_FIGURES + DISTRIBUTION_CELLS };
enum { HISTOGRAM_FROM, HISTOGRAM_COUNT, HISTOGRAM_HEIGHT };
/* clang-format on */

#endif

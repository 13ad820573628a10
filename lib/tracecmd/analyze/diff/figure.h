/* SPDX-License-Identifier: MIT */
/* The figures of a measure in both traces, and how far they may differ by chance. */
#ifndef ANALYZE_DIFF_FIGURE_H
#define ANALYZE_DIFF_FIGURE_H

#include "analyze/diff/side.h"

/* In the order in which they are preferred for describing a change. */
enum metric {
	METRIC_MEAN,
	METRIC_P50,
	METRIC_P90,
	METRIC_P99,
	METRIC_MAX,
	METRIC_RATE, /* a second, or in 10^9 ticks */
	METRIC_SHARE, /* of the trace's length; several tasks may make it more than 1 */
	METRIC_TOTAL, /* the time in a state */
	METRICS,
};

extern const char *const metric_names[METRICS];

static inline bool metric_is_duration(enum metric metric)
{
	return metric <= METRIC_MAX;
}

/* The others are scaled for the trace's length. */
static inline bool metric_is_time(enum metric metric)
{
	return metric_is_duration(metric) || metric == METRIC_TOTAL;
}

static inline bool kind_has_metric(uint64_t kind, enum metric metric)
{
	if (kind_is_state(kind))
		return metric == METRIC_SHARE || metric == METRIC_TOTAL;
	return metric == METRIC_RATE || (kind_is_latency(kind) && metric_is_duration(metric));
}

/* NaN stands for unknown. */
struct figure {
	double value[SIDES];
	double noise; /* in the same unit; unknown if there are too few parts to tell */
	double value_count; /* how many values it rests on */
	double share[SIDES]; /* of the trace's length, that the figure speaks for */
};

/* A measure of one trace and its match in the other. */
struct pair {
	uint64_t kind;
	const char *name;
	struct measure *of[SIDES]; /* one may be NULL */
	uint64_t count[SIDES]; /* how often it happened */
	struct figure figures[METRICS];
};

/* Samples that were taken at different rates say nothing of each other. */
bool samples_compare(struct side sides[SIDES]);

/* Fills in all but @pair->of. False without memory. */
bool pair_compute(struct pair *pair, struct side sides[SIDES]);

#endif

/* SPDX-License-Identifier: MIT */
/* Which differences are changes, and how much each matters. */
#ifndef ANALYZE_DIFF_VERDICT_H
#define ANALYZE_DIFF_VERDICT_H

#include "analyze/diff/figure.h"

struct change {
	const struct pair *pair;
	enum metric metric; /* that shows it best */
	const char *verdict;
	bool is_regression;
	double weight;
};

struct comparison {
	struct side sides[SIDES];
	VEC(struct pair) pairs;
	double min_change; /* a fraction */
	/* By what factor the median latency grew; NaN if there are too few. */
	double drift;
	double drift_for[MEASURE_KINDS]; /* likewise, of those that each kind is held against */
	VEC(struct change) changes; /* regressions first, and then by weight */
};

/* Works out the drift and the changes. False without memory. */
bool comparison_judge(struct comparison *comparison);

#endif

/* SPDX-License-Identifier: MIT */
/* Percentiles in bounded memory: exact for a few thousand values, then to within 1%. */
#ifndef ANALYZE_LATENCY_DISTRIBUTION_H
#define ANALYZE_LATENCY_DISTRIBUTION_H

#include "base/vec.h"

/* All zeros is an empty one. */
struct distribution {
	uint64_t count, total, min, max;
	VEC(uint64_t) values; /* while they are few */
	bool is_sorted;
	uint64_t *buckets; /* afterwards */
};

void distribution_deinit(struct distribution *distribution);

/* False without memory. */
bool distribution_add(struct distribution *distribution, uint64_t value);

/* The least value that @per_mille thousandths of all do not exceed; 0 if there are none. */
uint64_t distribution_percentile(struct distribution *distribution, unsigned int per_mille);

#endif

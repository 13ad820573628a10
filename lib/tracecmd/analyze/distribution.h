/* SPDX-License-Identifier: MIT */
/* Percentiles in bounded memory: exact for a few thousand values, then to within 1%. */
#ifndef ANALYZE_DISTRIBUTION_H
#define ANALYZE_DISTRIBUTION_H

#include "analyze/table.h"

/* All zeros is an empty one. Two values take no memory. */
struct distribution {
	uint64_t count, total, min, max;
	uint64_t *values; /* while they are few; afterwards, buckets */
};

void distribution_deinit(struct distribution *distribution);

/* False without memory. */
bool distribution_add(struct distribution *distribution, uint64_t value);

/* Adds all the values of @more. False without memory. */
bool distribution_merge(struct distribution *distribution, const struct distribution *more);

/* The value that has @rank, from 1 for the least to the count. */
uint64_t distribution_at(struct distribution *distribution, uint64_t rank);

static inline uint64_t distribution_rank(uint64_t count, unsigned int per_mille)
{
	return MAX(howmany(count * per_mille, 1000), 1);
}

/* The least value that @per_mille thousandths of all do not exceed. There must be some. */
static inline uint64_t distribution_percentile(struct distribution *distribution,
					       unsigned int per_mille)
{
	return distribution_at(distribution, distribution_rank(distribution->count, per_mille));
}

#define HISTOGRAM_BUCKETS 65

/* Counts the values that have each number of bits. */
void distribution_histogram(const struct distribution *distribution,
			    uint64_t ret[HISTOGRAM_BUCKETS]);

/* A distribution of durations in a table, whose cells distribution_fill() sets. */
enum distribution_column {
	DISTRIBUTION_COUNT,
	DISTRIBUTION_MIN,
	DISTRIBUTION_P50,
	DISTRIBUTION_P90,
	DISTRIBUTION_P99,
	DISTRIBUTION_MAX,
	DISTRIBUTION_TOTAL,
	DISTRIBUTION_CELLS,
};

/* clang-format off */
#define DISTRIBUTION_COLUMNS                       \
	{ "count", TCMD_COLUMN_UNSIGNED, "COUNT" }, \
	{ "min", TCMD_COLUMN_DURATION },            \
	{ "p50", TCMD_COLUMN_DURATION, "P50" },     \
	{ "p90", TCMD_COLUMN_DURATION, "P90" },     \
	{ "p99", TCMD_COLUMN_DURATION, "P99" },     \
	{ "max", TCMD_COLUMN_DURATION, "MAX" },     \
	{ "total", TCMD_COLUMN_DURATION, "TOTAL" }
/* clang-format on */

void distribution_fill(struct distribution *distribution, union tcmd_cell *cells);

#endif

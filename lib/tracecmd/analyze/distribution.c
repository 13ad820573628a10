// SPDX-License-Identifier: MIT
#include "analyze/distribution.h"

#include "analyze/group_by.h"
#include "base/compare.h"

#define EXACT_VALUES 4096
/* Each power of two is cut into 2^STEP_BITS buckets. */
#define STEP_BITS 6
#define BUCKETS ((65 - STEP_BITS) << STEP_BITS)

static size_t bucket_of(uint64_t value)
{
	unsigned int shift =
		63 - STEP_BITS - (unsigned int)__builtin_clzll(value | 1U << STEP_BITS);

	return ((size_t)shift << STEP_BITS) + (size_t)(value >> shift);
}

static uint64_t middle_of(size_t bucket)
{
	unsigned int shift = (unsigned int)MAX(bucket >> STEP_BITS, 1) - 1;

	return ((uint64_t)(bucket - ((size_t)shift << STEP_BITS)) << shift) + (1ULL << shift) / 2;
}

void distribution_deinit(struct distribution *distribution)
{
	free(take_ptr(distribution->values));
}

static bool has_buckets(const struct distribution *distribution)
{
	return distribution->count > EXACT_VALUES;
}

static uint64_t exact_value(const struct distribution *distribution, uint64_t index)
{
	if (distribution->values)
		return distribution->values[index];
	return index ? distribution->max : distribution->min;
}

/* The caller then takes the count past EXACT_VALUES. */
static bool make_buckets(struct distribution *distribution)
{
	uint64_t *buckets = calloc(BUCKETS, sizeof(*buckets));

	if (!buckets)
		return false;
	for (uint64_t i = 0; i < distribution->count; i++)
		buckets[bucket_of(exact_value(distribution, i))]++;
	free(distribution->values);
	distribution->values = buckets;
	return true;
}

/* The values have room for a power of two, so they are full when their count is one. */
static bool make_room(struct distribution *distribution)
{
	size_t count = (size_t)distribution->count;

	if (count == EXACT_VALUES)
		return make_buckets(distribution);

	uint64_t *values = reallocarray(distribution->values, 2 * count, sizeof(*values));

	if (!values)
		return false;
	if (count == 2) {
		values[0] = distribution->min;
		values[1] = distribution->max;
	}
	distribution->values = values;
	return true;
}

bool distribution_add(struct distribution *distribution, uint64_t value)
{
	uint64_t count = distribution->count;

	if (count >= 2 && count <= EXACT_VALUES && powerof2(count) && !make_room(distribution))
		return false;
	if (count >= EXACT_VALUES)
		distribution->values[bucket_of(value)]++;
	else if (count >= 2)
		distribution->values[count] = value;
	distribution->min = distribution->count++ ? MIN(distribution->min, value) : value;
	distribution->max = MAX(distribution->max, value);
	distribution->total += value;
	return true;
}

bool distribution_merge(struct distribution *distribution, const struct distribution *more)
{
	if (!has_buckets(more)) {
		for (uint64_t i = 0; i < more->count; i++) {
			if (!distribution_add(distribution, exact_value(more, i)))
				return false;
		}
		return true;
	}
	if (!has_buckets(distribution) && !make_buckets(distribution))
		return false;
	for (size_t i = 0; i < BUCKETS; i++)
		distribution->values[i] += more->values[i];
	distribution->min = distribution->count ? MIN(distribution->min, more->min) : more->min;
	distribution->max = MAX(distribution->max, more->max);
	distribution->count += more->count;
	distribution->total += more->total;
	return true;
}

static void sort_values(struct distribution *distribution)
{
	uint64_t *values = distribution->values;
	size_t sorted = 1;

	while (sorted < distribution->count && values[sorted - 1] <= values[sorted])
		sorted++;
	if (sorted < distribution->count)
		qsort(values, (size_t)distribution->count, sizeof(*values), compare_u64);
}

uint64_t distribution_at(struct distribution *distribution, uint64_t rank)
{
	size_t bucket = 0;

	if (rank == 1 || rank == distribution->count)
		return rank == 1 ? distribution->min : distribution->max;
	if (!has_buckets(distribution)) {
		if (distribution->values)
			sort_values(distribution);
		return exact_value(distribution, rank - 1);
	}
	for (; rank > distribution->values[bucket]; bucket++)
		rank -= distribution->values[bucket];
	return MIN(MAX(middle_of(bucket), distribution->min), distribution->max);
}

static unsigned int bits_of(uint64_t value)
{
	return value ? 64 - (unsigned int)__builtin_clzll(value) : 0;
}

void distribution_histogram(const struct distribution *distribution,
			    uint64_t ret[HISTOGRAM_BUCKETS])
{
	memset(ret, 0, HISTOGRAM_BUCKETS * sizeof(*ret));
	for (size_t i = 0; has_buckets(distribution) && i < BUCKETS; i++)
		ret[bits_of(middle_of(i))] += distribution->values[i];
	for (size_t i = 0; !has_buckets(distribution) && i < distribution->count; i++)
		ret[bits_of(exact_value(distribution, i))]++;
}

void distribution_fill(struct distribution *distribution, union tcmd_cell *cells)
{
	cells[DISTRIBUTION_COUNT].number = distribution->count;
	cells[DISTRIBUTION_TOTAL].number = distribution->total;
	if (!distribution->count)
		return;
	cells[DISTRIBUTION_MIN].number = distribution->min;
	cells[DISTRIBUTION_P50].number = distribution_percentile(distribution, 500);
	cells[DISTRIBUTION_P90].number = distribution_percentile(distribution, 900);
	cells[DISTRIBUTION_P99].number = distribution_percentile(distribution, 990);
	cells[DISTRIBUTION_MAX].number = distribution->max;
}

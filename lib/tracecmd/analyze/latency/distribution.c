// SPDX-License-Identifier: MIT
#include "analyze/latency/distribution.h"

#include "analyze/objects.h"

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
	vec_deinit(&distribution->values);
	free(distribution->buckets);
}

bool distribution_add(struct distribution *distribution, uint64_t value)
{
	if (distribution->values.count == EXACT_VALUES) {
		distribution->buckets = calloc(BUCKETS, sizeof(uint64_t));
		if (!distribution->buckets)
			return false;
		vec_for_each(each, &distribution->values)
			distribution->buckets[bucket_of(*each)]++;
		vec_deinit(&distribution->values);
	}
	if (distribution->buckets)
		distribution->buckets[bucket_of(value)]++;
	else if (!vec_push(&distribution->values, value))
		return false;

	distribution->is_sorted = false;
	distribution->min = distribution->count++ ? MIN(distribution->min, value) : value;
	distribution->max = MAX(distribution->max, value);
	distribution->total += value;
	return true;
}

static int ascending(const void *a, const void *b)
{
	return descending(*(const uint64_t *)b, *(const uint64_t *)a);
}

uint64_t distribution_percentile(struct distribution *distribution, unsigned int per_mille)
{
	uint64_t rank = MAX(howmany(distribution->count * per_mille, 1000), 1);
	size_t bucket = 0;

	if (!distribution->count)
		return 0;
	if (!distribution->buckets) {
		if (!distribution->is_sorted)
			qsort(distribution->values.items, distribution->values.count,
			      sizeof(uint64_t), ascending);
		distribution->is_sorted = true;
		return distribution->values.items[rank - 1];
	}
	for (; rank > distribution->buckets[bucket]; bucket++)
		rank -= distribution->buckets[bucket];
	return MIN(MAX(middle_of(bucket), distribution->min), distribution->max);
}

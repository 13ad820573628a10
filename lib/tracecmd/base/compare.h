/* SPDX-License-Identifier: MIT */
/* The order of unsigned numbers, as qsort() and bsearch() want it. */
#ifndef BASE_COMPARE_H
#define BASE_COMPARE_H

#include <stdint.h>

static inline int ascending(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static inline int descending(uint64_t a, uint64_t b)
{
	return ascending(b, a);
}

static inline int compare_u64(const void *a, const void *b)
{
	return ascending(*(const uint64_t *)a, *(const uint64_t *)b);
}

#endif

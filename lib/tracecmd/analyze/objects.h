/* SPDX-License-Identifier: MIT */
/* Maps that own the objects in them, in which the analyses keep their tallies. */
#ifndef ANALYZE_OBJECTS_H
#define ANALYZE_OBJECTS_H

#include "base/map.h"

/* The zeroed object of @bytes that @map keeps under @key, made on first use. NULL without memory. */
void *object_at(struct map *map, uint64_t key, size_t bytes);

/* Frees such objects, and the map. */
void objects_deinit(struct map *map);

/* The objects of @map in an array, for the caller to free, sorted by @compare on void **. */
void **objects_sorted(const struct map *map, int (*compare)(const void *, const void *));

/* For comparison functions that put the greater first. */
static inline int descending(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

/* A key made of two. Unequal pairs share one with odds of 2^-64. */
static inline uint64_t key_mix(uint64_t a, uint64_t b)
{
	a = (a ^ a >> 31) * 0xbf58476d1ce4e5b9ULL + 0x9e3779b97f4a7c15ULL;
	a = (a ^ a >> 29) * 0x94d049bb133111ebULL;
	return (a ^ a >> 32) + b;
}

uint64_t key_of_text(const char *text);

#endif

/* SPDX-License-Identifier: MIT */
/* Maps that own the objects in them, in which the analyses keep their tallies. */
#ifndef ANALYZE_OBJECTS_H
#define ANALYZE_OBJECTS_H

#include "analyze/group_by.h"
#include "base/map.h"

/* The zeroed object of @bytes that @map keeps under @key, made on first use. NULL without memory. */
void *object_at(struct map *map, uint64_t key, size_t bytes);

/* Frees such objects, and the map. */
void objects_deinit(struct map *map);

/* The objects of @map in an array, for the caller to free, sorted by @compare on void **. */
void **objects_sorted(const struct map *map, int (*compare)(const void *, const void *));

uint64_t key_of_text(const char *text);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * A hash table from any 64-bit key to a number or a pointer. All zeros is an
 * empty one. Lookups change nothing, so threads may share a table that no one
 * is changing. Entry addresses last until the next put or removal.
 */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/util.h"

struct map_entry {
	uint64_t key;
	union {
		uint64_t value;
		void *ptr;
	};
	bool used;
};

struct map {
	struct map_entry *entries;
	size_t count;
	size_t cap; /* a power of two, at least twice the count */
};

void map_deinit(struct map *map);
#define cleanup_map __attribute__((cleanup(map_deinit)))

static inline size_t map_home(const struct map *map, uint64_t key)
{
	return (size_t)(((key ^ (key >> 32)) * 0x9e3779b97f4a7c15ULL) >> 32) & (map->cap - 1);
}

/* The entry that holds @key, or else the free one where it belongs. */
static inline struct map_entry *map_slot(const struct map *map, uint64_t key)
{
	size_t i = map_home(map, key);

	while (map->entries[i].used && map->entries[i].key != key)
		i = (i + 1) & (map->cap - 1);
	return &map->entries[i];
}

/* The entry for @key, or NULL. */
static inline struct map_entry *map_find(const struct map *map, uint64_t key)
{
	struct map_entry *entry = map->count ? map_slot(map, key) : NULL;

	return entry && entry->used ? entry : NULL;
}

/* The slow half of map_put(). */
struct map_entry *map_add(struct map *map, uint64_t key);

/* The entry for @key, added with a zero value if it is new. NULL if memory ran out. */
static inline struct map_entry *map_put(struct map *map, uint64_t key)
{
	return map_find(map, key) ?: map_add(map, key);
}

void map_remove(struct map *map, struct map_entry *entry);

/* The entry after @previous in no particular order, the first for NULL, and NULL at the end. */
struct map_entry *map_next(const struct map *map, const struct map_entry *previous);

#define map_for_each(entry, map) \
	for (struct map_entry *entry = NULL; (entry = map_next(map, entry));)

/* A key made of two. Unequal pairs share one with odds of 2^-64. */
static inline uint64_t key_mix(uint64_t a, uint64_t b)
{
	a = (a ^ a >> 31) * 0xbf58476d1ce4e5b9ULL + 0x9e3779b97f4a7c15ULL;
	a = (a ^ a >> 29) * 0x94d049bb133111ebULL;
	return (a ^ a >> 32) + b;
}

#endif

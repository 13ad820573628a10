// SPDX-License-Identifier: MIT
#include "base/map.h"

#include <stdlib.h>

void map_deinit(struct map *map)
{
	free(map->entries);
	*map = (struct map){};
}

static bool map_grow(struct map *map)
{
	struct map grown = { .count = map->count, .cap = MAX(map->cap * 2, 16) };

	grown.entries = calloc(grown.cap, sizeof(*grown.entries));
	if (!grown.entries)
		return false;
	map_for_each(entry, map)
		*map_slot(&grown, entry->key) = *entry;
	free(map->entries);
	*map = grown;
	return true;
}

struct map_entry *map_add(struct map *map, uint64_t key)
{
	if ((map->count + 1) * 2 > map->cap && !map_grow(map))
		return NULL;

	struct map_entry *entry = map_slot(map, key);

	*entry = (struct map_entry){ .key = key, .used = true };
	map->count++;
	return entry;
}

void map_remove(struct map *map, struct map_entry *entry)
{
	size_t mask = map->cap - 1;
	size_t hole = (size_t)(entry - map->entries);

	/* A search stops at a free entry, so move up those that the hole would hide. */
	for (size_t i = (hole + 1) & mask; map->entries[i].used; i = (i + 1) & mask) {
		size_t from_home = (i - map_home(map, map->entries[i].key)) & mask;

		if (from_home >= ((i - hole) & mask)) {
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	}
	map->entries[hole].used = false;
	map->count--;
}

struct map_entry *map_next(const struct map *map, const struct map_entry *previous)
{
	for (size_t i = previous ? (size_t)(previous - map->entries) + 1 : 0; i < map->cap; i++) {
		if (map->entries[i].used)
			return &map->entries[i];
	}
	return NULL;
}

// SPDX-License-Identifier: MIT
#include "analyze/objects.h"

#include <stdlib.h>

void *object_at(struct map *map, uint64_t key, size_t bytes)
{
	struct map_entry *entry = map_find(map, key);

	if (likely(entry))
		return entry->ptr;

	void *object = calloc(1, bytes);

	entry = object ? map_put(map, key) : NULL;
	if (entry)
		return entry->ptr = object;
	free(object);
	return NULL;
}

void objects_deinit(struct map *map)
{
	map_for_each(entry, map)
		free(entry->ptr);
	map_deinit(map);
}

void **objects_sorted(const struct map *map, int (*compare)(const void *, const void *))
{
	void **objects = calloc(map->count + 1, sizeof(void *));
	size_t count = 0;

	if (!objects)
		return NULL;
	map_for_each(entry, map)
		objects[count++] = entry->ptr;
	qsort(objects, count, sizeof(void *), compare);
	return objects;
}

uint64_t key_of_text(const char *text)
{
	uint64_t key = 0;

	for (; *text; text++)
		key = key_mix(key, (uint8_t)*text);
	return key;
}

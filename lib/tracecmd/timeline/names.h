/* SPDX-License-Identifier: MIT */
/* Numbers for names, so that a name that recurs is stored once. */
#ifndef TIMELINE_NAMES_H
#define TIMELINE_NAMES_H

#include <xxhash.h>

#include "base/map.h"
#include "event/field.h"

/*
 * The number of @name, counting from 1 in order of first use; 0 without memory.
 * A 64-bit hash stands for the name, so the table holds no text.
 */
static inline uint32_t name_number(struct map *names, struct field_span name, bool *ret_new)
{
	struct map_entry *entry = map_put(names, XXH3_64bits(name.data, name.length));

	*ret_new = entry && !entry->value;
	if (*ret_new)
		entry->value = names->count;
	return entry ? (uint32_t)entry->value : 0;
}

#endif

// SPDX-License-Identifier: MIT
#include "base/intern.h"

#include <xxhash.h>

const char *intern(struct interned *set, const char *text, size_t length)
{
	length = strnlen(text, length);
	for (uint64_t key = XXH3_64bits(text, length);; key++) {
		struct map_entry *entry = map_put(&set->by_hash, key);

		if (!entry)
			return NULL;
		if (!entry->ptr && (entry->ptr = arena_alloc_bytes(&set->texts, length + 1)))
			memcpy(entry->ptr, text, length);

		const char *known = entry->ptr;

		if (!known || (strncmp(known, text, length) == 0 && !known[length]))
			return known;
	}
}

const char *text_pool_copy(struct text_pool *pool, const char *text, size_t length)
{
	length = strnlen(text, length);

	const char **recent = &pool->recent[XXH3_64bits(text, length) % ARRAY_SIZE(pool->recent)];

	if (*recent && strncmp(*recent, text, length) == 0 && !(*recent)[length])
		return *recent;

	char *copy = arena_alloc_bytes(&pool->texts, length + 1);

	return *recent = copy ? memcpy(copy, text, length) : NULL;
}

void interned_deinit(struct interned *set)
{
	map_deinit(&set->by_hash);
	arena_deinit(&set->texts);
}

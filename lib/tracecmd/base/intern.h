/* SPDX-License-Identifier: MIT */
/* Texts that are each stored once, so that their addresses compare. All zeros is an empty set. */
#ifndef BASE_INTERN_H
#define BASE_INTERN_H

#include "base/arena.h"
#include "base/map.h"

struct interned {
	struct map by_hash;
	struct arena texts;
};

/* A NUL-terminated copy that lives as long as @set. NULL without memory. */
const char *intern(struct interned *set, const char *text, size_t length);

void interned_deinit(struct interned *set);

/* The same at no cost for each text, where a copy too many does no harm. All zeros is empty. */
struct text_pool {
	struct arena texts;
	const char *recent[4096];
};

/* Release the copies with arena_deinit(&pool->texts). NULL without memory. */
const char *text_pool_copy(struct text_pool *pool, const char *text, size_t length);

#endif

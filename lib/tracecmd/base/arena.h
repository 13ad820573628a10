/* SPDX-License-Identifier: MIT */
/* Many small allocations that are freed together. All zeros is an empty arena. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stddef.h>

struct arena {
	struct arena_block *newest;
	size_t used_bytes;
};

/* Zeroed memory, or NULL. */
void *arena_alloc(struct arena *arena, size_t bytes);
/* Likewise, but not aligned, and so with no padding. */
void *arena_alloc_bytes(struct arena *arena, size_t bytes);
void arena_deinit(struct arena *arena);

#endif

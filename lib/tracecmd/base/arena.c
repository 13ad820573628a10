// SPDX-License-Identifier: MIT
#include "base/arena.h"

#include <stdlib.h>

#include "base/util.h"

#define ALIGNMENT 8u
#define BLOCK_BYTES 4000u

struct arena_block {
	struct arena_block *older;
	size_t free_bytes;
	_Alignas(ALIGNMENT) char data[];
};

void *arena_alloc_bytes(struct arena *arena, size_t bytes)
{
	struct arena_block *block = arena->newest;

	if (!block || block->free_bytes < bytes) {
		size_t block_bytes = MAX(bytes, BLOCK_BYTES);

		block = calloc(1, sizeof(*block) + block_bytes);
		if (!block)
			return NULL;
		block->older = arena->newest;
		block->free_bytes = block_bytes;
		arena->newest = block;
		arena->used_bytes += block_bytes;
	}
	block->free_bytes -= bytes;
	return block->data + block->free_bytes;
}

void *arena_alloc(struct arena *arena, size_t bytes)
{
	if (arena->newest)
		arena->newest->free_bytes -= arena->newest->free_bytes % ALIGNMENT;
	return arena_alloc_bytes(arena, roundup(bytes, ALIGNMENT));
}

void arena_deinit(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;

		arena->newest = block->older;
		free(block);
	}
	arena->used_bytes = 0;
}

// SPDX-License-Identifier: MIT
#include "base/slab.h"

void slab_deinit(struct slab *slab)
{
	vec_for_each(block, &slab->blocks)
		free(*block);
	vec_deinit(&slab->blocks);
	slab->count = 0;
	slab->spare = NULL;
}

void *slab_extend(struct slab *slab, size_t index)
{
	while (unlikely(index >> SLAB_BLOCK_BITS >= slab->blocks.count)) {
		char *block = calloc(SLAB_BLOCK_OBJECTS, slab->object_bytes);

		if (!block || !vec_push(&slab->blocks, block)) {
			free(block);
			return NULL;
		}
	}
	slab->count = MAX(slab->count, index + 1);
	return slab_at(slab, index);
}

void *slab_alloc(struct slab *slab)
{
	void **object = slab->spare;

	if (!object)
		return slab_reach(slab, slab->count);
	slab->spare = *object;
	*object = NULL;
	return object;
}

void slab_give_back(struct slab *slab, void *object)
{
	memset(object, 0, slab->object_bytes);
	*(void **)object = slab->spare;
	slab->spare = object;
}

void slab_release_behind(struct slab *slab, size_t index)
{
	if ((index + 1) % SLAB_BLOCK_OBJECTS)
		return;
	free(slab->blocks.items[index >> SLAB_BLOCK_BITS]);
	slab->blocks.items[index >> SLAB_BLOCK_BITS] = NULL;
}

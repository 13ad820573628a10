/* SPDX-License-Identifier: MIT */
/*
 * Very many objects of one size, with no overhead for each. They never move, and are numbered
 * from 0. Start from SLAB_OF(type).
 */
#ifndef BASE_SLAB_H
#define BASE_SLAB_H

#include "base/vec.h"

#define SLAB_BLOCK_BITS 10
#define SLAB_BLOCK_OBJECTS (1U << SLAB_BLOCK_BITS)

struct slab {
	size_t object_bytes; /* a multiple of a pointer's alignment */
	size_t count;
	VEC(char *) blocks;
	void *spare; /* a list of those that were given back */
};

#define SLAB_OF(type) ((struct slab){ .object_bytes = sizeof(type) })

/* Leaves it empty, and fit for use. */
void slab_deinit(struct slab *slab);

/* @index is below slab->count. */
static inline void *slab_at(const struct slab *slab, size_t index)
{
	return slab->blocks.items[index >> SLAB_BLOCK_BITS] +
	       (index & (SLAB_BLOCK_OBJECTS - 1)) * slab->object_bytes;
}

/* The slow half of slab_reach(). */
void *slab_extend(struct slab *slab, size_t index);

/* Like slab_at(), but first adds zeroed objects up to @index. NULL without memory. */
static inline void *slab_reach(struct slab *slab, size_t index)
{
	return likely(index < slab->count) ? slab_at(slab, index) : slab_extend(slab, index);
}

/* A zeroed object, which may be one that was given back. NULL without memory. */
void *slab_alloc(struct slab *slab);

/* The object stays readable, and is zero but for its first pointer. */
void slab_give_back(struct slab *slab, void *object);

/* For a last pass over the objects in order: frees the block that @index completes, if any. */
void slab_release_behind(struct slab *slab, size_t index);

#endif

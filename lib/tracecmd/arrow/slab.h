/* SPDX-License-Identifier: MIT */
/*
 * Huge pages that several finished batches share. Faulting a batch's memory in by small pages takes
 * longer than filling it, and most batches are smaller than a huge one.
 */
#ifndef ARROW_SLAB_H
#define ARROW_SLAB_H

#include <stddef.h>

/* What Arrow recommends for a buffer. */
#define SLAB_ALIGNMENT 64

/* A counted reference. */
struct slab;

/*
 * Takes @bytes, a multiple of SLAB_ALIGNMENT, from *@open, which starts as NULL and is replaced
 * when it is full. *@ret_slab keeps them. Return: NULL without memory.
 */
char *slab_take(struct slab **open, size_t bytes, struct slab **ret_slab);

/* Any thread may call it. @slab may be NULL. */
void slab_release(struct slab *slab);

#endif

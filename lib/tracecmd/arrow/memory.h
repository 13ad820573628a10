/* SPDX-License-Identifier: MIT */
/*
 * Huge pages that several finished batches share. Faulting a batch's memory in by small pages takes
 * longer than filling it, and most batches are smaller than a huge one.
 */
#ifndef ARROW_MEMORY_H
#define ARROW_MEMORY_H

#include <stddef.h>

/* What Arrow recommends for a buffer. */
#define BUFFER_ALIGNMENT 64

/* A counted reference. */
struct batch_memory;

/*
 * Takes @bytes, a multiple of BUFFER_ALIGNMENT, from *@open, which starts as NULL and is replaced
 * when it is full. *@ret_memory keeps them. Return: NULL without memory.
 */
char *batch_memory_take(struct batch_memory **open, size_t bytes, struct batch_memory **ret_memory);

/* Any thread may call it. @memory may be NULL. */
void batch_memory_release(struct batch_memory *memory);

#endif

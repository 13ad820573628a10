/* SPDX-License-Identifier: MIT */
/*
 * Kernel memory by the function that allocated it, from the kmem events.
 *
 * Threads: a call uses its cursor on the calling thread.
 */
#ifndef PRIVATE_MEMORY_H
#define PRIVATE_MEMORY_H

#include <tracereel/cursor.h>

struct tcmd_memory_bytes {
	uint64_t held; /* at the end of the trace */
	uint64_t peak;
	uint64_t total; /* over the whole trace, freed or not */
};

/* Only the library makes these, and later releases may add members at the end. */
struct tcmd_memory_use {
	const char *function;
	struct tcmd_memory_bytes allocated;
	struct tcmd_memory_bytes requested;
	struct tcmd_memory_bytes wasted; /* allocated beyond the request */
};

/**
 * tcmd_memory_by_function - account for the allocations in the rest of @cursor
 * @visit: called for each function, those that hold the most waste first
 *
 * Return: TCMD_ERROR_NOT_FOUND if there were none, or else tcmd_cursor_error().
 */
struct tcmd_error *tcmd_memory_by_function(struct tcmd_cursor *cursor,
					   void (*visit)(void *context,
							 const struct tcmd_memory_use *use),
					   void *context);

#endif

// SPDX-License-Identifier: MIT
/*
 * Preloaded into stock, to make it repeatable. Given an empty trace-clock option it looks for the
 * clock's name in a fresh block of no bytes, and about once in 150 runs prints raw timestamps.
 */
#include <stdint.h>
#include <stdlib.h>

void *malloc(size_t size)
{
	return calloc(1, size < SIZE_MAX ? size + 1 : size);
}

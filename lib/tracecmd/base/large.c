// SPDX-License-Identifier: MIT
#include "base/large.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/util.h"

#define HUGE_PAGE_BYTES (2 * MIB)

void *large_alloc(size_t bytes)
{
	void *block;

	if (bytes < HUGE_PAGE_BYTES)
		return malloc(bytes);
	if (posix_memalign(&block, HUGE_PAGE_BYTES, bytes))
		return NULL;
	/* A refusal costs only time. */
	(void)madvise(block, bytes, MADV_HUGEPAGE);
	return block;
}

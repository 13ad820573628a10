// SPDX-License-Identifier: MIT
#include "base/large.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"

#define HUGE_PAGE_BYTES (2 * MIB)

void *large_alloc(size_t bytes)
{
	void *block;

	if (bytes < HUGE_PAGE_BYTES / 2)
		return malloc(bytes);
	bytes = roundup(bytes, HUGE_PAGE_BYTES);
	if (posix_memalign(&block, HUGE_PAGE_BYTES, bytes))
		return NULL;
	/* A refusal costs only time. */
	(void)madvise(block, bytes, MADV_HUGEPAGE);
	return block;
}

/* A short rest gets small pages, or touching one byte of it would take a whole huge one. */
static size_t table_room(size_t bytes)
{
	bool has_short_rest = bytes % HUGE_PAGE_BYTES < HUGE_PAGE_BYTES / 2;

	return roundup(bytes, has_short_rest ? (size_t)getpagesize() : HUGE_PAGE_BYTES);
}

void *large_table_alloc(size_t bytes)
{
	size_t room = table_room(bytes);
	char *start = mmap(NULL, room + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED)
		return NULL;

	size_t before = -(uintptr_t)start % HUGE_PAGE_BYTES;

	if (before)
		munmap(start, before);
	munmap(start + before + room, HUGE_PAGE_BYTES - before);
	(void)madvise(start + before, room, MADV_HUGEPAGE);
	return start + before;
}

void large_table_free(void *table, size_t bytes)
{
	if (table)
		munmap(table, table_room(bytes));
}

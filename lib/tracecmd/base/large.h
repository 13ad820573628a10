/* SPDX-License-Identifier: MIT */
#ifndef BASE_LARGE_H
#define BASE_LARGE_H

#include <stddef.h>

/*
 * As malloc(), for a block that is about to be filled. It asks for huge pages: faulting in the
 * kernel's symbols page by page takes as long as decompressing them. From half a huge page on, the
 * size is rounded up to whole ones.
 */
void *large_alloc(size_t bytes);

/*
 * Zeroed memory in huge pages, for a table of a megabyte or more that is read at random. In
 * small pages, each look would miss the TLB as well as the cache. NULL without memory.
 */
void *large_table_alloc(size_t bytes);
void large_table_free(void *table, size_t bytes);

#endif

/* SPDX-License-Identifier: MIT */
#ifndef BASE_LARGE_H
#define BASE_LARGE_H

#include <stddef.h>

/*
 * As malloc(), for a block that is about to be filled. It asks for huge pages: faulting in the
 * kernel's symbols page by page takes as long as decompressing them.
 */
void *large_alloc(size_t bytes);

#endif

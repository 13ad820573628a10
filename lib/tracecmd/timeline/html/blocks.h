/* SPDX-License-Identifier: MIT */
/*
 * Binary data inside a page. A block is three columns, which pack better apart than mixed. Each
 * becomes an element that holds it in base 64, deflated where zlib is built in.
 */
#ifndef TIMELINE_HTML_BLOCKS_H
#define TIMELINE_HTML_BLOCKS_H

#include "base/buf.h"
#include "base/pool.h"

#define BLOCK_BYTES (1 * MIB)

struct block {
	struct buf texts, times, operations;
};

/* All zeros is a new one. A thread packs each block while the next is filled. */
struct blocks {
	struct block next, packing;
	struct buf packed, elements;
	struct pool *pool;
	struct pool_job job;
};

void blocks_deinit(struct blocks *blocks);

static inline bool blocks_is_full(const struct blocks *blocks)
{
	const struct block *next = &blocks->next;

	return next->texts.len + next->times.len + next->operations.len >= BLOCK_BYTES;
}

/* Ends blocks->next, and appends the block before it to @out. */
void blocks_flush(struct blocks *blocks, struct buf *out);

/* Appends all that is left. */
void blocks_finish(struct blocks *blocks, struct buf *out);

/* Without padding. */
void add_base64(struct buf *out, const void *data, size_t bytes);

#endif

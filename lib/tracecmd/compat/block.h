/* SPDX-License-Identifier: MIT */
/*
 * A block is one chunk of a CPU, unpacked, with a list of its records, so that
 * reading forwards, backwards and at random are all cheap. Blocks are counted
 * references and need nothing else alive: a record may outlast its file.
 */
#ifndef COMPAT_BLOCK_H
#define COMPAT_BLOCK_H

#include "base/vec.h"
#include "trace-dat/read/file.h"

struct block_entry {
	uint64_t raw_ts;
	int64_t lost;
	uint32_t offset; /* of the payload, in the pages */
	uint32_t size : 28;
	uint32_t header_bytes : 4;
};

struct block {
	unsigned int references;
	struct tcmd_error *damage; /* if set, the entries are what survived */
	VEC(struct block_entry) entries;
	size_t capacity_bytes;
	_Alignas(8) char pages[];
};

/* @spare, which may be NULL, is a reference to give up; its memory is reused if possible. */
struct block *block_load(const struct dat_file *file, const struct dat_stream *stream, size_t chunk,
			 struct dat_codec *codec, struct block *spare);

static inline struct block *block_hold(struct block *block)
{
	__atomic_add_fetch(&block->references, 1, __ATOMIC_RELAXED);
	return block;
}

void block_release(struct block *block);

/* The blocks used last by random reads, keyed by their chunk. All zeros is an empty cache. */
#define BLOCK_CACHE_SLOTS 256

struct block_cache {
	const struct dat_chunk *chunks[BLOCK_CACHE_SLOTS];
	struct block *blocks[BLOCK_CACHE_SLOTS];
	unsigned int oldest;
	unsigned int count;
	size_t bytes;
};

/* Return: a new reference, or NULL. */
struct block *block_cache_find(struct block_cache *cache, const struct dat_chunk *chunk);
void block_cache_add(struct block_cache *cache, const struct dat_chunk *chunk, struct block *block);
void block_cache_deinit(struct block_cache *cache);

#endif

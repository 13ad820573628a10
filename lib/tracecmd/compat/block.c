// SPDX-License-Identifier: MIT
#include "compat/block.h"

#include "base/error.h"

#define CACHE_BYTES (32 * MIB)
/* libtraceevent reads fields without checking them against the record's size. */
#define SLACK_BYTES 256

static struct block *block_create(size_t bytes, struct block *spare)
{
	if (spare && spare->capacity_bytes >= bytes && !spare->damage &&
	    __atomic_load_n(&spare->references, __ATOMIC_ACQUIRE) == 1) {
		spare->entries.count = 0;
		return spare;
	}
	block_release(spare);

	struct block *block = malloc(sizeof(*block) + bytes + SLACK_BYTES);

	if (!block)
		return NULL;
	*block = (struct block){ .references = 1, .capacity_bytes = bytes };
	memset(block->pages + bytes, 0, SLACK_BYTES);
	return block;
}

void block_release(struct block *block)
{
	if (!block || __atomic_sub_fetch(&block->references, 1, __ATOMIC_ACQ_REL))
		return;
	tcmd_error_destroy(block->damage);
	vec_deinit(&block->entries);
	free(block);
}

/* @lost carries a loss over pages that have no record to bear it. Return: false if damaged. */
static bool list_page(struct block *block, const struct dat_page_format *format, size_t start,
		      int64_t *lost)
{
	struct block_entry *entry = block->entries.items + block->entries.count;
	struct dat_record record;
	struct dat_page page;

	dat_page_open(&page, format, block->pages + start);
	if (page.lost)
		*lost = *lost < 0 || page.lost < 0 ?
				DAT_LOST_UNKNOWN :
				(int64_t)((uint64_t)*lost + (uint64_t)page.lost);
	for (; dat_page_next(&page, &record); *lost = 0) {
		*entry++ = (struct block_entry){
			.raw_ts = record.ts,
			.lost = *lost,
			.offset = (uint32_t)((const char *)record.data - block->pages),
			.size = record.size,
			.header_bytes = record.header_bytes,
		};
	}
	block->entries.count = (size_t)(entry - block->entries.items);
	return !page.damaged;
}

struct block *block_load(const struct dat_file *file, const struct dat_stream *stream, size_t chunk,
			 struct dat_codec *codec, struct block *spare)
{
	size_t bytes = stream->chunks[chunk].plain_bytes, page_bytes = stream->format.page_bytes;
	struct block *block = block_create(bytes, spare);
	bool whole = true;
	int64_t lost = 0;

	if (!block)
		return NULL;
	block->damage = dat_file_read(file, stream, chunk, codec, block->pages);
	for (size_t start = 0; start < bytes && !block->damage; start += page_bytes) {
		/* No record is smaller than 8 bytes. */
		if (!vec_reserve(&block->entries, block->entries.count + page_bytes / 8))
			block->damage = error_nomem();
		else if (!list_page(block, &stream->format, start, &lost))
			whole = false;
	}
	if (!whole && !block->damage)
		block->damage = dat_file_page_error(file, stream, chunk);
	return block;
}

struct block *block_cache_find(struct block_cache *cache, const struct dat_chunk *chunk)
{
	for (unsigned int i = 0; i < BLOCK_CACHE_SLOTS; i++) {
		if (cache->chunks[i] == chunk)
			return block_hold(cache->blocks[i]);
	}
	return NULL;
}

static void drop_oldest(struct block_cache *cache)
{
	cache->bytes -= cache->blocks[cache->oldest]->capacity_bytes;
	block_release(cache->blocks[cache->oldest]);
	cache->chunks[cache->oldest] = NULL;
	cache->oldest = (cache->oldest + 1) % BLOCK_CACHE_SLOTS;
	cache->count--;
}

void block_cache_add(struct block_cache *cache, const struct dat_chunk *chunk, struct block *block)
{
	while (cache->count == BLOCK_CACHE_SLOTS || cache->bytes > CACHE_BYTES)
		drop_oldest(cache);

	unsigned int slot = (cache->oldest + cache->count++) % BLOCK_CACHE_SLOTS;

	cache->chunks[slot] = chunk;
	cache->blocks[slot] = block_hold(block);
	cache->bytes += block->capacity_bytes;
}

void block_cache_deinit(struct block_cache *cache)
{
	while (cache->count)
		drop_oldest(cache);
}

// SPDX-License-Identifier: MIT
/* Moving one CPU's position from chunk to chunk. */
#include "compat/input.h"

static void run_prefetch(struct pool_job *job, unsigned int worker)
{
	struct lane *lane = container_of(job, struct lane, prefetch.job);
	struct lane_prefetch *prefetch = &lane->prefetch;

	prefetch->block = block_load(lane->input->file->dat, lane->stream, prefetch->chunk,
				     lane->input->ahead->codecs[worker], prefetch->block);
}

static void start_prefetch(struct lane *lane, size_t chunk)
{
	if (!lane->input->ahead || chunk >= lane->stream->chunk_count)
		return;
	lane->prefetch = (struct lane_prefetch){
		.job.run = run_prefetch,
		.block = take_ptr(lane->spare),
		.chunk = chunk,
		.pending = true,
	};
	pool_submit(lane->input->ahead->pool, &lane->prefetch.job);
}

/* Return: the block if it is that of @chunk. */
static struct block *finish_prefetch(struct lane *lane, size_t chunk)
{
	if (!lane->prefetch.pending)
		return NULL;
	pool_wait(lane->input->ahead->pool, &lane->prefetch.job);
	lane->prefetch.pending = false;
	if (lane->prefetch.chunk != chunk)
		block_release(take_ptr(lane->prefetch.block));
	return take_ptr(lane->prefetch.block);
}

void lane_cancel_prefetch(struct lane *lane)
{
	finish_prefetch(lane, SIZE_MAX);
}

static void leave_chunk(struct lane *lane, size_t chunk, size_t next)
{
	if (lane->block) {
		block_release(lane->spare);
		lane->spare = take_ptr(lane->block);
	}
	lane->chunk = chunk;
	lane->next = next;
}

/* Return: false without memory. */
static bool load(struct lane *lane)
{
	struct compat_file *file = lane->input->file;
	struct block *block = finish_prefetch(lane, lane->chunk);

	if (!block)
		block = block_load(file->dat, lane->stream, lane->chunk, file->codec,
				   take_ptr(lane->spare));
	if (!block || block->damage) {
		lane->input->damaged = true;
		compat_fail(TEP_LOG_CRITICAL,
			    block ? tcmd_error_copy(block->damage) : error_nomem());
	}
	if (!block)
		return false;
	lane->block = block;
	lane->next = MIN(lane->next, block->entries.count);
	return true;
}

const struct block_entry *lane_load_next(struct lane *lane)
{
	for (;;) {
		if (!lane->block) {
			if (!load(lane))
				return NULL;
			start_prefetch(lane, lane->chunk + 1);
		}
		if (lane->next < lane->block->entries.count)
			return &lane->block->entries.items[lane->next];
		if (lane->chunk + 1 == lane->stream->chunk_count)
			return NULL;
		leave_chunk(lane, lane->chunk + 1, 0);
	}
}

const struct block_entry *lane_load_previous(struct lane *lane)
{
	for (;;) {
		if (!lane->block) {
			if (!load(lane))
				return NULL;
			start_prefetch(lane, lane->chunk - 1);
		}
		if (lane->next)
			return &lane->block->entries.items[lane->next - 1];
		if (!lane->chunk)
			return NULL;
		leave_chunk(lane, lane->chunk - 1, SIZE_MAX);
	}
}

void lane_rewind(struct lane *lane)
{
	if (lane->chunk)
		leave_chunk(lane, 0, 0);
	lane->next = 0;
	lane->last_passed = false;
	lane->input->moves++;
}

void lane_wind_to_end(struct lane *lane)
{
	leave_chunk(lane, lane->stream->chunk_count - 1, SIZE_MAX);
	lane->input->moves++;
}

static size_t find_chunk(const struct dat_stream *stream, uint64_t offset)
{
	size_t low = 0;

	for (size_t span = stream->chunk_count; span > 1; span -= span / 2) {
		if (stream->chunks[low + span / 2].plain_offset <= offset)
			low += span / 2;
	}
	return low;
}

/* The first entry that ends after @offset. */
static size_t find_entry(const struct block *block, uint64_t offset)
{
	size_t low = 0, high = block->entries.count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct block_entry *entry = &block->entries.items[middle];

		if ((uint64_t)entry->offset + entry->size <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void lane_seek(struct lane *lane, uint64_t offset)
{
	struct block_cache *cache = &lane->input->file->cache;
	size_t index = find_chunk(lane->stream, offset - lane->base_offset);
	const struct dat_chunk *chunk = &lane->stream->chunks[index];

	lane->input->moves++;
	if (!lane->block || lane->chunk != index) {
		leave_chunk(lane, index, 0);
		lane->block = block_cache_find(cache, chunk);
		if (!lane->block && load(lane))
			block_cache_add(cache, chunk, lane->block);
	}
	if (lane->block)
		lane->next =
			find_entry(lane->block, offset - lane->base_offset - chunk->plain_offset);
}

void lane_deinit(struct lane *lane)
{
	block_release(lane->block);
	block_release(lane->spare);
}

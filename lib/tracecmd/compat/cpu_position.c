// SPDX-License-Identifier: MIT
/* Moving one CPU's position from chunk to chunk. */
#include "compat/input.h"

static void run_prefetch(struct pool_job *job, unsigned int worker)
{
	struct cpu_position *position = container_of(job, struct cpu_position, prefetch.job);
	struct position_prefetch *prefetch = &position->prefetch;

	prefetch->block = block_load(position->input->file->dat, position->stream, prefetch->chunk,
				     position->input->ahead->codecs[worker], prefetch->block);
}

static void start_prefetch(struct cpu_position *position, size_t chunk)
{
	if (!position->input->ahead || chunk >= position->stream->chunk_count)
		return;
	position->prefetch = (struct position_prefetch){
		.job.run = run_prefetch,
		.block = take_ptr(position->spare),
		.chunk = chunk,
		.pending = true,
	};
	pool_submit(position->input->ahead->pool, &position->prefetch.job);
}

/* Return: the block if it is that of @chunk. */
static struct block *finish_prefetch(struct cpu_position *position, size_t chunk)
{
	if (!position->prefetch.pending)
		return NULL;
	pool_wait(position->input->ahead->pool, &position->prefetch.job);
	position->prefetch.pending = false;
	if (position->prefetch.chunk != chunk)
		block_release(take_ptr(position->prefetch.block));
	return take_ptr(position->prefetch.block);
}

void cpu_position_cancel_prefetch(struct cpu_position *position)
{
	finish_prefetch(position, SIZE_MAX);
}

static void leave_chunk(struct cpu_position *position, size_t chunk, size_t next)
{
	position->after_damage =
		chunk == position->chunk + 1 && position->block && position->block->damage;
	if (position->block) {
		block_release(position->spare);
		position->spare = take_ptr(position->block);
	}
	position->chunk = chunk;
	position->next = next;
}

/* Return: false without memory. */
static bool load(struct cpu_position *position)
{
	struct compat_file *file = position->input->file;
	struct block *block = finish_prefetch(position, position->chunk);

	if (!block)
		block = block_load(file->dat, position->stream, position->chunk, file->codec,
				   take_ptr(position->spare));
	if (!block || block->damage) {
		position->input->damaged = true;
		compat_fail(TEP_LOG_CRITICAL,
			    block ? tcmd_error_copy(block->damage) : error_nomem());
	}
	if (!block)
		return false;
	position->block = block;
	position->next = MIN(position->next, block->entries.count);
	return true;
}

const struct block_entry *cpu_position_load_next(struct cpu_position *position)
{
	for (;;) {
		if (!position->block) {
			if (!load(position))
				return NULL;
			start_prefetch(position, position->chunk + 1);
		}
		if (position->next < position->block->entries.count)
			return &position->block->entries.items[position->next];
		if (position->chunk + 1 == position->stream->chunk_count)
			return NULL;
		leave_chunk(position, position->chunk + 1, 0);
	}
}

const struct block_entry *cpu_position_load_previous(struct cpu_position *position)
{
	for (;;) {
		if (!position->block) {
			if (!load(position))
				return NULL;
			start_prefetch(position, position->chunk - 1);
		}
		if (position->next)
			return &position->block->entries.items[position->next - 1];
		if (!position->chunk)
			return NULL;
		leave_chunk(position, position->chunk - 1, SIZE_MAX);
	}
}

void cpu_position_rewind(struct cpu_position *position)
{
	if (position->chunk)
		leave_chunk(position, 0, 0);
	position->next = 0;
	position->passed_levels = 0;
	position->input->moves++;
}

void cpu_position_wind_to_end(struct cpu_position *position)
{
	leave_chunk(position, position->stream->chunk_count - 1, SIZE_MAX);
	position->input->moves++;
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

void cpu_position_seek(struct cpu_position *position, uint64_t offset)
{
	struct block_cache *cache = &position->input->file->cache;
	size_t index = find_chunk(position->stream, offset - position->base_offset);
	const struct dat_chunk *chunk = &position->stream->chunks[index];

	position->input->moves++;
	if (!position->block || position->chunk != index) {
		leave_chunk(position, index, 0);
		position->block = block_cache_find(cache, chunk);
		if (!position->block && load(position))
			block_cache_add(cache, chunk, position->block);
	}
	if (position->block)
		position->next = find_entry(position->block,
					    offset - position->base_offset - chunk->plain_offset);
}

void cpu_position_deinit(struct cpu_position *position)
{
	block_release(position->block);
	block_release(position->spare);
}

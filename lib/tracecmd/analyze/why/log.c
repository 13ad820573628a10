// SPDX-License-Identifier: MIT
#include "analyze/why/log.h"

#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#include "base/io.h"
#include "base/output_file.h"

#define BLOCK_BYTES (LOG_BLOCK_ENTRIES * sizeof(struct log_entry))
#define FRAME_BYTES ZSTD_COMPRESSBOUND(BLOCK_BYTES)
#define FAST_LEVEL (-1)
/* It takes two fifths of the time, and four times the room. */
#define HASTY_LEVEL (-30)
#define WHAT "the tasks' history"

void log_deinit(struct log *log)
{
	for (size_t i = 0; i < LOG_MEMORY_BLOCKS; i++)
		free(log->newest[i]);
	for (size_t i = 0; i < LOG_CACHED_BLOCKS; i++)
		free(log->cached[i].entries);
	if (log->has_file)
		close(log->fd);
	ZSTD_freeCCtx(log->compressor);
	free(log->frame);
	vec_deinit(&log->ends);
	tcmd_error_destroy(log->error);
}

static uint64_t offset_of(const struct log *log, uint32_t number)
{
	return number ? log->ends.items[number - 1] : 0;
}

static struct tcmd_error *spool(struct log *log, const struct log_entry *block)
{
	log->compressor = log->compressor ?: ZSTD_createCCtx();
	log->frame = log->frame ?: malloc(FRAME_BYTES);
	if (!log->compressor || !log->frame)
		return error_nomem();

	size_t bytes = ZSTD_compressCCtx(log->compressor, log->frame, FRAME_BYTES, block,
					 BLOCK_BYTES, log->is_sparing ? HASTY_LEVEL : FAST_LEVEL);
	uint64_t end = offset_of(log, log->spooled) + bytes;

	if (ZSTD_isError(bytes) || !vec_push(&log->ends, end))
		return error_nomem();
	return io_write(log->fd, log->frame, bytes, WHAT);
}

static struct tcmd_error *make_room(struct log *log, struct log_entry **block)
{
	if (log->count > UINT32_MAX - LOG_BLOCK_ENTRIES - 1)
		return error_new(LIMIT, "the trace has too many states; give --from and --to");
	if (!*block)
		return (*block = malloc(BLOCK_BYTES)) ? NULL : error_nomem();
	if (!log->has_file)
		TRY(output_create_spool(WHAT, &log->fd));
	log->has_file = true;
	TRY(error_wrap(spool(log, *block), "in %s, which TMPDIR changes", output_spool_folder()));
	log->spooled++;
	return NULL;
}

static size_t place_of(const struct log *log, uint32_t block)
{
	return block % (log->is_sparing ? LOG_MEMORY_BLOCKS / 8 : LOG_MEMORY_BLOCKS);
}

uint32_t log_add(struct log *log, const struct log_entry *entry)
{
	struct log_entry **block = &log->newest[place_of(log, log->count / LOG_BLOCK_ENTRIES)];
	uint32_t at = log->count % LOG_BLOCK_ENTRIES;

	if (unlikely(!at) && !log->error)
		log->error = make_room(log, block);
	if (unlikely(log->error))
		return NO_ENTRY;
	(*block)[at] = *entry;
	return ++log->count;
}

static struct tcmd_error *read_back(struct log *log, struct log_block *block, uint32_t number)
{
	if (block->entries && block->number == number)
		return NULL;
	if (!block->entries && !(block->entries = malloc(BLOCK_BYTES)))
		return error_nomem();
	block->number = number;

	size_t bytes = (size_t)(log->ends.items[number] - offset_of(log, number));

	TRY(io_pread(log->fd, log->frame, bytes, offset_of(log, number), WHAT));
	if (ZSTD_decompress(block->entries, BLOCK_BYTES, log->frame, bytes) != BLOCK_BYTES)
		return error_new(OTHER, "cannot read back " WHAT);
	return NULL;
}

struct log_entry log_get(struct log *log, uint32_t number)
{
	uint32_t block = (number - 1) / LOG_BLOCK_ENTRIES, at = (number - 1) % LOG_BLOCK_ENTRIES;
	struct log_block *cached = &log->cached[block % LOG_CACHED_BLOCKS];

	if (number == NO_ENTRY || log->error)
		return (struct log_entry){};
	if (block >= log->spooled)
		return log->newest[place_of(log, block)][at];
	log->error = read_back(log, cached, block);
	return log->error ? (struct log_entry){} : cached->entries[at];
}

// SPDX-License-Identifier: MIT
#include "analyze/why/log.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/output_file.h"

#define BLOCK_BYTES (LOG_BLOCK_ENTRIES * sizeof(struct log_entry))
#define WHAT "the tasks' history"

void log_deinit(struct log *log)
{
	for (size_t i = 0; i < LOG_MEMORY_BLOCKS; i++)
		free(log->newest[i]);
	for (size_t i = 0; i < LOG_CACHED_BLOCKS; i++)
		free(log->cached[i].entries);
	if (log->has_file)
		close(log->fd);
	tcmd_error_destroy(log->error);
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
	TRY(error_wrap(io_write(log->fd, *block, BLOCK_BYTES, WHAT), "in %s, which TMPDIR changes",
		       output_spool_folder()));
	log->spooled++;
	return NULL;
}

uint32_t log_add(struct log *log, const struct log_entry *entry)
{
	struct log_entry **block = &log->newest[log->count / LOG_BLOCK_ENTRIES % LOG_MEMORY_BLOCKS];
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
	return io_pread(log->fd, block->entries, BLOCK_BYTES, (uint64_t)number * BLOCK_BYTES, WHAT);
}

struct log_entry log_get(struct log *log, uint32_t number)
{
	uint32_t block = (number - 1) / LOG_BLOCK_ENTRIES, at = (number - 1) % LOG_BLOCK_ENTRIES;
	struct log_block *cached = &log->cached[block % LOG_CACHED_BLOCKS];

	if (number == NO_ENTRY || log->error)
		return (struct log_entry){};
	if (block >= log->spooled)
		return log->newest[block % LOG_MEMORY_BLOCKS][at];
	log->error = read_back(log, cached, block);
	return log->error ? (struct log_entry){} : cached->entries[at];
}

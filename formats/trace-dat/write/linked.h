/* SPDX-License-Identifier: MIT */
/* The inside of a writer, shared by its parts. */
#ifndef TRACE_DAT_WRITE_LINKED_H
#define TRACE_DAT_WRITE_LINKED_H

#include <pthread.h>

#include "trace-dat/meta/log.h"
#include "trace-dat/read/structure.h"
#include "trace-dat/write/writer.h"

/* Each CPU's chain starts with a head: its count, then a hop. */
#define DAT_HEAD_BYTES (4 + DAT_HOP_BYTES)

/* The size of an unfinished log, so that a walk over the sections ends there. */
#define DAT_OPEN_LOG_BYTES (UINT64_C(1) << 40)

struct dat_cpu_chain {
	uint64_t head_offset;
	uint64_t open_hop; /* the offset of the hop that leads nowhere yet */
	uint32_t links; /* chunks and hops before that one */
	uint32_t links_to_commit;
	uint32_t links_on_disk;
	uint64_t ordinal; /* of the next record */
	struct dat_totals totals;
};

/* Room in the log for a section, free again once no commit refers to it. */
struct dat_slot {
	uint64_t offset;
	uint64_t bytes;
	bool busy;
};

struct dat_writer {
	int fd;
	char *path;
	unsigned int flags;

	/* Fixed at creation. */
	bool big_endian;
	uint32_t cpu_count;
	uint32_t buffer_count;
	uint32_t *page_bytes; /* by buffer */
	uint64_t seal_offset;
	size_t fixed_sections; /* how many at the start of @sections lie before the log */

	pthread_mutex_t lock; /* for this group */
	uint64_t end;
	uint64_t last_relay; /* the end at the time */
	struct dat_cpu_chain *chains; /* by buffer, then CPU */
	struct buf item;
	bool finished;

	/* The committing thread's. */
	struct dat_meta *meta;
	struct dat_seal seal;
	uint64_t published_end; /* that of the seal on disk; 0 after a failure to write it */
	dat_extents sections; /* the structure is first, and the description last */
	VEC(struct dat_slot) slots;
};

static inline size_t dat_cpu_chain_count(const struct dat_writer *writer)
{
	return (size_t)writer->buffer_count * writer->cpu_count;
}

/* Append a slot of @room_bytes that starts with @content. The caller holds the lock. */
struct tcmd_error *dat_writer_add_slot(struct dat_writer *writer, const struct buf *content,
				       uint32_t room_bytes, uint64_t *ret_offset);

/* Write the seal, the link to the description and the counts, each time after a sync. */
struct tcmd_error *dat_writer_publish(struct dat_writer *writer);

/* These do nothing under DAT_WRITER_NO_SYNC. */
struct tcmd_error *dat_writer_sync(const struct dat_writer *writer, int fd);
void dat_writer_sync_name(const struct dat_writer *writer);

/*
 * Pack the drafts of @file, which is the finished @writer's, and point its chunks at the
 * results. These take room at the file's end until they are dropped.
 */
struct tcmd_error *dat_repack_drafts(struct dat_writer *writer, const struct dat_storage *storage,
				     struct dat_file *file);
struct tcmd_error *dat_drop_repacked(struct dat_writer *writer);

/* Copy the chunks of the indexed zstd @file to @fd, in the classic layout, under @meta. */
struct tcmd_error *dat_store_v7(const struct dat_file *file, const struct dat_meta *meta,
				enum dat_compression compression, int fd, const char *name);
struct tcmd_error *dat_store_v6(const struct dat_file *file, const struct dat_meta *meta, int fd,
				const char *name);

#endif

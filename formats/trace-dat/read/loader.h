/* SPDX-License-Identifier: MIT */
/*
 * Opening a file: first its metadata, then the lists of its chunks. Each step
 * notes the damage that it meets and goes on; only a failure of the system
 * ends the opening early.
 */
#ifndef TRACE_DAT_READ_LOADER_H
#define TRACE_DAT_READ_LOADER_H

#include "base/map.h"
#include "trace-dat/read/structure.h"

struct dat_loader {
	struct dat_file *file;
	struct dat_meta *meta; /* the file's */
	const struct tcmd_observer *observer;
	bool start_only; /* the file may end where its pages would begin */

	VEC(char *) damage;
	size_t unlisted_damage;
	bool cut; /* something runs past the end of the file */

	uint32_t stated_cpus; /* 0 if the file does not say */
	uint64_t block_offsets[DAT_BLOCK_COUNT];
	/* For each buffer: the offset of its section, and whether that is compressed. */
	uint64_t buffer_offsets[DAT_MAX_BUFFERS];
	bool buffer_compressed[DAT_MAX_BUFFERS];

	struct map stream_positions;
	/* Parts of a file never overlap, so these bound the work and memory that it causes. */
	uint64_t chunk_bytes;
	uint64_t links;
	uint64_t options_bytes;
	uint64_t latency_bytes;
};

static inline uint64_t dat_stream_key(uint32_t buffer, uint32_t cpu)
{
	return (uint64_t)buffer << 32 | cpu;
}

static inline bool dat_block_is_loaded(const struct dat_loader *loader,
				       const struct dat_block *block)
{
	return loader->file->blocks[block - dat_blocks].offset;
}

/* Note @err and return NULL if it tells of damage or a limit; otherwise return it. */
struct tcmd_error *dat_absorb(struct dat_loader *loader, struct tcmd_error *err);
#define dat_damage(loader, ...) dat_absorb(loader, error_new(CORRUPT, __VA_ARGS__))

/* Like dat_file_has(), but remembers that the file is cut short. */
bool dat_expect(struct dat_loader *loader, uint64_t offset, uint64_t bytes);

/* load_options.c */

/* Any option but a buffer, a pointer or the end. */
struct tcmd_error *dat_load_option(struct dat_loader *loader, uint16_t id, struct bytes payload);
/* A version 7 options section. @ret_next is the offset of the next, or 0. */
struct tcmd_error *dat_load_options(struct dat_loader *loader, uint64_t offset, uint64_t *ret_next);
struct tcmd_error *dat_add_region(struct dat_loader *loader, struct dat_region region);
/* Give @buffer the clock that the text of a trace_clock file has in brackets, if any. */
struct tcmd_error *dat_take_clock(struct dat_meta *meta, uint32_t buffer, const char *text);

/* load_v6.c, load_v7.c: the metadata and the regions */

struct tcmd_error *dat_load_v6(struct dat_loader *loader);
struct tcmd_error *dat_load_v7(struct dat_loader *loader);
struct tcmd_error *dat_load_block(struct dat_loader *loader, const struct dat_block *block,
				  uint64_t offset);

/* load_sealed.c */

/* Sets info.sealed, unless there is no intact seal and directory; then nothing is loaded. */
struct tcmd_error *dat_load_sealed(struct dat_loader *loader);
struct tcmd_error *dat_check_extent(const struct dat_file *file, const struct dat_extent *extent);

/* load_log.c: sets info.indexed */

struct tcmd_error *dat_load_log(struct dat_loader *loader);

/* index.c: these set info.indexed if there is an intact index */

struct tcmd_error *dat_load_index(struct dat_loader *loader, const struct dat_extent *extent,
				  uint64_t base);
struct tcmd_error *dat_load_added_index(struct dat_loader *loader);
/* The chunk of one entry, at @offset. @summary is what it keeps, and may be NULL. */
struct tcmd_error *dat_load_entry(struct dat_loader *loader, const struct dat_packed *entry,
				  uint64_t offset, const struct dat_summary *summary);
/* The chunks of the entries in file->index, whose offsets count from @base. */
struct tcmd_error *dat_load_entries(struct dat_loader *loader, uint64_t base);

/* streams.c */

struct tcmd_error *dat_add_chunk(struct dat_loader *loader, uint32_t buffer, uint32_t cpu,
				 struct dat_chunk chunk);
/* Keep @label with the latest chunk of that CPU, if it has any. */
struct tcmd_error *dat_label_chunk(struct dat_loader *loader, uint32_t buffer, uint32_t cpu,
				   struct dat_label label);
/* The chunks of every region. */
struct tcmd_error *dat_load_regions(struct dat_loader *loader);
/* Remember that a CPU lacks chunks at @end. The caller names the damage. */
struct tcmd_error *dat_lose_end(struct dat_loader *loader, uint32_t buffer, uint32_t cpu,
				enum dat_stream_end end);
/* Note that the CPU's chunks end early, for the reason @why, which may be NULL. */
struct tcmd_error *dat_note_early_end(struct dat_loader *loader, uint32_t buffer, uint32_t cpu,
				      const char *why);
/* Sort the streams, settle the CPU count, and check the limits. */
struct tcmd_error *dat_finish_streams(struct dat_loader *loader);

/* salvage.c */

/* Find the regions in a data section whose option is gone. */
struct tcmd_error *dat_salvage_buffer(struct dat_loader *loader, const struct dat_section *section);

/* read.c */

/* Summarise a chunk for its times alone. Return: false if it cannot be read. */
bool dat_chunk_times(const struct dat_file *file, const struct dat_stream *stream, size_t index,
		     uint64_t *ret_min, uint64_t *ret_max);

#endif

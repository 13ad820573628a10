/* SPDX-License-Identifier: MIT */
/* The inside of an open file, for the code that loads, checks, shows or extends it. */
#ifndef TRACE_DAT_READ_STRUCTURE_H
#define TRACE_DAT_READ_STRUCTURE_H

#include "base/map.h"
#include "trace-dat/meta/clock.h"
#include "trace-dat/read/file.h"
#include "trace-dat/meta/seal.h"

struct dat_section {
	uint16_t id;
	uint16_t flags;
	uint32_t description;
	uint64_t offset; /* of its header */
	uint64_t bytes; /* of its body, which a damaged file may lack */
};

typedef VEC(struct dat_section) dat_sections;

struct dat_file {
	int fd;
	struct dat_file_info info;
	struct dat_meta *meta;
	struct dat_meta *stored_meta; /* not NULL: meta has been rewritten for an earlier boot */
	struct dat_clock clock;
	VEC(struct dat_stream) streams;
	VEC(char *) damage;
	struct map lost_ends; /* by dat_stream_key() */

	dat_regions regions; /* empty ones too */
	uint64_t header_bytes;
	uint64_t options_offset; /* of the first options section */
	char compression_version[64];
	struct dat_section blocks[DAT_BLOCK_COUNT]; /* each block's source; offset 0 if none */

	struct dat_seal seal; /* these two are valid if info.sealed */
	dat_extents directory;

	struct buf index; /* the entries, which the summaries point into */
	struct dat_index_spool index_spool; /* in place of that */
	struct dat_summary *summaries;
	struct buf shelved_index; /* the entries in the streams' order, compressed */
	size_t shelved_bytes; /* what those expand to */
	bool has_labels; /* see dat_file_open_log() */
	uint64_t added_index_offset; /* 0 unless an index was appended later */
};

/*
 * Like dat_file_open_fd(), for a linked file. Its chunks have sums, but their summaries stay in
 * the log; dat_read_summary() gets them.
 */
struct tcmd_error *dat_file_open_log(int fd, const char *name, struct dat_file **ret);
/* The summary of chunk @index of such a file, which borrows from @scratch. */
struct tcmd_error *dat_read_summary(const struct dat_file *file, const struct dat_stream *stream,
				    size_t index, struct buf *scratch, struct dat_summary *ret);

/* The chunks still point to their summaries. */
void dat_file_free_index(struct dat_file *file);

/* The messages of these calls do not name the file. */
struct tcmd_error *dat_check_range(const struct dat_file *file, uint64_t offset, uint64_t bytes,
				   const char *what);
struct tcmd_error *dat_pread(const struct dat_file *file, uint64_t offset, void *data, size_t bytes,
			     const char *what);
/* Appends to @out, but allocates only for what the file has and the limits allow. */
struct tcmd_error *dat_pread_buf(const struct dat_file *file, uint64_t offset, uint64_t bytes,
				 const char *what, struct buf *out);

static inline bool dat_file_has(const struct dat_file *file, uint64_t offset, uint64_t bytes)
{
	return offset <= file->info.file_bytes && bytes <= file->info.file_bytes - offset;
}

/* Become the file's only writer until @fd is closed. Return: false if it has another. */
bool dat_claim(int fd);

struct tcmd_error *dat_read_section_header(const struct dat_file *file, uint64_t offset,
					   struct dat_section *ret);
/* Append the body of the section @id at @offset, decompressed. */
struct tcmd_error *dat_read_section(const struct dat_file *file, uint64_t offset, uint16_t id,
				    struct buf *out);

/* List a version 7 file's sections in order, as far as they can be followed. */
struct tcmd_error *dat_walk_sections(const struct dat_file *file, dat_sections *ret);

/* Follows a list of compressed chunks, as other readers do. */
struct dat_chain {
	uint64_t offset; /* of the next chunk's header */
	uint32_t left;
};

struct tcmd_error *dat_chain_open(const struct dat_file *file, uint64_t offset,
				  struct dat_chain *ret);
/* Take one link, whatever @chain->left says. A hop comes back with plain_bytes 0. */
struct tcmd_error *dat_chain_next(const struct dat_file *file, struct dat_chain *chain,
				  struct dat_chunk *ret);

/* Return: NULL if that CPU has no pages. */
const struct dat_stream *dat_file_find_stream(const struct dat_file *file, uint32_t buffer,
					      uint32_t cpu);

struct dat_cpu_name {
	char text[128];
};

/* "CPU 3", or "CPU 3 of buffer NAME". */
struct dat_cpu_name dat_cpu_name(const struct dat_meta *meta, uint32_t buffer, uint32_t cpu);

/* The corrected time of a raw one, for messages. */
struct dat_time_text dat_file_time(const struct dat_file *file, uint32_t cpu, uint64_t raw);

#endif

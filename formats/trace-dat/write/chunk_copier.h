/* SPDX-License-Identifier: MIT */
/* Copies the chunks of one file to the end of another, in large writes. */
#ifndef TRACE_DAT_WRITE_CHUNK_COPIER_H
#define TRACE_DAT_WRITE_CHUNK_COPIER_H

#include "trace-dat/read/structure.h"

struct dat_chunk_copier {
	const struct dat_file *source;
	int fd;
	const char *name;
	uint64_t offset; /* where @pending will go */
	struct buf pending; /* append anything here */
	struct dat_codec *codec;
};

void dat_chunk_copier_deinit(struct dat_chunk_copier *copier);
#define cleanup_dat_chunk_copier __attribute__((cleanup(dat_chunk_copier_deinit)))

static inline uint64_t dat_chunk_copier_tell(const struct dat_chunk_copier *copier)
{
	return copier->offset + copier->pending.len;
}

/* Add zeros up to a multiple of @unit. */
void dat_chunk_copier_align(struct dat_chunk_copier *copier, uint32_t unit);

/* Add a chunk as it is stored, after its two sizes. */
struct tcmd_error *dat_chunk_copier_add_packed(struct dat_chunk_copier *copier,
					       const struct dat_stream *stream, size_t index);
/* Add its pages, each padded to @page_bytes. @ret_sum covers what was added. */
struct tcmd_error *dat_chunk_copier_add_pages(struct dat_chunk_copier *copier,
					      const struct dat_stream *stream, size_t index,
					      uint32_t page_bytes, uint64_t *ret_sum);

struct tcmd_error *dat_chunk_copier_flush(struct dat_chunk_copier *copier);

#endif

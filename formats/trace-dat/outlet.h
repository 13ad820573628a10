/* SPDX-License-Identifier: MIT */
/* Copies the chunks of one file to the end of another, in large writes. */
#ifndef TRACE_DAT_OUTLET_H
#define TRACE_DAT_OUTLET_H

#include "trace-dat/structure.h"

struct dat_outlet {
	const struct dat_file *source;
	int fd;
	const char *name;
	uint64_t offset; /* where @pending will go */
	struct buf pending; /* append anything here */
	struct dat_codec *codec;
};

void dat_outlet_deinit(struct dat_outlet *outlet);
#define cleanup_dat_outlet __attribute__((cleanup(dat_outlet_deinit)))

static inline uint64_t dat_outlet_tell(const struct dat_outlet *outlet)
{
	return outlet->offset + outlet->pending.len;
}

/* Add zeros up to a multiple of @unit. */
void dat_outlet_align(struct dat_outlet *outlet, uint32_t unit);

/* Add a chunk as it is stored, after its two sizes. */
struct tcmd_error *dat_outlet_add_packed(struct dat_outlet *outlet, const struct dat_stream *stream,
					 size_t index);
/* Add its pages, each padded to @page_bytes. @ret_sum covers what was added. */
struct tcmd_error *dat_outlet_add_pages(struct dat_outlet *outlet, const struct dat_stream *stream,
					size_t index, uint32_t page_bytes, uint64_t *ret_sum);

struct tcmd_error *dat_outlet_flush(struct dat_outlet *outlet);

#endif

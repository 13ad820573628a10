/* SPDX-License-Identifier: MIT */
/* Packs one CPU's records into valid ring-buffer pages: the inverse of page.h. */
#ifndef TRACE_DAT_PAGE_BUILDER_H
#define TRACE_DAT_PAGE_BUILDER_H

#include "trace-dat/page/page.h"

struct tcmd_error;

struct dat_builder {
	struct dat_page_format format;
	uint8_t *pages; /* starts with the finished pages */
	size_t done_bytes; /* their size */

	/* Private. */
	size_t capacity;
	uint32_t used; /* bytes of records in the open page; 0: there is none */
	uint64_t ts;
	int64_t page_lost;
	int64_t pending_lost;
};

/* Allocates nothing until the first record. */
void dat_builder_init(struct dat_builder *builder, const struct dat_page_format *format);
void dat_builder_deinit(struct dat_builder *builder);

/* Append a payload at the raw time @ts, which may go backwards. Fails if no page can hold it. */
struct tcmd_error *dat_builder_add(struct dat_builder *builder, uint64_t ts, const void *data,
				   uint32_t size);

/* Mark @lost events (or DAT_LOST_UNKNOWN) as lost before the next record. Marks add up. */
void dat_builder_lose(struct dat_builder *builder, int64_t lost);

static inline bool dat_builder_has_loss(const struct dat_builder *builder)
{
	return builder->pending_lost;
}

/* Finish the open page, if any. A mark that no record has followed stays pending. */
void dat_builder_flush(struct dat_builder *builder);

/* Flush, and turn a pending mark into an empty page of its own at the raw time @ts. */
struct tcmd_error *dat_builder_flush_loss(struct dat_builder *builder, uint64_t ts);

/* Forget the finished pages, once they have been used. The open page is kept. */
void dat_builder_consume(struct dat_builder *builder);

#endif

// SPDX-License-Identifier: MIT
#include "trace-dat/page/builder.h"

#include <stdlib.h>

#define SHORT_MAX_BYTES (DAT_TYPE_SHORT_MAX * 4)
#define TIME_RECORD_BYTES 8

void dat_builder_init(struct dat_builder *builder, const struct dat_page_format *format)
{
	*builder = (struct dat_builder){ .format = *format };
}

void dat_builder_deinit(struct dat_builder *builder)
{
	free(builder->pages);
	*builder = (struct dat_builder){ .format = builder->format };
}

static uint8_t *next_record(const struct dat_builder *builder)
{
	return builder->pages + builder->done_bytes + dat_page_header_bytes(&builder->format) +
	       builder->used;
}

static uint32_t page_room(const struct dat_builder *builder)
{
	return builder->format.page_bytes - dat_page_header_bytes(&builder->format);
}

static void close_page(struct dat_builder *builder)
{
	const struct dat_page_format *format = &builder->format;
	uint32_t commit = builder->used | (builder->page_lost ? DAT_COMMIT_LOST : 0);

	if (builder->page_lost > 0 && page_room(builder) - builder->used >= format->long_bytes) {
		commit |= DAT_COMMIT_LOST_STORED;
		store_uint(next_record(builder), (uint64_t)builder->page_lost, format->long_bytes,
			   format->big_endian);
	}
	store_uint(builder->pages + builder->done_bytes + 8, commit, format->long_bytes,
		   format->big_endian);
	builder->done_bytes += format->page_bytes;
	builder->used = 0;
}

void dat_builder_flush(struct dat_builder *builder)
{
	if (builder->used)
		close_page(builder);
}

static struct tcmd_error *open_page(struct dat_builder *builder, uint64_t ts)
{
	dat_builder_flush(builder);

	size_t wanted = builder->done_bytes + builder->format.page_bytes;

	if (wanted > builder->capacity) {
		size_t capacity = MAX(wanted, builder->capacity + builder->capacity / 2);
		uint8_t *pages = realloc(builder->pages, capacity);

		if (!pages)
			return error_nomem();
		builder->pages = pages;
		builder->capacity = capacity;
	}
	memset(builder->pages + builder->done_bytes, 0, builder->format.page_bytes);
	store_u64(builder->pages + builder->done_bytes, ts, builder->format.big_endian);
	builder->ts = ts;
	builder->page_lost = builder->pending_lost;
	builder->pending_lost = 0;
	return NULL;
}

static void put_word(struct dat_builder *builder, uint32_t word)
{
	store_u32(next_record(builder), word, builder->format.big_endian);
	builder->used += 4;
}

static void put_head(struct dat_builder *builder, uint32_t type, uint32_t delta)
{
	put_word(builder,
		 builder->format.big_endian ? type << DAT_DELTA_BITS | delta : delta << 5 | type);
}

/* Whether the open page can take a record of @bytes at @ts, and still store its loss count. */
static bool fits(const struct dat_builder *builder, uint64_t ts, uint32_t bytes)
{
	if (!builder->used || builder->pending_lost || ts < builder->ts ||
	    ts - builder->ts > DAT_STAMP_MASK)
		return false;
	if (ts - builder->ts > DAT_DELTA_MASK)
		bytes += TIME_RECORD_BYTES;
	if (builder->page_lost > 0)
		bytes += builder->format.long_bytes;
	return builder->used + bytes <= page_room(builder);
}

struct tcmd_error *dat_builder_add(struct dat_builder *builder, uint64_t ts, const void *data,
				   uint32_t size)
{
	if (!size || size > page_room(builder) - 8)
		return error_new(LIMIT, "a page of %u bytes cannot hold a record of %u",
				 builder->format.page_bytes, size);

	uint32_t padded = roundup(size, 4);

	if (!fits(builder, ts, padded + (padded > SHORT_MAX_BYTES ? 8 : 4)))
		TRY(open_page(builder, ts));

	uint64_t delta = ts - builder->ts;

	if (delta > DAT_DELTA_MASK) {
		put_head(builder, DAT_TYPE_TIME_EXTEND, delta & DAT_DELTA_MASK);
		put_word(builder, (uint32_t)(delta >> DAT_DELTA_BITS));
		delta = 0;
	}
	put_head(builder, padded > SHORT_MAX_BYTES ? DAT_TYPE_LONG : padded / 4, (uint32_t)delta);
	if (padded > SHORT_MAX_BYTES)
		put_word(builder, padded + 4);
	memcpy(next_record(builder), data, size);
	builder->used += padded;
	builder->ts = ts;
	return NULL;
}

void dat_builder_lose(struct dat_builder *builder, int64_t lost)
{
	int64_t most = builder->format.long_bytes == 8 ? INT64_MAX : UINT32_MAX;

	if (lost < 0 || builder->pending_lost < 0 || lost > most - builder->pending_lost)
		builder->pending_lost = DAT_LOST_UNKNOWN;
	else
		builder->pending_lost += lost;
}

struct tcmd_error *dat_builder_flush_loss(struct dat_builder *builder, uint64_t ts)
{
	dat_builder_flush(builder);
	if (builder->pending_lost) {
		TRY(open_page(builder, ts));
		close_page(builder);
	}
	return NULL;
}

void dat_builder_consume(struct dat_builder *builder)
{
	if (builder->used)
		memmove(builder->pages, builder->pages + builder->done_bytes,
			builder->format.page_bytes);
	builder->done_bytes = 0;
}

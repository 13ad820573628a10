// SPDX-License-Identifier: MIT
#include "timeline/html/blocks.h"

#ifdef HAVE_ZLIB
#define ZLIB_CONST
#include <zlib.h>
#endif

void add_base64(struct buf *out, const void *data, size_t bytes)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	char *at = buf_reserve(out, bytes / 3 * 4 + 4);
	const uint8_t *in = data;

	if (!at)
		return;
	for (size_t i = 0; i < bytes; i += 3) {
		size_t left = MIN(bytes - i, 3);
		uint32_t bits = (uint32_t)in[i] << 16 | (left > 1 ? (uint32_t)in[i + 1] << 8 : 0) |
				(left > 2 ? in[i + 2] : 0);

		at[0] = digits[bits >> 18];
		at[1] = digits[bits >> 12 & 63];
		at[2] = digits[bits >> 6 & 63];
		at[3] = digits[bits & 63];
		at += left + 1;
	}
	buf_commit(out, at);
}

#ifdef HAVE_ZLIB
#define ENCODING "deflate"

static const struct buf *pack(const struct buf *plain, bool has_repeats, struct buf *packed)
{
	z_stream stream = { .next_in = (const Bytef *)plain->data, .avail_in = (uInt)plain->len };

	packed->len = 0;
	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS, 8,
			 has_repeats ? Z_DEFAULT_STRATEGY : Z_HUFFMAN_ONLY) == Z_OK) {
		stream.avail_out = (uInt)deflateBound(&stream, plain->len);
		stream.next_out = (Bytef *)buf_reserve(packed, stream.avail_out);
		if (stream.next_out && deflate(&stream, Z_FINISH) == Z_STREAM_END)
			packed->len = stream.total_out;
		deflateEnd(&stream);
	}
	packed->failed |= !packed->len;
	return packed;
}
#else
#define ENCODING "plain"

static const struct buf *pack(const struct buf *plain, bool has_repeats, struct buf *packed)
{
	return plain;
}
#endif

static void add_column(struct blocks *blocks, struct buf *column, bool has_repeats)
{
	const struct buf *packed = pack(column, has_repeats, &blocks->packed);
	struct buf *out = &blocks->elements;

	buf_add_str(out, "<script type=\"text/plain\" data-encoding=\"" ENCODING "\">");
	add_base64(out, packed->data, packed->len);
	buf_add_str(out, "</script>\n");
	out->failed |= column->failed || packed->failed;
	column->len = 0;
}

static void pack_block(struct pool_job *job, unsigned int worker)
{
	struct blocks *blocks = container_of(job, struct blocks, job);

	add_column(blocks, &blocks->packing.texts, true);
	add_column(blocks, &blocks->packing.times, false);
	add_column(blocks, &blocks->packing.operations, true);
}

static void collect(struct blocks *blocks, struct buf *out)
{
	if (blocks->pool)
		pool_wait(blocks->pool, &blocks->job);
	buf_add(out, blocks->elements.data, blocks->elements.len);
	out->failed |= blocks->elements.failed;
	blocks->elements.len = 0;
}

void blocks_flush(struct blocks *blocks, struct buf *out)
{
	struct block full = blocks->next;

	collect(blocks, out);
	blocks->next = blocks->packing;
	blocks->packing = full;
	blocks->job.run = pack_block;
	if (!blocks->pool)
		tcmd_error_destroy(pool_create(available_cpus() > 1, "pack", &blocks->pool));
	if (blocks->pool)
		pool_submit(blocks->pool, &blocks->job);
	else
		pack_block(&blocks->job, 0);
}

void blocks_finish(struct blocks *blocks, struct buf *out)
{
	blocks_flush(blocks, out);
	collect(blocks, out);
}

static void block_deinit(struct block *block)
{
	buf_deinit(&block->texts);
	buf_deinit(&block->times);
	buf_deinit(&block->operations);
}

void blocks_deinit(struct blocks *blocks)
{
	pool_destroy(blocks->pool);
	block_deinit(&blocks->next);
	block_deinit(&blocks->packing);
	buf_deinit(&blocks->packed);
	buf_deinit(&blocks->elements);
}

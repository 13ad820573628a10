// SPDX-License-Identifier: MIT
#include "trace-dat/outlet.h"

#include "base/io.h"
#include "trace-dat/codec.h"

#define WRITE_BYTES (256 * KIB)

void dat_outlet_deinit(struct dat_outlet *outlet)
{
	buf_deinit(&outlet->pending);
	dat_codec_destroy(outlet->codec);
}

void dat_outlet_align(struct dat_outlet *outlet, uint32_t unit)
{
	uint64_t at = dat_outlet_tell(outlet);

	buf_fill(&outlet->pending, 0, (size_t)(roundup(at, unit) - at));
}

struct tcmd_error *dat_outlet_flush(struct dat_outlet *outlet)
{
	TRY(buf_error(&outlet->pending));
	TRY(io_pwrite(outlet->fd, outlet->pending.data, outlet->pending.len, outlet->offset,
		      outlet->name));
	outlet->offset += outlet->pending.len;
	outlet->pending.len = 0;
	return NULL;
}

static struct tcmd_error *make_room(struct dat_outlet *outlet)
{
	return outlet->pending.len >= WRITE_BYTES ? dat_outlet_flush(outlet) : NULL;
}

struct tcmd_error *dat_outlet_add_packed(struct dat_outlet *outlet, const struct dat_stream *stream,
					 size_t index)
{
	const struct dat_chunk *chunk = &stream->chunks[index];

	TRY(make_room(outlet));
	buf_add_uint(&outlet->pending, chunk->packed_bytes, 4, stream->format.big_endian);
	buf_add_uint(&outlet->pending, chunk->plain_bytes, 4, stream->format.big_endian);
	return dat_pread_buf(outlet->source, chunk->offset, chunk->packed_bytes,
			     outlet->source->info.path, &outlet->pending);
}

struct tcmd_error *dat_outlet_add_pages(struct dat_outlet *outlet, const struct dat_stream *stream,
					size_t index, uint32_t page_bytes, uint64_t *ret_sum)
{
	uint32_t own_bytes = stream->format.page_bytes;
	uint32_t plain_bytes = stream->chunks[index].plain_bytes;

	if (!outlet->codec)
		TRY(dat_codec_create(0, &outlet->codec));

	char *pages = buf_reserve(&outlet->codec->plain, plain_bytes);

	TRY(dat_file_read(outlet->source, stream, index, outlet->codec, pages));
	TRY(make_room(outlet));

	size_t start = outlet->pending.len;

	for (uint32_t at = 0; at < plain_bytes; at += own_bytes) {
		buf_add(&outlet->pending, pages + at, own_bytes);
		buf_fill(&outlet->pending, 0, page_bytes - own_bytes);
	}
	TRY(buf_error(&outlet->pending));
	*ret_sum = dat_sum(outlet->pending.data + start, outlet->pending.len - start);
	return NULL;
}

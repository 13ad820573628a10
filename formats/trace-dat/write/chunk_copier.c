// SPDX-License-Identifier: MIT
#include "trace-dat/write/chunk_copier.h"

#include "base/io.h"
#include "trace-dat/page/codec.h"

#define WRITE_BYTES (256 * KIB)

void dat_chunk_copier_deinit(struct dat_chunk_copier *copier)
{
	buf_deinit(&copier->pending);
	dat_codec_destroy(copier->codec);
}

void dat_chunk_copier_align(struct dat_chunk_copier *copier, uint32_t unit)
{
	uint64_t at = dat_chunk_copier_tell(copier);

	buf_fill(&copier->pending, 0, (size_t)(roundup(at, unit) - at));
}

struct tcmd_error *dat_chunk_copier_flush(struct dat_chunk_copier *copier)
{
	TRY(buf_error(&copier->pending));
	TRY(io_pwrite(copier->fd, copier->pending.data, copier->pending.len, copier->offset,
		      copier->name));
	copier->offset += copier->pending.len;
	copier->pending.len = 0;
	return NULL;
}

static struct tcmd_error *make_room(struct dat_chunk_copier *copier)
{
	return copier->pending.len >= WRITE_BYTES ? dat_chunk_copier_flush(copier) : NULL;
}

struct tcmd_error *dat_chunk_copier_add_packed(struct dat_chunk_copier *copier,
					       const struct dat_stream *stream, size_t index)
{
	const struct dat_chunk *chunk = &stream->chunks[index];

	TRY(make_room(copier));
	buf_add_uint(&copier->pending, chunk->packed_bytes, 4, stream->format.big_endian);
	buf_add_uint(&copier->pending, chunk->plain_bytes, 4, stream->format.big_endian);
	return dat_pread_buf(copier->source, chunk->offset, chunk->packed_bytes,
			     copier->source->info.path, &copier->pending);
}

struct tcmd_error *dat_chunk_copier_add_pages(struct dat_chunk_copier *copier,
					      const struct dat_stream *stream, size_t index,
					      uint32_t page_bytes, uint64_t *ret_sum)
{
	uint32_t own_bytes = stream->format.page_bytes;
	uint32_t plain_bytes = stream->chunks[index].plain_bytes;

	if (!copier->codec)
		TRY(dat_codec_create(0, &copier->codec));

	char *pages = buf_reserve(&copier->codec->plain, plain_bytes);

	TRY(dat_file_read(copier->source, stream, index, copier->codec, pages));
	TRY(make_room(copier));

	size_t start = copier->pending.len;

	for (uint32_t at = 0; at < plain_bytes; at += own_bytes) {
		buf_add(&copier->pending, pages + at, own_bytes);
		buf_fill(&copier->pending, 0, page_bytes - own_bytes);
	}
	TRY(buf_error(&copier->pending));
	*ret_sum = dat_sum(copier->pending.data + start, copier->pending.len - start);
	return NULL;
}

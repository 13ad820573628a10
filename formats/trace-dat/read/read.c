// SPDX-License-Identifier: MIT
/* Reads the chunks of an open file, and says where they are damaged. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "trace-dat/page/codec.h"
#include "trace-dat/page/entry.h"
#include "trace-dat/read/loader.h"

static struct tcmd_error *fetch(const struct dat_file *file, const struct dat_chunk *chunk,
				void *packed)
{
	if (!packed)
		return error_nomem();
	TRY(dat_pread(file, chunk->offset, packed, chunk->packed_bytes, "the chunk"));
	if ((chunk->summary || file->has_labels) &&
	    dat_sum(packed, chunk->packed_bytes) != chunk->sum)
		return error_new(CORRUPT, "the checksum fails");
	return NULL;
}

/* Leaves a compressed chunk's own bytes at the start of codec->packed. */
static struct tcmd_error *read_pages(const struct dat_file *file, const struct dat_stream *stream,
				     size_t index, struct dat_codec *codec, void *pages)
{
	const struct dat_chunk *chunk = &stream->chunks[index];

	if (stream->compression == DAT_COMPRESSION_NONE || !pages)
		return fetch(file, chunk, pages);
	codec->packed.len = 0;
	TRY(fetch(file, chunk, buf_reserve(&codec->packed, chunk->packed_bytes)));
	return dat_decompress(codec, stream->compression, codec->packed.data, chunk->packed_bytes,
			      pages, chunk->plain_bytes);
}

static struct dat_pages scratch_pages(const struct dat_stream *stream, size_t index,
				      struct dat_codec *codec)
{
	size_t bytes = stream->chunks[index].plain_bytes;

	return (struct dat_pages){ stream->buffer, stream->cpu, stream->format,
				   buf_reserve(&codec->plain, bytes), bytes };
}

bool dat_chunk_times(const struct dat_file *file, const struct dat_stream *stream, size_t index,
		     uint64_t *ret_min, uint64_t *ret_max)
{
	const struct dat_summary *summary = stream->chunks[index].summary;
	cleanup_dat_codec struct dat_codec *codec = NULL;
	cleanup_error struct tcmd_error *err = NULL;
	struct dat_summary made;

	if (!summary) {
		err = dat_codec_create(0, &codec);
		if (err)
			return false;

		struct dat_pages pages = scratch_pages(stream, index, codec);

		err = read_pages(file, stream, index, codec, (void *)pages.data);
		if (err)
			return false;
		dat_summarise(codec, &pages, &made);
		summary = &made;
	}
	*ret_min = summary->min_ts;
	*ret_max = summary->max_ts;
	return true;
}

static void describe_times(const struct dat_file *file, const struct dat_stream *stream,
			   size_t index, struct buf *out)
{
	uint64_t min_ts, max_ts;

	if (dat_chunk_times(file, stream, index, &min_ts, &max_ts)) {
		buf_printf(out, " from %s to %s", dat_file_time(file, stream->cpu, min_ts).text,
			   dat_file_time(file, stream->cpu, max_ts).text);
		return;
	}
	if (index > 0 && dat_chunk_times(file, stream, index - 1, &min_ts, &max_ts))
		buf_printf(out, " from %s", dat_file_time(file, stream->cpu, max_ts).text);
	if (index + 1 < stream->chunk_count &&
	    dat_chunk_times(file, stream, index + 1, &min_ts, &max_ts))
		buf_printf(out, " to %s", dat_file_time(file, stream->cpu, min_ts).text);
}

static struct tcmd_error *locate(const struct dat_file *file, const struct dat_stream *stream,
				 size_t index, struct tcmd_error *err)
{
	cleanup_buf struct buf times = {};

	if (!err || tcmd_error_kind(err) != TCMD_ERROR_CORRUPT)
		return error_wrap(err, "%s", file->info.path);
	describe_times(file, stream, index, &times);
	return error_wrap(err, "%s: %s is damaged%s, at offset %" PRIu64, file->info.path,
			  dat_cpu_name(file->meta, stream->buffer, stream->cpu).text,
			  buf_str(&times), stream->chunks[index].offset);
}

struct tcmd_error *dat_file_read(const struct dat_file *file, const struct dat_stream *stream,
				 size_t index, struct dat_codec *codec, void *pages)
{
	return locate(file, stream, index, read_pages(file, stream, index, codec, pages));
}

struct tcmd_error *dat_file_page_error(const struct dat_file *file, const struct dat_stream *stream,
				       size_t index)
{
	return locate(file, stream, index, error_new(CORRUPT, "a page has an impossible length"));
}

/* A labelled chunk that was found through its hops opens with a frame that is of no use here. */
static void skip_label(struct dat_packed *view)
{
	if (view->packed_bytes < 8 || (load_u32(view->data, false) & ~15u) != 0x184D2A50u ||
	    load_u32(view->data + 4, false) >= view->packed_bytes - 8)
		return;

	uint32_t bytes = 8 + load_u32(view->data + 4, false);

	view->data += bytes;
	view->packed_bytes -= bytes;
}

struct tcmd_error *dat_file_read_packed(const struct dat_file *file,
					const struct dat_stream *stream, size_t index,
					struct dat_codec *codec, struct dat_packed **ret)
{
	const struct dat_chunk *chunk = &stream->chunks[index];
	const struct dat_summary *summary = dat_stream_summary(stream, index);
	struct dat_packed view = { stream->buffer, stream->cpu, chunk->plain_bytes,
				   chunk->packed_bytes, chunk->sum };

	if (summary && stream->compression == DAT_COMPRESSION_ZSTD) {
		codec->packed.len = 0;

		void *data = buf_reserve(&codec->packed, chunk->packed_bytes);

		TRY(locate(file, stream, index, fetch(file, chunk, data)));
		view.data = data;
		view.summary = *summary;
		return dat_packed_copy(&view, ret);
	}

	struct dat_pages pages = scratch_pages(stream, index, codec);

	TRY(dat_file_read(file, stream, index, codec, (void *)pages.data));
	if (!dat_summarise(codec, &pages, &view.summary))
		return dat_file_page_error(file, stream, index);
	if (summary)
		view.summary = *summary;
	if (stream->compression != DAT_COMPRESSION_ZSTD) {
		codec->packed.len = 0;
		TRY(dat_compress(codec, pages.data, pages.size, &codec->packed));
		view.packed_bytes = (uint32_t)codec->packed.len;
	}
	view.data = (const uint8_t *)codec->packed.data;
	skip_label(&view);
	view.sum = dat_sum(view.data, view.packed_bytes);
	return buf_error(&codec->ids) ?: dat_packed_copy(&view, ret);
}

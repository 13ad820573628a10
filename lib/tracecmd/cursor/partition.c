// SPDX-License-Identifier: MIT
#include "cursor/partition.h"

#include <tracereel/divide.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/util.h"
#include "cursor/reader.h"
#include "trace-dat/read/file.h"

static uint64_t corrected(struct tcmd_reader *reader, const struct dat_stream *stream, uint64_t raw)
{
	return reader_correct_ts(tcmd_reader_buffer(reader, stream->buffer), stream->cpu, raw);
}

/* Return: whether a record at or after @ts was met. */
static bool count_in_pages(struct tcmd_reader *reader, const struct dat_stream *stream,
			   const char *pages, size_t bytes, uint64_t ts, uint64_t *count)
{
	for (size_t at = 0; at < bytes; at += stream->format.page_bytes) {
		struct dat_record record;
		struct dat_page page;

		dat_page_open(&page, &stream->format, pages + at);
		for (; dat_page_next(&page, &record); ++*count) {
			if (corrected(reader, stream, record.ts) >= ts)
				return true;
		}
	}
	return false;
}

static struct tcmd_error *count_in_stream(struct tcmd_reader *reader,
					  const struct dat_stream *stream, struct dat_codec *codec,
					  uint64_t ts, uint64_t *count)
{
	cleanup_free char *pages = malloc(stream->max_plain_bytes);

	if (!pages)
		return error_nomem();
	for (size_t i = 0; i < stream->chunk_count; i++) {
		const struct dat_chunk *chunk = &stream->chunks[i];

		if (chunk->summary && corrected(reader, stream, chunk->summary->max_ts) < ts) {
			*count += chunk->summary->records;
			continue;
		}

		cleanup_error struct tcmd_error *damage =
			dat_file_read(reader_file(reader), stream, i, codec, pages);

		if (!damage && count_in_pages(reader, stream, pages, chunk->plain_bytes, ts, count))
			break;
	}
	return NULL;
}

struct tcmd_error *partition_count_before(struct tcmd_reader *reader, uint64_t ts, uint64_t *ret)
{
	cleanup_dat_codec struct dat_codec *codec = NULL;
	size_t count;

	*ret = 0;
	if (!ts || !reader_file(reader))
		return NULL;
	TRY(dat_codec_create(0, &codec));
	for (const struct dat_stream *stream = dat_file_streams(reader_file(reader), &count);
	     count--; stream++)
		TRY(count_in_stream(reader, stream, codec, ts, ret));
	return NULL;
}

struct piece {
	uint64_t ts;
	uint64_t bytes;
};

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return (a->ts > b->ts) - (a->ts < b->ts);
}

static size_t cut(struct piece *pieces, size_t count, uint64_t total_bytes, uint64_t *starts,
		  size_t most)
{
	uint64_t before = 0;
	size_t made = 1;

	qsort(pieces, count, sizeof(*pieces), compare_pieces);
	for (size_t i = 0; i < count && made < most; before += pieces[i++].bytes) {
		/* A window must not end at time 0, which stands for no limit. */
		if (before >= total_bytes / most * made && pieces[i].ts > MAX(starts[made - 1], 1))
			starts[made++] = pieces[i].ts;
	}
	return made;
}

struct tcmd_error *tcmd_reader_divide(struct tcmd_reader *reader, uint64_t *starts, size_t most,
				      size_t *ret_count)
{
	const struct dat_file *file = reader_file(reader);

	if (!most)
		return error_new(INVALID, "a trace cannot be divided into no windows");
	starts[0] = 0;
	*ret_count = 1;
	if (!file || !dat_file_info(file)->indexed)
		return NULL;

	size_t stream_count, chunk_count = 0, filled = 0;
	const struct dat_stream *streams = dat_file_streams(file, &stream_count);
	uint64_t total_bytes = 0;

	for (size_t i = 0; i < stream_count; i++) {
		chunk_count += streams[i].chunk_count;
		total_bytes += streams[i].plain_bytes;
	}

	cleanup_free struct piece *pieces = calloc(chunk_count + 1, sizeof(*pieces));

	if (!pieces)
		return error_nomem();
	for (const struct dat_stream *stream = streams; stream_count--; stream++) {
		for (size_t i = 0; i < stream->chunk_count; i++) {
			const struct dat_chunk *chunk = &stream->chunks[i];

			if (chunk->summary->records)
				pieces[filled++] =
					(struct piece){ corrected(reader, stream,
								  chunk->summary->min_ts),
							chunk->plain_bytes };
		}
	}
	*ret_count = cut(pieces, filled, total_bytes, starts, most);
	return NULL;
}

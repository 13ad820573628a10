// SPDX-License-Identifier: MIT
#include "cursor/partition.h"

#include <tracereel/divide.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/vec.h"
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

		if (dat_stream_summary(stream, i) &&
		    corrected(reader, stream, chunk->summary->max_ts) < ts) {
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
	uint32_t bytes, records;
};

/* The chunks of some indexed files, in the order of their first records. */
struct pieces {
	VEC(struct piece) all;
	uint64_t bytes, records;
};

static void pieces_deinit(struct pieces *pieces)
{
	vec_deinit(&pieces->all);
}

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return (a->ts > b->ts) - (a->ts < b->ts);
}

/* Return: false without memory. */
static bool list_pieces(struct tcmd_reader *const *readers, size_t reader_count, struct pieces *ret)
{
	for (struct tcmd_reader *const *reader = readers; reader < readers + reader_count;
	     reader++) {
		size_t count;

		for (const struct dat_stream *stream =
			     dat_file_streams(reader_file(*reader), &count);
		     count--; stream++) {
			if (!vec_reserve(&ret->all, ret->all.count + stream->chunk_count + 1))
				return false;
			for (size_t i = 0; i < stream->chunk_count; i++) {
				const struct dat_chunk *chunk = &stream->chunks[i];

				if (dat_stream_summary(stream, i)->records)
					ret->all.items[ret->all.count++] = (struct piece){
						corrected(*reader, stream, chunk->summary->min_ts),
						chunk->plain_bytes, chunk->summary->records
					};
				ret->records += chunk->summary->records;
			}
			ret->bytes += stream->plain_bytes;
		}
	}
	if (ret->all.count)
		qsort(ret->all.items, ret->all.count, sizeof(*ret->all.items), compare_pieces);
	return true;
}

static bool is_indexed(struct tcmd_reader *reader)
{
	return reader_file(reader) && dat_file_info(reader_file(reader))->indexed;
}

struct tcmd_error *tcmd_reader_divide(struct tcmd_reader *reader, uint64_t *starts, size_t most,
				      size_t *ret_count)
{
	__attribute__((cleanup(pieces_deinit))) struct pieces pieces = {};
	uint64_t before = 0;
	size_t made = 1;

	if (!most)
		return error_new(INVALID, "a trace cannot be divided into no windows");
	if (is_indexed(reader) && !list_pieces(&reader, 1, &pieces))
		return error_nomem();
	starts[0] = 0;
	vec_for_each(piece, &pieces.all) {
		/* A window must not end at time 0, which stands for no limit. */
		if (made < most && before >= pieces.bytes / most * made &&
		    piece->ts > MAX(starts[made - 1], 1))
			starts[made++] = piece->ts;
		before += piece->bytes;
	}
	*ret_count = made;
	return NULL;
}

struct window partition_around(struct tcmd_reader *const *readers, size_t count,
			       struct window window, uint64_t margin_records)
{
	__attribute__((cleanup(pieces_deinit))) struct pieces pieces = {};
	uint64_t before = 0, after = 0, within = 0;

	for (size_t i = 0; i < count; i++) {
		if (!is_indexed(readers[i]) || readers[i]->opts.no_index ||
		    reader_clock_may_step(readers[i]))
			return WINDOW_ALL;
	}
	if (window_is_all(window) || !list_pieces(readers, count, &pieces))
		return WINDOW_ALL;

	const struct piece *all = pieces.all.items;
	size_t first = 0, end;

	while (first < pieces.all.count && all[first].ts < window.from_ts)
		first++;
	for (end = first; end < pieces.all.count && all[end].ts <= window.to_ts; end++)
		within += all[end].records;
	while (first && before < margin_records)
		before += all[--first].records;
	while (end < pieces.all.count && after < margin_records)
		after += all[end++].records;
	/* A small trace is read whole, which leaves nothing in doubt. */
	if (MAX(before + within + after, 2 * margin_records) > pieces.records / 2)
		return WINDOW_ALL;
	return (struct window){ first ? all[first].ts : 0,
				end < pieces.all.count ? all[end].ts : UINT64_MAX };
}

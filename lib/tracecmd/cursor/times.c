// SPDX-License-Identifier: MIT
/* Where a trace begins and ends, and the times that users type. */
#include <ctype.h>

#include "base/error.h"
#include "base/util.h"
#include "cursor/reader.h"
#include "private/cursor.h"
#include "private/parse.h"

static bool chunk_edge(const struct dat_stream *stream, const uint8_t *pages, size_t bytes,
		       enum reader_edge edge, uint64_t *ret)
{
	bool found = false;

	for (size_t at = 0; at < bytes; at += stream->format.page_bytes) {
		struct dat_page page;
		struct dat_record record;

		dat_page_open(&page, &stream->format, pages + at);
		while (dat_page_next(&page, &record)) {
			*ret = record.ts;
			if (edge == READER_FIRST)
				return true;
			found = true;
		}
	}
	return found;
}

struct tcmd_error *reader_stream_edge(const struct tcmd_reader *reader,
				      const struct dat_stream *stream, enum reader_edge edge,
				      uint64_t *ret)
{
	cleanup_dat_codec struct dat_codec *codec = NULL;
	cleanup_free uint8_t *pages = malloc(stream->max_plain_bytes);

	if (!pages)
		return error_nomem();
	TRY(dat_codec_create(0, &codec));
	for (size_t n = 0; n < stream->chunk_count; n++) {
		size_t i = edge == READER_FIRST ? n : stream->chunk_count - 1 - n;
		cleanup_error struct tcmd_error *err =
			dat_file_read(reader->file, stream, i, codec, pages);
		uint64_t raw_ts;

		/* Naming damage is left to the cursor that meets it. */
		if (err && tcmd_error_kind(err) != TCMD_ERROR_CORRUPT)
			return take_ptr(err);
		if (!err &&
		    chunk_edge(stream, pages, stream->chunks[i].plain_bytes, edge, &raw_ts)) {
			*ret = dat_clock_correct(&reader->clock, stream->cpu, raw_ts);
			return NULL;
		}
	}
	return error_new(NOT_FOUND, "CPU %u has no events", stream->cpu);
}

uint64_t reader_stream_start(const struct tcmd_reader *reader, const struct dat_stream *stream)
{
	const struct dat_summary *first = stream->chunk_count ? stream->chunks->summary : NULL;

	if (!first || !first->records || first->loss_marks || reader->opts.no_index ||
	    dat_clock_scales(&reader->clock))
		return 0;

	uint64_t start = dat_clock_correct(&reader->clock, stream->cpu, first->min_ts);

	return start <= dat_clock_correct(&reader->clock, stream->cpu, first->max_ts) ? start : 0;
}

struct tcmd_error *readers_edge(struct tcmd_reader *const *readers, size_t count,
				enum reader_edge edge, uint64_t *ret)
{
	bool found = false;

	*ret = 0;
	for (size_t i = 0; i < count; i++) {
		size_t stream_count;
		const struct dat_stream *streams = reader_streams(readers[i], &stream_count);

		for (size_t j = 0; j < stream_count; j++) {
			uint64_t ts = 0;

			if (found && edge == READER_FIRST &&
			    reader_stream_start(readers[i], &streams[j]) >= *ret)
				continue;

			cleanup_error struct tcmd_error *err =
				reader_stream_edge(readers[i], &streams[j], edge, &ts);

			if (err && tcmd_error_kind(err) != TCMD_ERROR_NOT_FOUND)
				return take_ptr(err);
			if (!err && (!found || (edge == READER_FIRST ? ts < *ret : ts > *ret)))
				*ret = ts;
			found |= !err;
		}
	}
	return NULL;
}

struct tcmd_error *tcmd_reader_time_range(struct tcmd_reader *reader, uint64_t *first,
					  uint64_t *last)
{
	TRY(readers_edge(&reader, 1, READER_FIRST, first));
	return readers_edge(&reader, 1, READER_LAST, last);
}

bool reader_clock_may_step(const struct tcmd_reader *reader)
{
	for (size_t i = 0; i < reader->meta->buffer_count; i++) {
		if (str_equal(reader->buffers[i].clock, "tai"))
			return true;
	}
	return false;
}

/* Whether some stream ends at @from_ts or later. Mostly the first does, which spares reading the rest. */
static bool reaches(struct tcmd_reader *const *readers, size_t count, uint64_t from_ts)
{
	for (size_t i = 0; i < count; i++) {
		size_t left;

		if (reader_clock_may_step(readers[i]))
			return true;
		for (const struct dat_stream *stream = reader_streams(readers[i], &left); left--;
		     stream++) {
			uint64_t ts = 0;

			tcmd_error_destroy(
				reader_stream_edge(readers[i], stream, READER_LAST, &ts));
			if (ts >= from_ts)
				return true;
		}
	}
	return false;
}

struct tcmd_error *tcmd_check_window(struct tcmd_reader *const *readers, size_t count,
				     uint64_t from_ts, uint64_t to_ts)
{
	const struct dat_clock *clock = &readers[0]->clock;
	uint64_t first, last;

	TRY(readers_edge(readers, count, READER_FIRST, &first));

	bool is_early = to_ts && to_ts < first;

	if (!is_early &&
	    (from_ts <= first || (to_ts && from_ts > to_ts) || reaches(readers, count, from_ts)))
		return NULL;
	TRY(readers_edge(readers, count, READER_LAST, &last));
	if (!last)
		return NULL;
	return error_new(NOT_FOUND, "the window lies outside the trace, which runs from %s to %s%s",
			 dat_clock_format(clock, first).text, dat_clock_format(clock, last).text,
			 is_early ? "; a time with + before it counts from the start" : "");
}

static struct tcmd_error *parse_amount(const struct tcmd_reader *reader, const char *text,
				       uint64_t *ret)
{
	bool is_count = *text && !text[strspn(text, "0123456789")];

	if (is_count && !reader->clock.in_seconds)
		return tcmd_parse_duration(text, 1, ret);
	if (!tcmd_reader_ts_is_ns(reader) && isdigit((unsigned char)*text))
		return error_new(INVALID,
				 "the clock of %s counts ticks, so '%s' must be a whole number",
				 tcmd_reader_path(reader), text);
	return tcmd_parse_duration(text, NS_PER_S, ret);
}

struct tcmd_error *tcmd_parse_time(struct tcmd_reader *const *readers, size_t count,
				   const char *text, uint64_t *ret)
{
	bool relative = text[0] == '+';
	uint64_t start = 0, amount = 0;

	if (!count)
		return error_new(INVALID, "a time needs a trace to refer to");
	TRY(parse_amount(readers[0], text + relative, &amount));
	if (relative)
		TRY(readers_edge(readers, count, READER_FIRST, &start));
	if (__builtin_add_overflow(start, amount, ret))
		return error_new(INVALID, "the time '%s' is too large", text);
	return NULL;
}

// SPDX-License-Identifier: MIT
#include "output/report/lone_exits.h"

#include "cursor/reader.h"
#include "event/catalog.h"
#include "trace-dat/read/file.h"

/* An ordinary trace shows an entry within a few records, so this much of each CPU settles it. */
#define CHUNKS_PER_STREAM 2

struct census {
	const struct tcmd_catalog *catalog;
	bool has_entry, has_exit;
};

static void count_page(struct census *census, const struct dat_page_format *format,
		       const void *data)
{
	struct dat_page page;
	struct dat_record record;

	dat_page_open(&page, format, data);
	while (!census->has_entry && dat_page_next(&page, &record)) {
		const struct tcmd_event *event =
			catalog_record_event(census->catalog, record.data, record.size);

		census->has_entry |= event && event->role == EVENT_ROLE_GRAPH_ENTRY;
		census->has_exit |= event && event->role == EVENT_ROLE_GRAPH_EXIT;
	}
}

/* Damage is for the report itself to tell of. */
static void count_stream(struct census *census, const struct dat_file *file,
			 const struct dat_stream *stream, struct dat_codec *codec)
{
	cleanup_free char *pages = malloc(stream->max_plain_bytes);

	for (size_t i = 0;
	     pages && !census->has_entry && i < MIN(stream->chunk_count, CHUNKS_PER_STREAM); i++) {
		cleanup_error struct tcmd_error *err = dat_file_read(file, stream, i, codec, pages);

		for (size_t at = 0; !err && at < stream->chunks[i].plain_bytes;
		     at += stream->format.page_bytes)
			count_page(census, &stream->format, pages + at);
	}
}

bool trace_has_only_exits(const struct tcmd_reader *reader, const struct tcmd_catalog *catalog)
{
	cleanup_dat_codec struct dat_codec *codec = NULL;
	cleanup_error struct tcmd_error *err = dat_codec_create(0, &codec);
	struct census census = { catalog };
	size_t count;
	const struct dat_stream *streams = reader_streams(reader, &count);

	for (size_t i = 0; !err && i < count; i++) {
		if (reader->buffers[streams[i].buffer].catalog == catalog)
			count_stream(&census, reader_file(reader), &streams[i], codec);
	}
	return census.has_exit && !census.has_entry;
}

// SPDX-License-Identifier: MIT
/* Adding an index to a file that has none. */
#include "cursor/names.h"
#include "cursor/reader.h"

static struct tcmd_error *summarise(void *context, const struct dat_pages *pages, struct buf *names)
{
	const struct tcmd_reader *reader = context;

	return names_summarise(reader->buffers[pages->buffer].catalog, pages, names);
}

static bool has_full_index(const struct tcmd_reader *reader)
{
	size_t count;
	const struct dat_stream *streams = reader_streams(reader, &count);

	if (!dat_file_info(reader->file)->indexed || dat_file_damage(reader->file, 0))
		return false;
	for (size_t i = 0; i < count; i++) {
		cleanup_free struct sighting_events *events =
			sighting_events_create(reader->buffers[streams[i].buffer].catalog);

		for (size_t j = 0; j < streams[i].chunk_count; j++) {
			const struct dat_summary *summary = dat_stream_summary(&streams[i], j);

			if (!events || !summary->has_names ||
			    summary_hides_sightings(events, summary))
				return false;
		}
	}
	return true;
}

struct tcmd_error *tcmd_index(const char *path, const struct tcmd_observer *observer)
{
	cleanup_with(tcmd_reader_close) struct tcmd_reader *reader = NULL;
	struct tcmd_reader_opts opts = { .size = sizeof(opts), .observer = observer };

	TRY(tcmd_reader_open(path, &opts, &reader));
	if (!has_full_index(reader))
		return dat_file_check_changeable(reader->file) ?:
			       dat_file_add_index(reader->file, summarise, reader);
	notice_info(observer, "%s already has an index", path);
	return NULL;
}

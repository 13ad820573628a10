// SPDX-License-Identifier: MIT
#include "edit/convert.h"

#include "edit/input.h"

struct tcmd_error *edit_rewrite(const struct dat_file *file, const struct dat_meta *meta,
				const char *path, const struct edit_output *output)
{
	cleanup_with(repacker_destroy) struct repacker *repacker = NULL;
	uint64_t records = 0;
	size_t count;
	const struct dat_stream *streams = dat_file_streams(file, &count);

	TRY(repacker_create(path, output, meta, &repacker));
	for (size_t i = 0; i < count; i++)
		records += edit_count_records(&streams[i]);
	repacker_expect(repacker, 0, records);
	for (size_t i = 0; i < count; i++) {
		TRY(repacker_select(repacker, streams[i].buffer, streams[i].cpu));
		for (size_t chunk = 0; chunk < streams[i].chunk_count; chunk++)
			TRY(repacker_copy(repacker, file, &streams[i], chunk));
	}
	TRY(repacker_finish(repacker, NULL));
	observer_progress(output->observer, "writing", records, records);
	return NULL;
}

struct tcmd_error *tcmd_convert(const char *input, const char *path,
				const struct tcmd_output_opts *opts)
{
	cleanup_dat_file struct dat_file *file = NULL;
	cleanup_dat_meta struct dat_meta *meta = NULL;
	struct edit_output output;
	uint8_t id[DAT_ID_BYTES];

	TRY(edit_output_load(opts, NULL, &output));
	TRY(edit_output_set_inputs(&output, path, &input, 1));
	TRY(edit_open(input, output.observer, id, &file));
	edit_note_cut_short(file, output.observer);
	TRY(dat_meta_copy(dat_file_meta(file), &meta));
	memcpy(meta->recording_id, id, DAT_ID_BYTES);
	return edit_rewrite(file, meta, path, &output);
}

// SPDX-License-Identifier: MIT
/* Writing a redacted copy of a trace. No chunk is copied as it is. */
#include "base/opts.h"
#include "cursor/reader.h"
#include "edit/cpu_copier.h"
#include "edit/new_meta.h"
#include "edit/input.h"
#include "redact/redactor.h"

struct redaction {
	struct tcmd_reader *reader;
	struct redactor *redactor;
	struct new_meta new_meta;
	const struct tcmd_catalog *catalog; /* of the buffer in hand */
};

static void redaction_deinit(struct redaction *redaction)
{
	new_meta_deinit(&redaction->new_meta);
	redactor_destroy(redaction->redactor);
	tcmd_reader_close(redaction->reader);
}

static struct tcmd_error *check_kept(const struct tcmd_reader *reader, const char *pattern)
{
	for (size_t scope = 0; scope <= reader->origins.count; scope++) {
		const struct tcmd_catalog *catalog = redactor_scope(reader, scope);

		for (size_t i = 0; i < catalog->event_count; i++)
			if (redactor_pattern_matches(pattern, &catalog->events[i]))
				return NULL;
	}
	return error_new(NOT_FOUND, "the trace has no event '%s' to keep", pattern);
}

/* Return: how many records there are. */
static uint64_t expect_events(struct redaction *redaction)
{
	uint64_t records = 0;
	size_t count;
	const struct dat_stream *streams = reader_streams(redaction->reader, &count);

	for (const struct dat_stream *stream = streams; count--; stream++) {
		records += edit_count_records(stream);
		for (size_t i = 0; i < stream->chunk_count; i++) {
			const struct dat_summary *summary = dat_stream_summary(stream, i);

			for (uint32_t id = 0; id < summary->id_count; id++)
				redactor_expect_event(redaction->redactor,
						      dat_summary_id(summary, id));
		}
	}
	return records;
}

/*
 * Stand-ins mean nothing in another file, so it is a new recording. Scopes that shared an id
 * still do.
 */
static struct tcmd_error *copy_metas(struct redaction *redaction)
{
	static const uint8_t no_id[DAT_ID_BYTES];
	struct new_meta *new_meta = &redaction->new_meta;
	uint8_t salt[DAT_ID_BYTES];

	TRY(redactor_copy_meta(redaction->redactor, redaction->reader->catalog, &new_meta->meta));
	memcpy(salt, new_meta->meta->recording_id, DAT_ID_BYTES);
	for (size_t scope = 0; scope <= redaction->reader->origins.count; scope++) {
		const struct tcmd_catalog *catalog = redactor_scope(redaction->reader, scope);
		cleanup_dat_meta struct dat_meta *origin = NULL;

		if (scope)
			TRY(redactor_copy_meta(redaction->redactor, catalog, &origin) ?:
				    dat_origins_add_copy(&new_meta->origins, origin));
		if (!memcmp(catalog->meta->recording_id, no_id, DAT_ID_BYTES))
			continue;
		memcpy(new_meta_scope(new_meta, scope)->recording_id, salt, DAT_ID_BYTES);
		edit_mix_into_id(new_meta_scope(new_meta, scope)->recording_id,
				 catalog->meta->recording_id, DAT_ID_BYTES);
	}
	return NULL;
}

static struct tcmd_error *redact_record(void *context, struct dat_record *record)
{
	struct redaction *redaction = context;
	const struct tcmd_record original = {
		.raw_ts = record->ts,
		.data = record->data,
		.size = record->size,
		.event = catalog_record_event(redaction->catalog, record->data, record->size),
	};
	struct field_span copy;

	TRY(redactor_copy_record(redaction->redactor, &original, &copy));
	record->data = (const uint8_t *)copy.data;
	record->size = (uint32_t)copy.length;
	return NULL;
}

static struct tcmd_error *copy_streams(struct redaction *redaction, struct repacker *repacker)
{
	const struct lane_rewrite rewrite = { .repack = true,
					      .replace = redact_record,
					      .context = redaction };
	size_t count;
	const struct dat_stream *streams = reader_streams(redaction->reader, &count);

	for (const struct dat_stream *stream = streams; count--; stream++) {
		struct cpu_copier copier;

		redaction->catalog = redaction->reader->buffers[stream->buffer].catalog;
		TRY(repacker_select(repacker, stream->buffer, stream->cpu));
		cpu_copier_init(&copier, reader_file(redaction->reader), stream, &rewrite);

		struct tcmd_error *err =
			cpu_copier_move(&copier, UINT64_MAX, COPIER_COPY, repacker);

		cpu_copier_rest(&copier);
		TRY(err ?: catalog_error(redaction->catalog));
	}
	return NULL;
}

static struct tcmd_error *write_copy(struct redaction *redaction, const char *path,
				     const struct edit_output *output)
{
	cleanup_with(repacker_destroy) struct repacker *repacker = NULL;
	struct new_meta *new_meta = &redaction->new_meta;
	uint64_t records = expect_events(redaction);

	TRY(copy_metas(redaction));
	TRY(repacker_create(path, output, new_meta->meta, &repacker));
	repacker_expect(repacker, 0, records);
	TRY(copy_streams(redaction, repacker));
	for (size_t scope = 0; scope < new_meta_scope_count(new_meta); scope++)
		TRY(redactor_add_symbols(redaction->redactor, new_meta_scope(new_meta, scope)));
	TRY(new_meta_save(new_meta));
	TRY(repacker_finish(repacker, new_meta->meta));
	observer_progress(output->observer, "writing", records, records);
	return NULL;
}

struct tcmd_error *tcmd_redact(const char *input, const char *path,
			       const struct tcmd_redact_opts *given)
{
	__attribute__((cleanup(redaction_deinit))) struct redaction redaction = {};
	cleanup_dat_file struct dat_file *file = NULL;
	struct tcmd_redact_opts opts;
	struct edit_output output;
	uint8_t id[DAT_ID_BYTES];

	TRY(OPTS_LOAD(&opts, given));
	TRY(edit_output_load(opts.output, NULL, &output));
	TRY(edit_output_set_inputs(&output, path, &input, 1));
	TRY(edit_open(input, output.observer, id, &file));
	TRY(edit_refuse_latency(file, "redact"));
	edit_note_cut_short(file, output.observer);
	TRY(reader_from_file(take_ptr(file), NULL, &redaction.reader));
	for (const char *const *pattern = opts.keep; pattern && *pattern; pattern++)
		TRY(check_kept(redaction.reader, *pattern));
	TRY(redactor_create(opts.keep, NULL, &redaction.redactor));
	return write_copy(&redaction, path, &output);
}

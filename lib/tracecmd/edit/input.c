// SPDX-License-Identifier: MIT
#include "edit/input.h"

#include <xxhash.h>

#include "cursor/names.h"
#include "cursor/reader.h"
#include "event/catalog.h"

static bool has_names(const struct dat_file *file)
{
	size_t count;
	const struct dat_stream *streams = dat_file_streams(file, &count);

	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < streams[i].chunk_count; j++)
			if (!dat_stream_summary(&streams[i], j) ||
			    !streams[i].chunks[j].summary->has_names)
				return false;
	return true;
}

static struct tcmd_error *prepare(struct dat_file *file, const struct tcmd_observer *observer)
{
	cleanup_with(catalog_destroy) struct tcmd_catalog *catalog = NULL;
	const struct dat_file_info *info = dat_file_info(file);
	cleanup_buf struct buf scratch = {};
	struct dat_span text;

	if (dat_file_damage(file, 0))
		return error_new(CORRUPT, "%s", dat_file_damage(file, 0));
	/* Texts are copied still compressed, which must not carry damage along unseen. */
	for (int id = 0; !info->sealed && id < DAT_TEXT_COUNT; id++)
		TRY(error_wrap(dat_meta_peek_text(dat_file_meta(file), id, &scratch, &text), "%s",
			       info->path));
	TRY(catalog_create(dat_file_meta(file), &catalog));
	TRY(reader_format_damage(catalog, info->path));
	return has_names(file) ? NULL :
				 dat_file_build_index(file, names_summarise, catalog, observer);
}

void edit_mix_into_id(uint8_t id[DAT_ID_BYTES], const void *data, size_t size)
{
	XXH128_hash_t hash = XXH3_128bits_withSeed(data, size, XXH3_64bits(id, DAT_ID_BYTES));

	store_u64(id, hash.low64, false);
	store_u64(id + 8, hash.high64, false);
}

void edit_derive_id(uint8_t id[DAT_ID_BYTES], const char *reason)
{
	edit_mix_into_id(id, reason, strlen(reason));
}

static struct tcmd_error *hash_contents(const struct dat_file *file, uint8_t id[DAT_ID_BYTES])
{
	const struct dat_meta *meta = dat_file_meta(file);
	cleanup_buf struct buf sums = {}, scratch = {};
	struct dat_span text;
	size_t count;
	const struct dat_stream *streams = dat_file_streams(file, &count);

	for (int i = 0; i < DAT_TEXT_COUNT; i++) {
		TRY(dat_meta_peek_text(meta, i, &scratch, &text));
		edit_mix_into_id(id, text.data, text.size);
	}
	for (size_t i = 0; i < meta->format_count; i++)
		edit_mix_into_id(id, meta->formats[i].text.data, meta->formats[i].text.size);
	for (size_t i = 0; i < meta->option_count; i++)
		edit_mix_into_id(id, meta->options[i].data.data, meta->options[i].data.size);
	for (const struct dat_stream *stream = streams; count--; stream++) {
		buf_printf(&sums, "%s/%u:", meta->buffers[stream->buffer].name, stream->cpu);
		for (size_t i = 0; i < stream->chunk_count; i++)
			buf_add_uint(&sums, stream->chunks[i].sum, 8, false);
	}
	edit_mix_into_id(id, sums.data, sums.len);
	return buf_error(&sums);
}

struct tcmd_error *edit_open(const char *path, const struct tcmd_observer *observer,
			     uint8_t ret_id[DAT_ID_BYTES], struct dat_file **ret)
{
	static const uint8_t no_id[DAT_ID_BYTES];
	cleanup_dat_file struct dat_file *file = NULL;

	TRY(dat_file_open(path, observer, &file));

	cleanup_error struct tcmd_error *err = prepare(file, observer);

	if (err && tcmd_error_kind(err) == TCMD_ERROR_CORRUPT)
		return error_new(CORRUPT, "%s; 'trace-cmd recover' saves the rest",
				 tcmd_error_message(err));
	TRY(take_ptr(err));
	memcpy(ret_id, dat_file_meta(file)->recording_id, DAT_ID_BYTES);
	if (memcmp(ret_id, no_id, DAT_ID_BYTES) == 0)
		TRY(hash_contents(file, ret_id));
	*ret = take_ptr(file);
	return NULL;
}

struct tcmd_error *edit_refuse_latency(const struct dat_file *file, const char *verb)
{
	const struct dat_meta *meta = dat_file_meta(file);

	for (size_t i = 0; i < meta->buffer_count; i++)
		if (meta->buffers[i].latency)
			return error_new(UNSUPPORTED,
					 "cannot %s %s: it holds latency text, not events", verb,
					 dat_file_info(file)->path);
	return NULL;
}

void edit_note_cut_short(const struct dat_file *file, const struct tcmd_observer *observer)
{
	if (dat_file_info(file)->cut_short)
		notice_warning(observer,
			       "%s: the recording was cut short; its last moments are missing",
			       dat_file_info(file)->path);
}

uint64_t edit_count_records(const struct dat_stream *stream)
{
	uint64_t records = 0;

	for (size_t i = 0; i < stream->chunk_count; i++)
		records += dat_stream_summary(stream, i)->records;
	return records;
}

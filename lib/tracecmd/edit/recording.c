// SPDX-License-Identifier: MIT
#include "edit/recording.h"

#include "edit/history.h"
#include "edit/input.h"
#include "trace-dat/page/codec.h"
#include "trace-dat/read/structure.h"

void recording_deinit(struct recording *recording)
{
	for (size_t i = 0; recording->carried && i < new_meta_scope_count(&recording->new_meta);
	     i++)
		carried_names_deinit(&recording->carried[i]);
	vec_for_each(piece, &recording->pieces)
		dat_file_close(*piece);
	vec_deinit(&recording->pieces);
	new_meta_deinit(&recording->new_meta);
	dat_clock_deinit(&recording->clock);
	free(recording->carried);
	free(recording->new_ids);
	free(recording->new_buffers);
	free(recording->new_scopes);
}

struct tcmd_error *edit_check_machines(const struct dat_file *a, const struct dat_file *b)
{
	const struct dat_meta *left = dat_file_meta(a), *right = dat_file_meta(b);

	if (left->big_endian == right->big_endian && left->long_bytes == right->long_bytes)
		return NULL;
	return error_new(UNSUPPORTED,
			 "%s and %s differ in %s, so one file cannot hold both; "
			 "'trace-cmd report -i A -i B' shows them together",
			 dat_file_info(a)->path, dat_file_info(b)->path,
			 left->big_endian != right->big_endian ? "byte order" : "word size");
}

/* Adds to @out, if it is not NULL, the lines whose keys are not yet in @seen. */
static bool add_new_lines(struct dat_span text, const char *key_end, struct map *seen,
			  struct buf *out)
{
	for (const char *line = text.data; *line;) {
		size_t length = strcspn(line, "\n");
		uint64_t key = dat_sum(line, strcspn(line, key_end));

		if (out && length && !map_find(seen, key))
			buf_printf(out, "%.*s\n", (int)length, line);
		if (!map_put(seen, key))
			return false;
		line += length + (line[length] == '\n');
	}
	return true;
}

struct tcmd_error *edit_unite_text(struct dat_meta *into, const struct dat_meta *from,
				   enum dat_text_id id)
{
	/* An address may have several symbols, but a pid or a string's address has one text. */
	const char *key_end = id == DAT_TEXT_KALLSYMS ? "\n" : " \n";
	cleanup_map struct map seen = {};
	cleanup_buf struct buf united = {};
	struct dat_span own, other;

	if (dat_meta_same_text(into, from, id))
		return NULL;
	TRY(dat_meta_text(into, id, &own));
	TRY(dat_meta_text(from, id, &other));
	buf_add(&united, own.data, own.size);
	if (own.size && own.data[own.size - 1] != '\n')
		buf_add_char(&united, '\n');
	if (!add_new_lines(own, key_end, &seen, NULL) ||
	    !add_new_lines(other, key_end, &seen, &united))
		return error_nomem();
	return buf_error(&united) ?: dat_meta_set_text(into, id, united.data, united.len);
}

static struct tcmd_error *unite_formats(struct dat_meta *into, const struct dat_meta *from)
{
	cleanup_map struct map seen = {};

	for (size_t i = 0; i < into->format_count; i++)
		if (!map_put(&seen,
			     dat_sum(into->formats[i].text.data, into->formats[i].text.size)))
			return error_nomem();
	for (size_t i = 0; i < from->format_count; i++) {
		struct dat_span text = from->formats[i].text;

		if (!map_find(&seen, dat_sum(text.data, text.size)))
			TRY(dat_meta_add_format(into, from->formats[i].system, text.data,
						text.size));
	}
	return NULL;
}

/* @later knows more, such as the final statistics, and so wins where they disagree. */
static struct tcmd_error *unite(struct dat_meta *later, const struct dat_meta *earlier)
{
	later->cpu_count = MAX(later->cpu_count, earlier->cpu_count);
	for (size_t i = 0; i < earlier->buffer_count; i++) {
		const struct dat_buffer *buffer = &earlier->buffers[i];
		int known = dat_meta_find_buffer(later, buffer->name);

		if (known < 0 || later->buffers[known].page_bytes < buffer->page_bytes)
			TRY(dat_meta_set_buffer(later, buffer->name, buffer->clock,
						buffer->page_bytes, NULL));
	}
	for (size_t i = 0; i < earlier->blob_count; i++) {
		const struct dat_blob *blob = &earlier->blobs[i];

		if (!dat_meta_blob(later, blob->tag))
			TRY(dat_meta_set_blob(later, blob->tag, blob->data.data, blob->data.size));
	}
	TRY(edit_unite_history(later, earlier));
	TRY(unite_formats(later, earlier));
	TRY(edit_unite_text(later, earlier, DAT_TEXT_KALLSYMS));
	TRY(edit_unite_text(later, earlier, DAT_TEXT_PRINTK));
	return edit_unite_text(later, earlier, DAT_TEXT_CMDLINES);
}

/* Return: whether @file reaches further than the earlier pieces. */
static bool measure(struct recording *recording, const struct dat_file *file)
{
	uint64_t before = recording->last_ts;

	vec_for_each(stream, &file->streams) {
		for (size_t i = 0; i < stream->chunk_count; i++) {
			const struct dat_summary *summary = dat_stream_summary(stream, i);
			uint64_t first =
				dat_clock_correct(&file->clock, stream->cpu, summary->min_ts);
			uint64_t last =
				dat_clock_correct(&file->clock, stream->cpu, summary->max_ts);

			for (uint32_t j = 0; j < summary->id_count; j++)
				recording->occurs[dat_summary_id(summary, j) / CHAR_BIT] |=
					1 << dat_summary_id(summary, j) % CHAR_BIT;
			if (!summary->records)
				continue;
			recording->first_ts =
				recording->records ? MIN(recording->first_ts, first) : first;
			recording->last_ts = MAX(recording->last_ts, last);
			recording->records += summary->records;
		}
	}
	return recording->last_ts > before;
}

static struct tcmd_error *fold(struct recording *recording, const struct dat_file *file)
{
	cleanup_new_meta struct new_meta piece = {};
	bool first = !recording->new_meta.meta;

	TRY(edit_check_machines(recording->pieces.items[0], file));
	TRY(new_meta_init(&piece, dat_file_meta(file)));
	if (!first && piece.origins.count != recording->new_meta.origins.count)
		return error_new(CORRUPT, "%s and %s disagree on what was merged into them",
				 recording_path(recording), dat_file_info(file)->path);
	if (measure(recording, file) || first) {
		struct new_meta earlier = recording->new_meta;

		recording->new_meta = piece;
		piece = earlier;
	}

	size_t scopes = new_meta_scope_count(&recording->new_meta);

	if (first && !(recording->carried = calloc(scopes, sizeof(*recording->carried))))
		return error_nomem();
	for (size_t i = 0; i < scopes; i++) {
		TRY(carried_names_take(&recording->carried[i],
				       new_meta_scope(&recording->new_meta, i)));
		if (first)
			continue;
		TRY(carried_names_take(&recording->carried[i], new_meta_scope(&piece, i)));
		TRY(unite(new_meta_scope(&recording->new_meta, i), new_meta_scope(&piece, i)));
	}
	return NULL;
}

/* Of a piece's own metadata, copying needs only the buffers and the lists of losses. */
static struct tcmd_error *unload(struct dat_file *file)
{
	const struct dat_span *lists = dat_meta_blob(file->meta, LOSSES_TAG);
	cleanup_buf struct buf kept = {};

	if (lists)
		buf_add(&kept, lists->data, lists->size);
	dat_file_unload_meta(file);
	TRY(buf_error(&kept));
	return kept.len ? dat_meta_set_blob(file->meta, LOSSES_TAG, kept.data, kept.len) : NULL;
}

struct tcmd_error *recording_add(struct recording *recording, struct dat_file *file,
				 const uint8_t id[DAT_ID_BYTES])
{
	if (!vec_push(&recording->pieces, file)) {
		dat_file_close(file);
		return error_nomem();
	}
	TRY(edit_refuse_latency(file, "merge"));
	TRY(fold(recording, file));
	memcpy(recording->new_meta.meta->recording_id, id, DAT_ID_BYTES);
	return unload(file);
}

/* The order of buffers decides that of records with equal times. */
static struct tcmd_error *restore_buffer_order(struct dat_meta *meta)
{
	const struct dat_span *order = dat_meta_blob(meta, EDIT_BUFFER_ORDER_TAG);
	cleanup_dat_meta struct dat_meta *before = NULL;
	bool all = true;

	if (!order)
		return NULL;
	TRY(dat_meta_copy(meta, &before));
	for (const char *name = order->data; name < order->data + order->size;
	     name += strlen(name) + 1) {
		int index = dat_meta_find_buffer(before, name);

		all &= index >= 0;
		if (index <= 0)
			continue;
		dat_meta_remove_buffer(meta, (uint32_t)dat_meta_find_buffer(meta, name));
		TRY(dat_meta_set_buffer(meta, name, before->buffers[index].clock,
					before->buffers[index].page_bytes, NULL));
	}
	if (all)
		dat_meta_remove_blob(meta, EDIT_BUFFER_ORDER_TAG);
	return NULL;
}

struct tcmd_error *recording_settle(struct recording *recording)
{
	struct dat_meta *meta = recording->new_meta.meta;

	TRY(restore_buffer_order(meta));
	recording->new_buffers = calloc(meta->buffer_count, sizeof(*recording->new_buffers));
	recording->new_scopes =
		calloc(new_meta_scope_count(&recording->new_meta), sizeof(*recording->new_scopes));
	if (!recording->new_buffers || !recording->new_scopes)
		return error_nomem();
	return dat_clock_init(&recording->clock, meta);
}

bool recording_has_pages(const struct recording *recording, const char *buffer)
{
	vec_for_each(piece, &recording->pieces)
		vec_for_each(stream, &(*piece)->streams)
			if (str_equal((*piece)->meta->buffers[stream->buffer].name, buffer))
				return true;
	return false;
}

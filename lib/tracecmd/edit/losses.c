// SPDX-License-Identifier: MIT
#include "edit/losses.h"

#include "edit/ordinals.h"

static bool find_list(const struct dat_file *file, const struct dat_stream *stream,
		      struct bytes *ret)
{
	const struct dat_meta *meta = dat_file_meta(file);
	const struct dat_span *blob = dat_meta_blob(meta, LOSSES_TAG);
	struct bytes in =
		bytes_over(blob ? blob->data : "", blob ? blob->size : 0, false, "losses");
	const char *buffer;
	const void *id = bytes_take(&in, DAT_ID_BYTES);
	uint64_t cpu, size;

	/* Another recording may have borrowed the metadata, but its ordinals are its own. */
	if (!id || memcmp(id, meta->recording_id, DAT_ID_BYTES) != 0)
		return false;
	while (bytes_cstr(&in, &buffer) && bytes_varint(&in, &cpu) && bytes_varint(&in, &size) &&
	       bytes_sub(&in, size, ret))
		if (cpu == stream->cpu && str_equal(buffer, meta->buffers[stream->buffer].name))
			return true;
	return false;
}

bool losses_are_listed(const struct dat_file *file, const struct dat_stream *stream)
{
	struct bytes list;

	return find_list(file, stream, &list);
}

static struct tcmd_error *decode(const struct dat_file *file, struct bytes *in, loss_list *list)
{
	while (bytes_left(in)) {
		uint64_t place, ts, lost;

		if (!bytes_varint(in, &place) || !bytes_varint(in, &ts) ||
		    !bytes_varint(in, &lost) || lost > INT64_MAX)
			return error_new(CORRUPT, "%s: its list of losses is damaged",
					 dat_file_info(file)->path);
		if (!vec_push(list, (struct loss){ place, ts, (int64_t)lost ?: DAT_LOST_UNKNOWN }))
			return error_nomem();
	}
	return NULL;
}

/* Marks at one place become one loss, unless it is among the @others that @list began with. */
static bool add_mark(loss_list *list, size_t others, struct loss mark)
{
	struct loss *last = list->count > others ? &list->items[list->count - 1] : NULL;

	if (!last || last->place != mark.place)
		return vec_push(list, mark);
	if (last->lost < 0 || mark.lost < 0 ||
	    __builtin_add_overflow(last->lost, mark.lost, &last->lost))
		last->lost = DAT_LOST_UNKNOWN;
	return true;
}

static struct tcmd_error *read_marks(const struct dat_stream *stream, const struct dat_chunk *chunk,
				     const char *pages, size_t others, loss_list *list)
{
	struct ordinal_reader ordinals = ordinal_reader_of(chunk->summary);
	uint64_t reached = ordinals.next, done = 0;

	for (size_t at = 0; at < chunk->plain_bytes; at += stream->format.page_bytes) {
		uint64_t place =
			done < chunk->summary->records ? 2 * ordinals.next + 1 : 2 * reached;
		struct dat_record record;
		struct dat_page page;

		dat_page_open(&page, &stream->format, pages + at);
		if (page.lost &&
		    !add_mark(list, others, (struct loss){ place, page.ts, page.lost }))
			return error_nomem();
		for (; dat_page_next(&page, &record); done++) {
			reached = ordinals.next + 1;
			ordinal_reader_advance(&ordinals, 1);
		}
	}
	return NULL;
}

struct tcmd_error *losses_read(const struct dat_file *file, const struct dat_stream *stream,
			       struct dat_codec *codec, loss_list *list)
{
	cleanup_buf struct buf pages = {};
	size_t others = list->count;
	struct bytes listed;

	if (find_list(file, stream, &listed))
		return decode(file, &listed, list);
	for (size_t i = 0; i < stream->chunk_count; i++) {
		const struct dat_chunk *chunk = &stream->chunks[i];

		if (!dat_stream_summary(stream, i)->loss_marks)
			continue;

		char *data = buf_reserve(&pages, chunk->plain_bytes);

		TRY(data ? dat_file_read(file, stream, i, codec, data) : error_nomem());
		TRY(read_marks(stream, chunk, data, others, list));
	}
	return NULL;
}

static int compare_places(const void *a, const void *b)
{
	const struct loss *left = a, *right = b;

	return (left->place > right->place) - (left->place < right->place);
}

void losses_unite(loss_list *list)
{
	size_t kept = 0;

	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), compare_places);
	vec_for_each(loss, list)
		if (!kept || loss->place != list->items[kept - 1].place)
			list->items[kept++] = *loss;
	list->count = kept;
}

void losses_encode(struct buf *lists, const char *buffer, uint32_t cpu, const struct loss *losses,
		   size_t count)
{
	cleanup_buf struct buf list = {};

	if (!count)
		return;
	for (size_t i = 0; i < count; i++) {
		buf_add_varint(&list, losses[i].place);
		buf_add_varint(&list, losses[i].ts);
		buf_add_varint(&list, (uint64_t)MAX(losses[i].lost, 0));
	}
	buf_add(lists, buffer, strlen(buffer) + 1);
	buf_add_varint(lists, cpu);
	lists->failed |= list.failed;
	buf_move_sized(lists, &list);
}

struct tcmd_error *losses_store(struct dat_meta *meta, const struct buf *lists)
{
	cleanup_buf struct buf blob = {};

	TRY(buf_error(lists));
	dat_meta_remove_blob(meta, LOSSES_TAG);
	if (!lists->len)
		return NULL;
	buf_add(&blob, meta->recording_id, DAT_ID_BYTES);
	buf_add(&blob, lists->data, lists->len);
	return buf_error(&blob) ?: dat_meta_set_blob(meta, LOSSES_TAG, blob.data, blob.len);
}

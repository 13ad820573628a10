// SPDX-License-Identifier: MIT
/* Writes version 6. It has one page size, so smaller pages are padded to the largest. */
#include "base/cleanup.h"
#include "base/io.h"
#include "trace-dat/page/codec.h"
#include "trace-dat/write/linked.h"
#include "trace-dat/write/chunk_copier.h"

#define TABLE_ROW_BYTES 16

struct store {
	const struct dat_file *file;
	const struct dat_meta *meta;
	uint32_t page_bytes;
	struct dat_chunk_copier copier;
	uint64_t *table_offsets; /* by buffer */
	struct buf index;
	struct buf options; /* those that hold offsets, and so are written last */
};

static void store_deinit(struct store *store)
{
	dat_chunk_copier_deinit(&store->copier);
	free(store->table_offsets);
	buf_deinit(&store->index);
	buf_deinit(&store->options);
}

static uint64_t padded_bytes(const struct store *store, const struct dat_stream *stream,
			     uint64_t plain_bytes)
{
	return plain_bytes / stream->format.page_bytes * store->page_bytes;
}

static void emit_table(struct store *store, uint32_t buffer)
{
	const struct dat_meta *meta = store->meta;
	const char *clock = *meta->buffers[buffer].clock ? meta->buffers[buffer].clock : "local";
	struct buf *out = &store->copier.pending;
	size_t clock_bytes = strlen(clock) + strlen("[]");
	uint64_t offset = dat_chunk_copier_tell(&store->copier);

	store->table_offsets[buffer] = offset;
	offset += DAT_TAG_BYTES + (uint64_t)meta->cpu_count * TABLE_ROW_BYTES + sizeof(uint64_t) +
		  clock_bytes;
	offset = roundup(offset, store->page_bytes);
	buf_add(out, DAT_TAG_FLYRECORD, DAT_TAG_BYTES);
	for (uint32_t cpu = 0; cpu < meta->cpu_count; cpu++) {
		const struct dat_stream *stream = dat_file_find_stream(store->file, buffer, cpu);
		uint64_t bytes = stream ? padded_bytes(store, stream, stream->plain_bytes) : 0;

		buf_add_uint(out, offset, 8, meta->big_endian);
		buf_add_uint(out, bytes, 8, meta->big_endian);
		offset += bytes;
	}
	buf_add_uint(out, clock_bytes, 8, meta->big_endian);
	buf_printf(out, "[%s]", clock);
	dat_chunk_copier_align(&store->copier, store->page_bytes);
}

/* A @dry run only makes index entries of the right size. */
static struct tcmd_error *store_stream(struct store *store, const struct dat_stream *stream,
				       bool dry)
{
	for (size_t i = 0; i < stream->chunk_count; i++) {
		uint64_t bytes = padded_bytes(store, stream, stream->chunks[i].plain_bytes);
		struct dat_packed entry = {
			stream->buffer,	 stream->cpu, (uint32_t)bytes,
			(uint32_t)bytes, 0,	      *stream->chunks[i].summary
		};

		if (bytes > DAT_MAX_CHUNK_BYTES)
			return error_new(UNSUPPORTED,
					 "version 6 cannot hold pages of both %u and %u bytes",
					 stream->format.page_bytes, store->page_bytes);
		buf_add_uint(&store->index, dat_chunk_copier_tell(&store->copier), 8, false);
		if (!dry)
			TRY(dat_chunk_copier_add_pages(&store->copier, stream, i, store->page_bytes,
						       &entry.sum));
		dat_entry_emit(&entry, &store->index);
	}
	return NULL;
}

static struct tcmd_error *emit_late_options(struct store *store)
{
	const struct dat_meta *meta = store->meta;
	cleanup_buf struct buf payload = {};

	store->options.len = 0;
	for (size_t i = 1; i < meta->buffer_count; i++, payload.len = 0) {
		buf_add_uint(&payload, store->table_offsets[i], 8, meta->big_endian);
		buf_add(&payload, meta->buffers[i].name, strlen(meta->buffers[i].name) + 1);
		dat_emit_option(DAT_OPT_BUFFER, payload.data, payload.len, meta->big_endian,
				&store->options);
	}
	buf_add(&payload, meta->recording_id, DAT_ID_BYTES);
	buf_add_uint(&payload, dat_chunk_copier_tell(&store->copier), 8, false);
	buf_add(&payload, store->index.data, store->index.len);
	TRY(buf_error(&store->index) ?: buf_error(&payload));
	buf_add_uint(&payload, dat_sum(payload.data, payload.len), 8, false);
	dat_emit_option(DAT_OPT_V6_INDEX, payload.data, payload.len, meta->big_endian,
			&store->options);
	buf_add_uint(&store->options, DAT_OPT_DONE, 2, meta->big_endian);
	return buf_error(&payload) ?: buf_error(&store->options);
}

static struct tcmd_error *store_pages(struct store *store)
{
	struct dat_chunk_copier *copier = &store->copier;

	TRY(dat_emit_v6_start(store->meta, store->page_bytes, &copier->pending));

	uint64_t options_offset = dat_chunk_copier_tell(copier);

	vec_for_each(stream, &store->file->streams)
		TRY(store_stream(store, stream, true));
	TRY(emit_late_options(store));
	buf_fill(&copier->pending, 0, store->options.len);
	store->index.len = 0;
	for (uint32_t buffer = 0; buffer < store->meta->buffer_count; buffer++) {
		emit_table(store, buffer);
		vec_for_each(stream, &store->file->streams)
			if (stream->buffer == buffer)
				TRY(store_stream(store, stream, false));
		TRY(dat_chunk_copier_flush(copier));
	}
	TRY(emit_late_options(store));
	return io_pwrite(copier->fd, store->options.data, store->options.len, options_offset,
			 copier->name);
}

static struct tcmd_error *store_latency(struct store *store)
{
	cleanup_dat_meta struct dat_meta *meta = NULL;
	struct buf *out = &store->copier.pending;
	struct dat_span text;

	if (store->meta->buffer_count > 1 || store->file->streams.count)
		return error_new(UNSUPPORTED,
				 "version 6 cannot hold latency text beside other buffers");
	TRY(dat_meta_copy(store->meta, &meta));
	/* With this option, upstream takes the start of the text for the name of a clock. */
	dat_meta_remove_options(meta, DAT_OPT_TRACECLOCK);
	TRY(dat_meta_latency(meta, 0, &text));
	TRY(dat_emit_v6_start(meta, store->page_bytes, out));
	buf_add_uint(out, DAT_OPT_DONE, 2, meta->big_endian);
	buf_add(out, DAT_TAG_LATENCY, DAT_TAG_BYTES);
	buf_add(out, text.data, text.size);
	return dat_chunk_copier_flush(&store->copier);
}

struct tcmd_error *dat_store_v6(const struct dat_file *file, const struct dat_meta *meta, int fd,
				const char *name)
{
	__attribute__((cleanup(store_deinit))) struct store store = {
		.file = file,
		.meta = meta,
		.page_bytes = meta->buffers[0].page_bytes,
		.copier = { file, fd, name },
		.table_offsets = calloc(meta->buffer_count, sizeof(uint64_t)),
	};
	bool has_latency = false;

	if (!store.table_offsets)
		return error_nomem();
	for (size_t i = 0; i < meta->buffer_count; i++) {
		store.page_bytes = MAX(store.page_bytes, meta->buffers[i].page_bytes);
		has_latency |= meta->buffers[i].latency != NULL;
	}
	return has_latency ? store_latency(&store) : store_pages(&store);
}

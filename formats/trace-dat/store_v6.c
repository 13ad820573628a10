// SPDX-License-Identifier: MIT
/* Writes version 6. It has one page size, so smaller pages are padded to the largest. */
#include "base/cleanup.h"
#include "base/io.h"
#include "trace-dat/linked.h"
#include "trace-dat/outlet.h"

#define TABLE_ROW_BYTES 16

static struct tcmd_error *check_latency(const struct dat_file *file, const struct dat_meta *meta)
{
	for (size_t i = 0; i < meta->buffer_count; i++)
		if (meta->buffers[i].latency &&
		    (i || meta->buffer_count > 1 || file->streams.count))
			return error_new(UNSUPPORTED,
					 "version 6 cannot hold latency text beside other buffers");
	return NULL;
}

static uint64_t padded_bytes(const struct dat_stream *stream, uint32_t page_bytes)
{
	return stream ? stream->plain_bytes / stream->format.page_bytes * page_bytes : 0;
}

static void emit_table(struct dat_outlet *outlet, const struct dat_meta *meta, uint32_t buffer,
		       uint32_t page_bytes)
{
	const char *clock = *meta->buffers[buffer].clock ? meta->buffers[buffer].clock : "local";
	struct buf *out = &outlet->pending;
	size_t clock_bytes = strlen(clock) + 2;
	uint64_t offset = dat_outlet_tell(outlet) + DAT_TAG_BYTES +
			  (uint64_t)meta->cpu_count * TABLE_ROW_BYTES + sizeof(uint64_t) +
			  clock_bytes;

	offset = roundup(offset, page_bytes);
	buf_add(out, DAT_TAG_FLYRECORD, DAT_TAG_BYTES);
	for (uint32_t cpu = 0; cpu < meta->cpu_count; cpu++) {
		uint64_t bytes =
			padded_bytes(dat_file_find_stream(outlet->source, buffer, cpu), page_bytes);

		buf_add_uint(out, offset, 8, meta->big_endian);
		buf_add_uint(out, bytes, 8, meta->big_endian);
		offset += bytes;
	}
	buf_add_uint(out, clock_bytes, 8, meta->big_endian);
	buf_printf(out, "[%s]", clock);
	dat_outlet_align(outlet, page_bytes);
}

static struct tcmd_error *store_buffer(struct dat_outlet *outlet, const struct dat_meta *meta,
				       uint32_t buffer, uint32_t page_bytes)
{
	emit_table(outlet, meta, buffer, page_bytes);
	vec_for_each(stream, &outlet->source->streams)
		for (size_t i = 0; stream->buffer == buffer && i < stream->chunk_count; i++)
			TRY(dat_outlet_add_pages(outlet, stream, i, page_bytes, NULL));
	return dat_outlet_flush(outlet);
}

static struct tcmd_error *store_latency(struct dat_outlet *outlet, const struct dat_meta *meta)
{
	struct dat_span text;

	TRY(dat_meta_latency(meta, 0, &text));
	buf_add(&outlet->pending, DAT_TAG_LATENCY, DAT_TAG_BYTES);
	buf_add(&outlet->pending, text.data, text.size);
	return dat_outlet_flush(outlet);
}

struct tcmd_error *dat_store_v6(const struct dat_file *file, const struct dat_meta *meta, int fd,
				const char *name)
{
	cleanup_dat_outlet struct dat_outlet outlet = { file, fd, name };
	cleanup_free uint64_t *pointers = calloc(meta->buffer_count, sizeof(*pointers));
	struct buf *out = &outlet.pending;
	uint32_t page_bytes = 0;

	if (!pointers)
		return error_nomem();
	TRY(check_latency(file, meta));
	for (size_t i = 0; i < meta->buffer_count; i++)
		page_bytes = MAX(page_bytes, meta->buffers[i].page_bytes);
	TRY(dat_emit_v6_start(meta, page_bytes, out));
	for (size_t i = 1; i < meta->buffer_count; i++) {
		size_t name_bytes = strlen(meta->buffers[i].name) + 1;

		buf_add_uint(out, DAT_OPT_BUFFER, 2, meta->big_endian);
		buf_add_uint(out, sizeof(uint64_t) + name_bytes, 4, meta->big_endian);
		pointers[i] = out->len;
		buf_fill(out, 0, sizeof(uint64_t));
		buf_add(out, meta->buffers[i].name, name_bytes);
	}
	buf_add_uint(out, DAT_OPT_DONE, 2, meta->big_endian);
	if (meta->buffers[0].latency)
		return store_latency(&outlet, meta);
	for (uint32_t i = 0; i < meta->buffer_count; i++) {
		uint8_t pointer[sizeof(uint64_t)];

		store_u64(pointer, dat_outlet_tell(&outlet), meta->big_endian);
		if (i)
			TRY(io_pwrite(fd, pointer, sizeof(pointer), pointers[i], name));
		TRY(store_buffer(&outlet, meta, i, page_bytes));
	}
	return NULL;
}

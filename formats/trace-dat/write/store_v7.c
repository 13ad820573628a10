// SPDX-License-Identifier: MIT
/*
 * Writes the classic layout. All metadata and the index come before the pages,
 * so that a cut costs only the pages behind it.
 */
#include "base/cleanup.h"
#include "base/io.h"
#include "trace-dat/page/codec.h"
#include "trace-dat/write/linked.h"
#include "trace-dat/write/chunk_copier.h"

#define MAPPABLE_BYTES 4096
#define INDEX_FRAME_BYTES (1 * MIB)
/* Past this an entry goes without its task names, so that the section fits. */
#define INDEX_NAMES_BYTES (DAT_MAX_INDEX_BYTES / 2)

struct store {
	const struct dat_file *file;
	const struct dat_meta *meta;
	bool compress;
	struct buf front; /* all that precedes the index */
	struct buf tables; /* what follows it, up to the data */
	size_t seal_offset;
	dat_extents sections;
	/* The index counts from here, so its size does not depend on the tables'. */
	uint64_t data_offset;
	dat_regions regions;
	struct buf index; /* with compression, only the entries that are not in a frame yet */
	size_t framed_bytes; /* those that are */
	struct dat_extent frames; /* the section of a compressed index */
	uint64_t frames_end; /* where the tables begin */
	struct buf frame;
	struct buf label;
	struct dat_chunk_copier copier;
	bool dry; /* only lay the data out */
};

static void store_deinit(struct store *store)
{
	buf_deinit(&store->front);
	buf_deinit(&store->tables);
	buf_deinit(&store->frame);
	buf_deinit(&store->index);
	buf_deinit(&store->label);
	vec_deinit(&store->sections);
	vec_deinit(&store->regions);
	dat_chunk_copier_deinit(&store->copier);
}

static uint32_t alignment(const struct store *store)
{
	uint32_t unit = MAPPABLE_BYTES;

	for (size_t i = 0; i < store->meta->buffer_count; i++)
		unit = MAX(unit, store->meta->buffers[i].page_bytes);
	return store->compress ? 1 : unit;
}

static uint64_t stored_bytes(const struct store *store, const struct dat_stream *stream)
{
	uint64_t bytes = sizeof(uint32_t);

	if (!stream || !store->compress)
		return stream ? stream->plain_bytes : 0;
	for (size_t i = 0; i < stream->chunk_count; i++)
		bytes += DAT_CHUNK_HEADER_BYTES + stream->chunks[i].packed_bytes;
	return bytes;
}

/* A reader numbers the buffers with pages first, and those with text after them. */
static uint32_t stored_number(const struct dat_meta *meta, uint32_t buffer)
{
	uint32_t number = buffer;

	for (uint32_t i = 1; i < buffer; i++)
		number -= meta->buffers[i].latency != NULL;
	return number;
}

static struct tcmd_error *put(const struct store *store, const struct buf *part, uint64_t offset)
{
	return buf_error(part) ?:
				 io_pwrite(store->copier.fd, part->data, part->len, offset,
					   store->copier.name);
}

static struct tcmd_error *end_frame(struct store *store)
{
	struct buf *frame = &store->frame;

	frame->len = 0;
	TRY(buf_error(&store->index) ?:
		    dat_compress(NULL, store->index.data, store->index.len, frame));
	TRY(put(store, frame, store->frames_end));
	store->frames_end += frame->len;
	store->framed_bytes += store->index.len;
	store->index.len = 0;
	return NULL;
}

static struct tcmd_error *index_chunk(struct store *store, const struct dat_stream *stream,
				      size_t index, uint64_t offset, uint64_t sum)
{
	const struct dat_chunk *chunk = &stream->chunks[index];
	struct dat_packed entry = { stored_number(store->meta, stream->buffer), stream->cpu,
				    chunk->plain_bytes,
				    store->compress ? chunk->packed_bytes : chunk->plain_bytes,
				    sum };

	/* Compressed chunks are copied as they are, so the dry run's entries stand. */
	if (store->compress && !store->dry)
		return NULL;
	if (store->compress && store->index.len >= INDEX_FRAME_BYTES)
		TRY(end_frame(store));
	TRY(dat_read_summary(store->file, stream, index, &store->label, &entry.summary));
	entry.summary.has_names &= store->framed_bytes + store->index.len < INDEX_NAMES_BYTES;
	buf_add_uint(&store->index, offset - store->data_offset, 8, false);
	dat_entry_emit(&entry, &store->index);
	return NULL;
}

static struct tcmd_error *store_stream(struct store *store, const struct dat_stream *stream,
				       uint64_t offset)
{
	struct dat_chunk_copier *copier = &store->copier;

	if (!store->dry) {
		buf_fill(&copier->pending, 0, (size_t)(offset - dat_chunk_copier_tell(copier)));
		if (store->compress)
			buf_add_uint(&copier->pending, stream->chunk_count, 4,
				     store->meta->big_endian);
	}
	offset += store->compress ? sizeof(uint32_t) : 0;
	for (size_t i = 0; i < stream->chunk_count; i++) {
		const struct dat_chunk *chunk = &stream->chunks[i];
		uint64_t sum = chunk->sum;

		if (!store->dry)
			TRY(store->compress ?
				    dat_chunk_copier_add_packed(copier, stream, i) :
				    dat_chunk_copier_add_pages(copier, stream, i,
							       stream->format.page_bytes, &sum));
		offset += store->compress ? DAT_CHUNK_HEADER_BYTES : 0;
		TRY(index_chunk(store, stream, i, offset, sum));
		offset += store->compress ? chunk->packed_bytes : chunk->plain_bytes;
	}
	return NULL;
}

/* List the regions of the buffer whose section starts at @offset, and move that past it. */
static struct tcmd_error *lay_out_buffer(struct store *store, uint32_t buffer, uint64_t *offset)
{
	struct dat_region region = { buffer, 0, *offset };
	uint32_t unit = alignment(store);

	*offset += DAT_SECTION_HEADER_BYTES;
	for (; region.cpu < store->meta->cpu_count; region.cpu++) {
		region.bytes =
			stored_bytes(store, dat_file_find_stream(store->file, buffer, region.cpu));
		region.offset = region.bytes ? roundup(*offset, unit) : *offset;
		*offset = region.offset + region.bytes;
		if (!vec_push(&store->regions, region))
			return error_nomem();
	}
	return NULL;
}

static struct tcmd_error *store_buffer(struct store *store, uint32_t buffer, uint64_t *offset)
{
	struct dat_extent header = { DAT_OPT_BUFFER, 0, *offset, DAT_SECTION_HEADER_BYTES };
	size_t first = store->regions.count;
	cleanup_buf struct buf bytes = {};

	TRY(lay_out_buffer(store, buffer, offset));
	dat_emit_section_header(DAT_OPT_BUFFER, store->compress,
				*offset - header.offset - header.bytes, store->meta->big_endian,
				&bytes);
	TRY(buf_error(&bytes));
	header.sum = dat_sum(bytes.data, bytes.len);
	if (!vec_push(&store->sections, header))
		return error_nomem();
	if (!store->dry)
		buf_add(&store->copier.pending, bytes.data, bytes.len);
	for (size_t i = first; i < store->regions.count; i++) {
		const struct dat_region *region = &store->regions.items[i];

		if (region->bytes)
			TRY(store_stream(store,
					 dat_file_find_stream(store->file, buffer, region->cpu),
					 region->offset));
	}
	return NULL;
}

static struct tcmd_error *store_data(struct store *store, uint64_t offset)
{
	uint32_t unit = alignment(store);

	store->data_offset = roundup(offset + DAT_SECTION_HEADER_BYTES, unit);
	store->copier.offset = offset;
	store->regions.count = 0;
	store->index.len = 0;
	for (uint32_t buffer = 0; buffer < store->meta->buffer_count; buffer++)
		if (!store->meta->buffers[buffer].latency)
			TRY(store_buffer(store, buffer, &offset));
	return buf_error(&store->index) ?: dat_chunk_copier_flush(&store->copier);
}

/* A compressed index is never whole in memory: the dry run writes its frames as they fill. */
static struct tcmd_error *lay_out_data(struct store *store)
{
	bool big_endian = store->meta->big_endian;
	struct dat_extent index = { .id = DAT_SECTION_INDEX, .offset = store->front.len };
	cleanup_buf struct buf header = {};

	store->frames_end = index.offset;
	if (!store->compress)
		return store_data(store, 0);
	TRY(dat_emit_frames_header(index.id, 0, 0, big_endian, &header));
	store->frames_end += header.len;
	TRY(store_data(store, 0) ?: end_frame(store));
	index.bytes = store->frames_end - index.offset;

	size_t frames_bytes = (size_t)index.bytes - header.len;

	header.len = 0;
	TRY(dat_emit_frames_header(index.id, frames_bytes, store->framed_bytes, big_endian,
				   &header));
	TRY(put(store, &header, index.offset));
	TRY(dat_sum_file(store->copier.fd, index.offset, index.bytes, store->copier.name,
			 &index.sum));
	store->frames = index;
	return NULL;
}

/* The section that runs from @start to the end of the tables. */
static struct dat_extent last_table(const struct store *store, uint16_t id, size_t start)
{
	const struct buf *tables = &store->tables;

	return (struct dat_extent){ id, 0, store->frames_end + start, tables->len - start,
				    dat_sum(tables->data + start, tables->len - start) };
}

/* The sections that tell where the data is, and the seal over everything. */
static struct tcmd_error *emit_tables(struct store *store)
{
	const struct dat_meta *meta = store->meta;
	struct buf *tables = &store->tables;
	struct dat_extent index = store->frames;

	tables->len = 0;
	if (!store->compress) {
		TRY(dat_emit_section(DAT_SECTION_INDEX, false, store->index.data, store->index.len,
				     meta->big_endian, tables));
		index = last_table(store, DAT_SECTION_INDEX, 0);
	}
	if (!vec_push(&store->sections, index))
		return error_nomem();

	size_t start = tables->len;

	TRY(dat_emit_description(meta, &store->sections, tables));
	store_u64(tables->data + tables->len - sizeof(uint64_t), store->frames_end + tables->len,
		  meta->big_endian);

	struct dat_extent description = last_table(store, DAT_OPT_DONE, start);

	start = tables->len;
	TRY(dat_emit_structure(meta, &store->regions, tables));
	if (!vec_push(&store->sections, last_table(store, DAT_OPT_DONE, start)) ||
	    !vec_push(&store->sections, description))
		return error_nomem();
	start = tables->len;
	TRY(dat_emit_directory(&store->sections, meta->big_endian, tables));

	struct dat_seal seal =
		dat_seal_header(meta, description.offset, store->seal_offset, &store->front);

	seal.flags = DAT_SEAL_FINISHED;
	seal.data_offset = store->data_offset;
	seal.end = store->copier.offset;
	seal.directory = seal.first_directory = last_table(store, DAT_SECTION_DIRECTORY, start);
	dat_seal_store(&seal, (uint8_t *)store->front.data + store->seal_offset);
	return NULL;
}

struct tcmd_error *dat_store_v7(const struct dat_file *file, const struct dat_meta *meta,
				enum dat_compression compression, int fd, const char *name)
{
	__attribute__((cleanup(store_deinit))) struct store store = {
		.file = file,
		.meta = meta,
		.compress = compression == DAT_COMPRESSION_ZSTD,
		.copier = { file, fd, name },
		.dry = true,
	};

	store.seal_offset = dat_emit_sealed_header(meta, compression, &store.front);
	TRY(dat_emit_meta_sections(meta, store.compress, &store.front, &store.sections));

	size_t strings = store.front.len;

	TRY(dat_emit_strings_section(meta->big_endian, &store.front));
	TRY(dat_extents_add(&store.sections, DAT_OPT_STRINGS, &store.front, strings));

	/* The tables hold offsets past their own end, so a dry run measures them. */
	size_t section_count = store.sections.count;

	TRY(lay_out_data(&store) ?: emit_tables(&store));

	size_t tables_bytes = store.tables.len;

	store.dry = false;
	store.sections.count = section_count;
	TRY(store_data(&store, store.frames_end + tables_bytes) ?: emit_tables(&store));
	if (store.tables.len != tables_bytes)
		return error_new(OTHER, "cannot write %s: its tables changed size", name);
	return put(&store, &store.tables, store.frames_end) ?: put(&store, &store.front, 0);
}

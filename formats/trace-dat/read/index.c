// SPDX-License-Identifier: MIT
/* The index: an offset and an entry for each chunk. It can be appended to any version 7 file. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "trace-dat/page/codec.h"
#include "trace-dat/page/entry.h"
#include "trace-dat/read/loader.h"

/* An added index is found from the end of the file: its offset, size and sum, then this. */
#define POINTER_MAGIC "TRINDEX"
#define POINTER_BYTES 32

static bool next_entry(struct bytes *in, uint64_t *offset, struct dat_packed *entry)
{
	return bytes_u64(in, offset) && dat_entry_parse(in, entry);
}

/* The options that named the buffers may be lost, while their chunks are not. */
static struct tcmd_error *ensure_buffer(struct dat_loader *loader, uint32_t buffer)
{
	struct dat_meta *meta = loader->meta;

	for (size_t i = meta->buffer_count; i <= buffer; i++) {
		char name[32];

		snprintf(name, sizeof(name), "recovered-%zu", i);
		TRY(dat_damage(loader, "a buffer has lost its name, and is now %s", name));
		TRY(dat_meta_set_buffer(meta, name, "", meta->page_bytes, NULL));
	}
	if (buffer >= meta->buffer_count)
		return error_new(CORRUPT, "the index names a buffer that is not there");
	if (!loader->buffer_offsets[buffer])
		loader->buffer_compressed[buffer] =
			loader->file->info.storage.compression != DAT_COMPRESSION_NONE;
	return NULL;
}

struct tcmd_error *dat_load_entry(struct dat_loader *loader, const struct dat_packed *entry,
				  uint64_t offset, const struct dat_summary *summary)
{
	const struct dat_file *file = loader->file;
	struct dat_chunk chunk = { .offset = offset,
				   .packed_bytes = entry->packed_bytes,
				   .plain_bytes = entry->plain_bytes,
				   .sum = entry->sum,
				   .summary = summary };

	TRY(ensure_buffer(loader, entry->buffer));
	if (dat_file_lost_ends(file, entry->buffer, entry->cpu) & DAT_STREAM_FINISH)
		return NULL;
	if (dat_expect(loader, chunk.offset, chunk.packed_bytes))
		return dat_add_chunk(loader, entry->buffer, entry->cpu, chunk);
	TRY(dat_lose_end(loader, entry->buffer, entry->cpu, DAT_STREAM_FINISH));
	return dat_damage(loader, "%s lacks its events from %s on",
			  dat_cpu_name(file->meta, entry->buffer, entry->cpu).text,
			  dat_file_time(file, entry->cpu, entry->summary.min_ts).text);
}

struct tcmd_error *dat_load_entries(struct dat_loader *loader, uint64_t base)
{
	struct dat_file *file = loader->file;
	struct dat_index_spool *spool = &file->index_spool;
	struct bytes in =
		bytes_over(spool->data ?: file->index.data,
			   spool->data ? spool->bytes : file->index.len, false, "the index");
	struct dat_packed entry;
	uint64_t offset;
	size_t count = 0;

	for (struct bytes ahead = in; bytes_left(&ahead); count++) {
		dat_index_spool_use(spool);
		if (!next_entry(&ahead, &offset, &entry))
			return bytes_corrupt(&ahead, "an entry is malformed");
	}
	if (spool->data)
		dat_index_spool_add_summaries(spool, (count + 1) * sizeof(*file->summaries));
	file->summaries = spool->summaries ?: calloc(count + 1, sizeof(*file->summaries));
	if (!file->summaries)
		return error_nomem();
	file->info.indexed = true;
	for (struct dat_summary *summary = file->summaries; next_entry(&in, &offset, &entry);
	     summary++) {
		dat_index_spool_use(spool);
		*summary = entry.summary;
		TRY(dat_load_entry(loader, &entry, base + offset, summary));
	}
	return NULL;
}

static struct tcmd_error *find_entries(const struct dat_file *file, uint64_t offset,
				       struct dat_stored_index *ret)
{
	struct dat_section section;
	uint8_t sizes[2 * sizeof(uint32_t)];

	TRY(dat_read_section_header(file, offset, &section));
	*ret = (struct dat_stored_index){ file->fd, offset + DAT_SECTION_HEADER_BYTES,
					  section.bytes, section.bytes,
					  section.flags & DAT_SECTION_COMPRESSED };
	if (ret->is_compressed) {
		TRY(dat_pread(file, ret->offset, sizes, sizeof(sizes), "the index"));
		ret->offset += sizeof(sizes);
		ret->stored_bytes = load_u32(sizes, file->meta->big_endian);
		ret->plain_bytes = load_u32(sizes + sizeof(uint32_t), file->meta->big_endian);
	}
	if (!dat_file_has(file, ret->offset, ret->stored_bytes))
		return error_new(CORRUPT, "the index runs past the end of the file");
	return dat_check_expansion_to(ret->stored_bytes, ret->plain_bytes, DAT_MAX_INDEX_BYTES);
}

struct tcmd_error *dat_load_index(struct dat_loader *loader, const struct dat_extent *extent,
				  uint64_t base)
{
	struct dat_file *file = loader->file;
	struct dat_stored_index stored;

	file->index.len = 0;
	dat_index_spool_deinit(&file->index_spool);
	TRY(dat_check_extent(file, extent) ?: find_entries(file, extent->offset, &stored));
	/* What cannot be spooled, for want of room or because it is damaged, is read as usual. */
	if (stored.plain_bytes > DAT_HELD_INDEX_BYTES)
		dat_index_spool_create(&stored, &file->index_spool);
	if (!file->index_spool.data)
		TRY(dat_read_section(file, extent->offset, DAT_SECTION_INDEX, &file->index));

	struct tcmd_error *err = dat_load_entries(loader, base);

	if (!file->summaries)
		dat_index_spool_deinit(&file->index_spool);
	return err;
}

struct tcmd_error *dat_load_added_index(struct dat_loader *loader)
{
	struct dat_file *file = loader->file;
	uint8_t pointer[POINTER_BYTES];

	if (file->info.file_bytes < file->header_bytes + sizeof(pointer))
		return NULL;
	TRY(dat_pread(file, file->info.file_bytes - sizeof(pointer), pointer, sizeof(pointer),
		      "the index"));
	if (memcmp(pointer + 24, POINTER_MAGIC, sizeof(POINTER_MAGIC)) != 0)
		return NULL;

	struct dat_extent extent = { .id = DAT_SECTION_INDEX,
				     .offset = load_u64(pointer, false),
				     .bytes = load_u64(pointer + 8, false),
				     .sum = load_u64(pointer + 16, false) };

	TRY(dat_load_index(loader, &extent, 0));
	file->added_index_offset = extent.offset;
	return NULL;
}

struct indexer {
	const struct dat_file *file;
	dat_names_fn *learn;
	void *context;
	struct dat_codec *codec;
	struct buf pages;
	struct buf names;
	struct buf entries;
};

static void indexer_deinit(struct indexer *indexer)
{
	dat_codec_destroy(indexer->codec);
	buf_deinit(&indexer->pages);
	buf_deinit(&indexer->names);
	buf_deinit(&indexer->entries);
}

static struct tcmd_error *index_chunk(struct indexer *indexer, const struct dat_stream *stream,
				      size_t index, uint64_t *ordinal)
{
	const struct dat_chunk *chunk = &stream->chunks[index];
	void *data = buf_reserve(&indexer->pages, chunk->plain_bytes);
	struct dat_pages pages = { stream->buffer, stream->cpu, stream->format, data,
				   chunk->plain_bytes };
	struct dat_packed entry = { stream->buffer, stream->cpu, chunk->plain_bytes,
				    chunk->packed_bytes };

	if (!data)
		return error_nomem();
	TRY(dat_file_read(indexer->file, stream, index, indexer->codec, data));
	entry.sum = dat_sum(
		stream->compression == DAT_COMPRESSION_NONE ? data : indexer->codec->packed.data,
		chunk->packed_bytes);
	indexer->names.len = 0;
	TRY(indexer->learn(indexer->context, &pages, &indexer->names));
	pages.has_names = true;
	pages.names = (struct dat_span){ indexer->names.data, indexer->names.len };
	if (chunk->summary) {
		pages.gaps = chunk->summary->gaps;
		*ordinal = chunk->summary->ordinal;
	}
	if (!dat_summarise(indexer->codec, &pages, &entry.summary))
		return dat_file_page_error(indexer->file, stream, index);
	entry.summary.ordinal = *ordinal;
	*ordinal += entry.summary.records;
	buf_add_uint(&indexer->entries, chunk->offset, 8, false);
	dat_entry_emit(&entry, &indexer->entries);
	return buf_error(&indexer->names) ?: buf_error(&indexer->codec->ids);
}

static struct tcmd_error *emit_added_index(const struct dat_file *file, const struct buf *entries,
					   uint64_t offset, struct buf *out)
{
	bool big_endian = file->meta->big_endian;
	uint8_t pointer[POINTER_BYTES];

	if (file->info.storage.compression == DAT_COMPRESSION_ZSTD) {
		cleanup_buf struct buf frame = {};

		TRY(dat_compress(NULL, entries->data, entries->len, &frame));
		TRY(dat_emit_frames_header(DAT_SECTION_INDEX, frame.len, entries->len, big_endian,
					   out));
		buf_add(out, frame.data, frame.len);
	} else {
		TRY(dat_emit_section(DAT_SECTION_INDEX, false, entries->data, entries->len,
				     big_endian, out));
	}
	TRY(buf_error(out));
	store_u64(pointer, offset, false);
	store_u64(pointer + 8, out->len, false);
	store_u64(pointer + 16, dat_sum(out->data, out->len), false);
	memcpy(pointer + 24, POINTER_MAGIC, sizeof(POINTER_MAGIC));
	return dat_emit_section(DAT_SECTION_INDEX_POINTER, false, pointer, sizeof(pointer),
				big_endian, out);
}

static struct tcmd_error *replace_tail(const struct dat_file *file, uint64_t offset,
				       const struct buf *tail)
{
	const char *path = file->info.path;
	cleanup_close int fd = open(path, O_WRONLY | O_CLOEXEC);
	struct stat now, opened;

	if (fd < 0 || fstat(fd, &now) < 0 || fstat(file->fd, &opened) < 0)
		return error_from_errno(errno, "cannot write %s", path);
	if (!dat_claim(fd) || now.st_dev != opened.st_dev || now.st_ino != opened.st_ino ||
	    (uint64_t)now.st_size != file->info.file_bytes)
		return error_new(BUSY, "%s is still being written", path);
	if (ftruncate(fd, (off_t)offset) < 0)
		return error_from_errno(errno, "cannot write %s", path);

	struct tcmd_error *err = io_pwrite(fd, tail->data, tail->len, offset, path);

	if (err && ftruncate(fd, (off_t)offset) < 0)
		return error_wrap(err, "part of an index is left behind");
	return err;
}

static struct tcmd_error *index_all(struct indexer *indexer, const struct tcmd_observer *observer)
{
	uint64_t done = 0, total = 0;

	TRY(dat_codec_create(0, &indexer->codec));
	vec_for_each(stream, &indexer->file->streams)
		total += stream->chunk_count;
	vec_for_each(stream, &indexer->file->streams) {
		uint64_t ordinal = 0;

		for (size_t i = 0; i < stream->chunk_count; i++) {
			TRY(index_chunk(indexer, stream, i, &ordinal));
			observer_progress(observer, "reading", ++done, total);
		}
	}
	return buf_error(&indexer->entries);
}

void dat_file_free_index(struct dat_file *file)
{
	if (!file->index_spool.summaries)
		free(file->summaries);
	file->summaries = NULL;
	buf_deinit(&file->index);
	dat_index_spool_deinit(&file->index_spool);
}

/* Takes over @entries, which are in the order of the streams. */
static struct tcmd_error *adopt_entries(struct dat_file *file, struct buf *entries)
{
	size_t count = 0;

	vec_for_each(stream, &file->streams)
		count += stream->chunk_count;

	struct dat_summary *summary = calloc(count + 1, sizeof(*summary));

	if (!summary)
		return error_nomem();
	dat_file_free_index(file);
	file->summaries = summary;
	file->index = *entries;
	file->info.indexed = true;
	*entries = (struct buf){};

	struct bytes in = bytes_over(file->index.data, file->index.len, false, "the index");

	vec_for_each(stream, &file->streams) {
		for (size_t i = 0; i < stream->chunk_count; i++, summary++) {
			struct dat_packed entry = {};
			uint64_t offset;

			next_entry(&in, &offset, &entry);
			*summary = entry.summary;
			stream->chunks[i].summary = summary;
			stream->chunks[i].sum = entry.sum;
		}
	}
	return NULL;
}

struct tcmd_error *dat_file_build_index(struct dat_file *file, dat_names_fn *names, void *context,
					const struct tcmd_observer *observer)
{
	__attribute__((cleanup(indexer_deinit))) struct indexer indexer = { file, names, context };

	return index_all(&indexer, observer) ?: adopt_entries(file, &indexer.entries);
}

static struct tcmd_error *pack_entries(struct dat_file *file)
{
	cleanup_buf struct buf entries = {}, packed = {};

	vec_for_each(stream, &file->streams) {
		for (size_t i = 0; i < stream->chunk_count; i++) {
			const struct dat_chunk *chunk = &stream->chunks[i];
			struct dat_packed entry = { stream->buffer,	stream->cpu,
						    chunk->plain_bytes, chunk->packed_bytes,
						    chunk->sum,		*chunk->summary };

			buf_add_uint(&entries, chunk->offset, 8, false);
			dat_entry_emit(&entry, &entries);
		}
	}
	TRY(buf_error(&entries) ?: dat_compress(NULL, entries.data, entries.len, &packed));
	/* A copy, since compressing reserves the room for the worst case. */
	buf_add(&file->shelved_index, packed.data, packed.len);
	file->shelved_bytes = entries.len;
	return buf_error(&file->shelved_index);
}

struct tcmd_error *dat_file_shelve_index(struct dat_file *file)
{
	if (file->index_spool.data)
		return NULL;
	if (!file->shelved_index.len)
		TRY(pack_entries(file));
	vec_for_each(stream, &file->streams)
		for (size_t i = 0; i < stream->chunk_count; i++)
			stream->chunks[i].summary = NULL;
	dat_file_free_index(file);
	return NULL;
}

struct tcmd_error *dat_file_fetch_index(struct dat_file *file)
{
	cleanup_buf struct buf entries = {};

	if (file->summaries || !file->shelved_index.len)
		return NULL;
	if (!buf_reserve(&entries, file->shelved_bytes + 1))
		return error_nomem();
	TRY(dat_decompress(NULL, DAT_COMPRESSION_ZSTD, file->shelved_index.data,
			   file->shelved_index.len, entries.data, file->shelved_bytes));
	entries.len = file->shelved_bytes;
	return adopt_entries(file, &entries);
}

struct tcmd_error *dat_file_add_index(const struct dat_file *file, dat_names_fn *names,
				      void *context)
{
	__attribute__((cleanup(indexer_deinit))) struct indexer indexer = { file, names, context };
	uint64_t offset = file->added_index_offset ?: file->info.file_bytes;
	cleanup_buf struct buf tail = {};

	if (file->info.storage.version != 7)
		return error_new(UNSUPPORTED,
				 "%s is of version 6, which has no place for an index: convert it",
				 file->info.path);
	if (file->damage.count)
		return error_new(CORRUPT, "%s", file->damage.items[0]);
	TRY(index_all(&indexer, NULL));
	TRY(emit_added_index(file, &indexer.entries, offset, &tail));
	return replace_tail(file, offset, &tail);
}

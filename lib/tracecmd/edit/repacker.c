// SPDX-License-Identifier: MIT
#include "edit/repacker.h"

#include "base/opts.h"
#include "base/staged.h"
#include "cursor/names.h"
#include "event/catalog.h"
#include "trace-dat/page/builder.h"
#include "trace-dat/meta/origins.h"
#include "trace-dat/write/writer.h"

struct repacker {
	struct tcmd_file *file;
	struct edit_output output;
	struct dat_meta *meta;
	struct tcmd_catalog *catalog;
	struct dat_writer *writer; /* of a scratch file that has no name */
	struct dat_codec *codec;
	struct buf names;
	struct buf pages;

	uint32_t buffer;
	uint32_t cpu;
	struct dat_builder builder;
	struct ordinal_writer ordinals;
	uint64_t last_ts; /* of a record or a mark */

	struct tcmd_error *(*watch)(void *context, const struct dat_packed *chunk);
	void *watch_context;
	uint64_t records;
	uint64_t expected_records;
};

static struct tcmd_error *parse_compression(const char *name, enum dat_compression *ret)
{
	if (str_equal(name, "zlib"))
		return error_new(INVALID, "zlib is read, but not written: use zstd or none");
	if (!str_equal(name, "zstd") && !str_equal(name, "none") && !str_equal(name, "any"))
		return error_new(INVALID, "the compression '%s' is not one of zstd, none and any",
				 name);
	*ret = str_equal(name, "none") ? DAT_COMPRESSION_NONE : DAT_COMPRESSION_ZSTD;
	return NULL;
}

struct tcmd_error *edit_output_load(const struct tcmd_output_opts *given,
				    const struct dat_storage *like, struct edit_output *ret)
{
	struct tcmd_output_opts opts;
	struct dat_storage storage = { .version = 7 };
	unsigned int fallback = 0;

	TRY(OPTS_LOAD(&opts, given));
	if (opts.version && opts.version != 6 && opts.version != 7)
		return error_new(INVALID, "the file version %u is neither 6 nor 7", opts.version);

	bool wants_zstd = opts.level || opts.linked ||
			  (opts.compression && str_equal(opts.compression, "zstd"));

	if (!opts.version && !wants_zstd)
		TRY(dat_default_version(&fallback));
	if (like && !opts.version && !opts.compression && !wants_zstd) {
		storage.version = like->version;
		if (like->compression == DAT_COMPRESSION_NONE)
			storage.compression = DAT_COMPRESSION_NONE;
	}
	if (opts.compression)
		TRY(parse_compression(opts.compression, &storage.compression));
	storage.version = opts.version ?: fallback ?: storage.version;
	if (storage.version == 6)
		storage.compression = DAT_COMPRESSION_NONE;
	if (wants_zstd && storage.compression != DAT_COMPRESSION_ZSTD)
		return error_new(INVALID, "%s needs version 7 with zstd",
				 opts.linked ? "the linked layout" : "compression");
	storage.layout = opts.linked ? DAT_LAYOUT_LINKED : DAT_LAYOUT_CLASSIC;
	*ret = (struct edit_output){ opts.observer, storage, opts.level };
	return NULL;
}

struct tcmd_error *edit_output_set_inputs(struct edit_output *output, const char *path,
					  const char *const *inputs, size_t count)
{
	output->inputs = (struct output_inputs){ inputs, count };
	return output_check(path, output->inputs);
}

void repacker_destroy(struct repacker *repacker)
{
	if (!repacker)
		return;
	dat_builder_deinit(&repacker->builder);
	buf_deinit(&repacker->ordinals.gaps);
	buf_deinit(&repacker->names);
	buf_deinit(&repacker->pages);
	dat_codec_destroy(repacker->codec);
	dat_writer_destroy(repacker->writer);
	if (repacker->catalog)
		catalog_destroy(repacker->catalog);
	dat_meta_destroy(repacker->meta);
	tcmd_file_close(repacker->file);
	free(repacker);
}

/* Origins are bulky, so the scratch file goes without them unless it is to be the output. */
static struct tcmd_error *scratch_meta(const struct repacker *repacker, const struct dat_meta *meta,
				       struct dat_meta **ret)
{
	TRY(dat_meta_copy(meta, ret));
	if (repacker->output.storage.layout != DAT_LAYOUT_LINKED)
		dat_meta_remove_origins(*ret);
	return NULL;
}

/* Beside the output, where there is room for a trace; unlinked, so that no exit leaves it. */
static struct tcmd_error *create_scratch(struct repacker *repacker)
{
	cleanup_dat_meta struct dat_meta *meta = NULL;
	const struct output_target *target = &repacker->file->target;
	cleanup_free char *name = NULL;

	TRY(scratch_meta(repacker, repacker->meta, &meta));
	TRY(output_scratch_name(target->path, target->is_stream ? output_spool_folder() : NULL,
				&name));

	cleanup_error struct tcmd_error *err =
		dat_writer_create(name, meta, DAT_WRITER_NO_SYNC, &repacker->writer);

	if (err && tcmd_error_errno(err))
		return error_from_errno(tcmd_error_errno(err), "cannot write %s", target->path);
	if (!err)
		unlink(name);
	return take_ptr(err);
}

struct tcmd_error *repacker_create(const char *path, const struct edit_output *output,
				   const struct dat_meta *meta, struct repacker **ret)
{
	cleanup_with(repacker_destroy) struct repacker *repacker = calloc(1, sizeof(*repacker));

	if (!repacker)
		return error_nomem();
	TRY(staged_create_trace(path, output->inputs, output->observer, &repacker->file));
	if (output->original)
		output_inherit(repacker->file->fd, dat_file_fd(output->original));
	repacker->output = *output;
	TRY(dat_codec_create(output->level, &repacker->codec));
	TRY(dat_meta_copy(meta, &repacker->meta));
	TRY(catalog_create(repacker->meta, &repacker->catalog));
	TRY(create_scratch(repacker));
	*ret = take_ptr(repacker);
	return NULL;
}

void repacker_watch(struct repacker *repacker,
		    struct tcmd_error *(*watch)(void *context, const struct dat_packed *chunk),
		    void *context)
{
	repacker->watch = watch;
	repacker->watch_context = context;
}

void repacker_expect(struct repacker *repacker, uint64_t done, uint64_t records)
{
	repacker->records = done;
	repacker->expected_records = records;
}

struct dat_codec *repacker_codec(struct repacker *repacker)
{
	return repacker->codec;
}

static struct tcmd_error *append(struct repacker *repacker, struct dat_packed *chunk)
{
	chunk->buffer = repacker->buffer;
	chunk->cpu = repacker->cpu;
	TRY(dat_writer_append(repacker->writer, chunk));
	repacker->records += chunk->summary.records;
	if (repacker->records < repacker->expected_records)
		observer_progress(repacker->output.observer, "writing", repacker->records,
				  repacker->expected_records);
	return repacker->watch ? repacker->watch(repacker->watch_context, chunk) : NULL;
}

static struct tcmd_error *write_finished_pages(struct repacker *repacker)
{
	struct dat_builder *builder = &repacker->builder;
	struct ordinal_writer *ordinals = &repacker->ordinals;
	cleanup_dat_packed struct dat_packed *chunk = NULL;
	struct dat_pages pages = { repacker->buffer, repacker->cpu, builder->format, builder->pages,
				   builder->done_bytes };

	if (!pages.size)
		return NULL;
	repacker->names.len = 0;
	TRY(buf_error(&ordinals->gaps) ?:
		    names_summarise(repacker->catalog, &pages, &repacker->names));
	pages.has_names = true;
	pages.names = (struct dat_span){ repacker->names.data, repacker->names.len };
	pages.gaps = (struct dat_span){ ordinals->gaps.data, ordinals->gaps.len };
	TRY(dat_pack(repacker->codec, &pages, &chunk));
	chunk->summary.ordinal = ordinals->first;
	ordinal_writer_restart(ordinals);
	dat_builder_consume(builder);
	return append(repacker, chunk);
}

struct tcmd_error *repacker_end_chunk(struct repacker *repacker)
{
	dat_builder_flush(&repacker->builder);
	return write_finished_pages(repacker);
}

struct tcmd_error *repacker_flush(struct repacker *repacker)
{
	TRY(dat_builder_flush_loss(&repacker->builder, repacker->last_ts));
	return write_finished_pages(repacker);
}

struct tcmd_error *repacker_select(struct repacker *repacker, uint32_t buffer, uint32_t cpu)
{
	struct dat_page_format format = dat_meta_page_format(repacker->meta, buffer);

	TRY(repacker_flush(repacker));
	dat_builder_deinit(&repacker->builder);
	dat_builder_init(&repacker->builder, &format);
	repacker->buffer = buffer;
	repacker->cpu = cpu;
	repacker->last_ts = repacker->ordinals.next = 0;
	ordinal_writer_restart(&repacker->ordinals);
	return NULL;
}

struct tcmd_error *repacker_add(struct repacker *repacker, uint64_t ts, const void *data,
				uint32_t size, uint64_t ordinal)
{
	TRY(dat_builder_add(&repacker->builder, ts, data, size));
	/* If this fills a chunk, the record has just opened a page, and so belongs to the next. */
	if (repacker->builder.done_bytes >= DAT_CHUNK_BYTES)
		TRY(write_finished_pages(repacker));
	ordinal_writer_add(&repacker->ordinals,
			   ordinal == DAT_ORDINAL_NEXT ? repacker->ordinals.next : ordinal);
	repacker->last_ts = ts;
	return NULL;
}

void repacker_lose(struct repacker *repacker, uint64_t ts, int64_t lost)
{
	dat_builder_lose(&repacker->builder, lost);
	repacker->last_ts = MAX(repacker->last_ts, ts);
}

struct tcmd_error *repacker_add_mark(struct repacker *repacker, uint64_t ts, int64_t lost)
{
	if (repacker->builder.done_bytes >= DAT_CHUNK_BYTES)
		TRY(repacker_end_chunk(repacker));
	repacker_lose(repacker, ts, lost);
	return dat_builder_flush_loss(&repacker->builder, ts);
}

static struct tcmd_error *add_page(struct repacker *repacker, struct dat_page *page,
				   struct ordinal_reader *ordinals)
{
	struct dat_record record;

	if (page->lost)
		repacker_lose(repacker, page->ts, page->lost);
	while (dat_page_next(page, &record)) {
		TRY(repacker_add(repacker, record.ts, record.data, record.size,
				 ordinals ? ordinals->next : DAT_ORDINAL_NEXT));
		if (ordinals)
			ordinal_reader_advance(ordinals, 1);
	}
	if (page->damaged)
		repacker_lose(repacker, 0, DAT_LOST_UNKNOWN);
	return NULL;
}

struct tcmd_error *repacker_add_pages(struct repacker *repacker, const struct dat_pages *pages,
				      struct ordinal_reader *ordinals)
{
	for (size_t at = 0; at < pages->size; at += pages->format.page_bytes) {
		struct dat_page page;

		dat_page_open(&page, &pages->format, (const char *)pages->data + at);
		TRY(add_page(repacker, &page, ordinals));
	}
	return NULL;
}

bool repacker_can_copy(const struct repacker *repacker, const struct dat_stream *stream)
{
	return !dat_builder_has_loss(&repacker->builder) &&
	       stream->format.page_bytes == repacker->builder.format.page_bytes;
}

static struct tcmd_error *recompress(struct repacker *repacker, const struct dat_file *file,
				     const struct dat_stream *stream, size_t index,
				     struct dat_packed **ret)
{
	const struct dat_chunk *chunk = &stream->chunks[index];
	void *data = buf_reserve(&repacker->pages, chunk->plain_bytes);
	struct dat_pages pages = { .format = stream->format,
				   .data = data,
				   .size = chunk->plain_bytes,
				   .has_names = true,
				   .names = chunk->summary->names,
				   .gaps = chunk->summary->gaps };

	TRY(dat_file_read(file, stream, index, repacker->codec, data));
	TRY(dat_pack(repacker->codec, &pages, ret));
	(*ret)->summary.ordinal = chunk->summary->ordinal;
	return NULL;
}

struct tcmd_error *repacker_copy(struct repacker *repacker, const struct dat_file *file,
				 const struct dat_stream *stream, size_t index)
{
	cleanup_dat_packed struct dat_packed *chunk = NULL;

	TRY(repacker_end_chunk(repacker));
	TRY(repacker->output.level ?
		    recompress(repacker, file, stream, index, &chunk) :
		    dat_file_read_packed(file, stream, index, repacker->codec, &chunk));
	repacker->last_ts = chunk->summary.max_ts;
	repacker->ordinals.next = chunk->summary.ordinal + chunk->summary.records;
	ordinal_writer_restart(&repacker->ordinals);
	return append(repacker, chunk);
}

struct tcmd_error *repacker_finish(struct repacker *repacker, const struct dat_meta *meta)
{
	cleanup_dat_meta struct dat_meta *last = NULL;

	meta = meta ?: repacker->meta;
	TRY(repacker_flush(repacker));
	TRY(scratch_meta(repacker, meta, &last));
	TRY(dat_writer_finish(repacker->writer, last));
	repacker->output.storage.has_copied_chunks = true;
	TRY(dat_writer_export(repacker->writer, &repacker->output.storage, meta, repacker->file->fd,
			      repacker->file->target.path));
	return tcmd_file_commit(repacker->file);
}

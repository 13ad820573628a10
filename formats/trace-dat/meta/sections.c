// SPDX-License-Identifier: MIT
#include "trace-dat/meta/sections.h"

#include <zstd.h>

#include "trace-dat/page/codec.h"
#include "trace-dat/meta/origins.h"

/* The strings section lists these names in this order. */
static const struct {
	uint16_t id;
	const char *name;
} section_names[] = {
	{ DAT_OPT_DONE, "options" },
	{ DAT_OPT_BUFFER, "buffer flyrecord" },
	{ DAT_OPT_STRINGS, "strings" },
	{ DAT_OPT_HEADERS, "headers" },
	{ DAT_OPT_FTRACE_EVENTS, "ftrace events" },
	{ DAT_OPT_EVENT_FORMATS, "events format" },
	{ DAT_OPT_KALLSYMS, "kallsyms" },
	{ DAT_OPT_PRINTK, "printk" },
	{ DAT_OPT_CMDLINES, "command lines" },
	{ DAT_OPT_BUFFER_TEXT, "buffer latency" },
	{ DAT_OPT_BTF, "btf" },
	{ DAT_OPT_MODULES, "modules" },
	{ DAT_SECTION_SEAL, "seal" },
	{ DAT_SECTION_DIRECTORY, "directory" },
	{ DAT_SECTION_INDEX, "index" },
	{ DAT_SECTION_LOG, "log" },
	{ DAT_SECTION_BLOBS, "blobs" },
	{ DAT_SECTION_INDEX_POINTER, "index pointer" },
};

const char *dat_section_name(uint16_t id)
{
	for (size_t i = 0; i < ARRAY_SIZE(section_names); i++)
		if (section_names[i].id == id)
			return section_names[i].name;
	return NULL;
}

static size_t description_offset(uint16_t id)
{
	size_t offset = 0;

	for (size_t i = 0; i < ARRAY_SIZE(section_names) && section_names[i].id != id; i++)
		offset += strlen(section_names[i].name) + 1;
	return offset;
}

static void emit_cstr(const char *text, struct buf *out)
{
	buf_add(out, text, strlen(text) + 1);
}

struct tcmd_error *dat_check_shape(const struct dat_meta *meta)
{
	if ((meta->long_bytes != 4 && meta->long_bytes != 8) ||
	    (meta->user_long_bytes != 4 && meta->user_long_bytes != 8))
		return error_new(CORRUPT, "the size of a long is neither 4 nor 8");
	if (meta->cpu_count > DAT_MAX_CPUS)
		return error_new(LIMIT, "%u CPUs are past the limit of %u", meta->cpu_count,
				 DAT_MAX_CPUS);
	if (meta->cpu_count * meta->buffer_count > DAT_MAX_STREAMS)
		return error_new(LIMIT, "%zu buffers of %u CPUs are past the limit of %u in all",
				 meta->buffer_count, meta->cpu_count, DAT_MAX_STREAMS);
	return NULL;
}

void dat_emit_header(const struct dat_meta *meta, unsigned int version,
		     enum dat_compression compression, uint32_t page_bytes, struct buf *out)
{
	buf_add(out, DAT_MAGIC, DAT_MAGIC_BYTES);
	emit_cstr(version == 6 ? "6" : "7", out);
	buf_add_uint(out, meta->big_endian, 1, false);
	buf_add_uint(out, meta->user_long_bytes, 1, false);
	buf_add_uint(out, page_bytes, 4, meta->big_endian);
	if (version == 6)
		return;
	emit_cstr(dat_compression_name(compression), out);
	emit_cstr(compression == DAT_COMPRESSION_ZSTD ? ZSTD_versionString() : "", out);
	buf_fill(out, 0, sizeof(uint64_t));
}

void dat_emit_section_header(uint16_t id, bool compressed, uint64_t body_bytes, bool big_endian,
			     struct buf *out)
{
	buf_add_uint(out, id, 2, big_endian);
	buf_add_uint(out, compressed ? DAT_SECTION_COMPRESSED : 0, 2, big_endian);
	buf_add_uint(out, description_offset(id), 4, big_endian);
	buf_add_uint(out, body_bytes, 8, big_endian);
}

static size_t begin_section(uint16_t id, bool compressed, bool big_endian, struct buf *out)
{
	dat_emit_section_header(id, compressed, 0, big_endian, out);
	return out->len;
}

static struct tcmd_error *end_section(size_t body, bool big_endian, struct buf *out)
{
	TRY(buf_error(out));
	store_u64(out->data + body - sizeof(uint64_t), out->len - body, big_endian);
	return NULL;
}

struct tcmd_error *dat_emit_section(uint16_t id, bool compress, const void *body, size_t bytes,
				    bool big_endian, struct buf *out)
{
	size_t start = begin_section(id, compress, big_endian, out);

	if (compress)
		TRY(dat_emit_packed(body, bytes, big_endian, out));
	else
		buf_add(out, body, bytes);
	return end_section(start, big_endian, out);
}

struct tcmd_error *dat_emit_frames_header(uint16_t id, size_t frames_bytes, size_t plain_bytes,
					  bool big_endian, struct buf *out)
{
	dat_emit_section_header(id, true, 2 * sizeof(uint32_t) + frames_bytes, big_endian, out);
	return dat_emit_packed_sizes(frames_bytes, plain_bytes, DAT_MAX_INDEX_BYTES, big_endian,
				     out);
}

struct tcmd_error *dat_emit_block_section(const struct dat_block *block,
					  const struct dat_meta *meta, bool compress,
					  struct buf *out)
{
	/* Origins are large and already compressed. */
	compress &= block->id != DAT_SECTION_BLOBS || !dat_meta_has_origins(meta);

	size_t body = begin_section(block->id, compress, meta->big_endian, out);

	TRY(compress ? dat_block_emit_packed(block, meta, out) : dat_block_emit(block, meta, out));
	return end_section(body, meta->big_endian, out);
}

struct tcmd_error *dat_emit_latency_section(const struct dat_meta *meta, uint32_t buffer,
					    bool compress, struct buf *out)
{
	size_t body = begin_section(DAT_OPT_BUFFER_TEXT, compress, meta->big_endian, out);
	struct dat_span text;

	TRY(dat_meta_latency(meta, buffer, &text));
	if (compress) {
		buf_add_uint(out, howmany(text.size, DAT_CHUNK_BYTES), 4, meta->big_endian);
		for (size_t at = 0; at < text.size; at += DAT_CHUNK_BYTES)
			TRY(dat_emit_packed(text.data + at, MIN(text.size - at, DAT_CHUNK_BYTES),
					    meta->big_endian, out));
	} else {
		buf_add(out, text.data, text.size);
	}
	return end_section(body, meta->big_endian, out);
}

struct tcmd_error *dat_emit_strings_section(bool big_endian, struct buf *out)
{
	size_t body = begin_section(DAT_OPT_STRINGS, false, big_endian, out);

	for (size_t i = 0; i < ARRAY_SIZE(section_names); i++)
		emit_cstr(section_names[i].name, out);
	return end_section(body, big_endian, out);
}

void dat_emit_option(uint16_t id, const void *payload, size_t bytes, bool big_endian,
		     struct buf *out)
{
	buf_add_uint(out, id, 2, big_endian);
	buf_add_uint(out, bytes, 4, big_endian);
	buf_add(out, payload, bytes);
}

static void emit_number_option(uint16_t id, uint64_t value, unsigned int bytes, bool big_endian,
			       struct buf *out)
{
	uint8_t payload[sizeof(value)];

	store_uint(payload, value, bytes, big_endian);
	dat_emit_option(id, payload, bytes, big_endian, out);
}

void dat_emit_meta_options(const struct dat_meta *meta, struct buf *out)
{
	for (size_t i = 0; i < meta->option_count; i++)
		dat_emit_option(meta->options[i].id, meta->options[i].data.data,
				meta->options[i].data.size, meta->big_endian, out);
}

/* Without @regions, the option is that of latency text. */
static struct tcmd_error *emit_buffer_option(const struct dat_meta *meta, uint32_t buffer,
					     uint64_t section_offset,
					     const struct dat_region *regions, size_t count,
					     struct buf *out)
{
	cleanup_buf struct buf payload = {};
	bool big_endian = meta->big_endian;

	buf_add_uint(&payload, section_offset, 8, big_endian);
	emit_cstr(meta->buffers[buffer].name, &payload);
	emit_cstr(meta->buffers[buffer].clock, &payload);
	if (regions) {
		buf_add_uint(&payload, meta->buffers[buffer].page_bytes, 4, big_endian);
		buf_add_uint(&payload, count, 4, big_endian);
		for (size_t i = 0; i < count; i++) {
			buf_add_uint(&payload, regions[i].cpu, 4, big_endian);
			buf_add_uint(&payload, regions[i].offset, 8, big_endian);
			buf_add_uint(&payload, regions[i].bytes, 8, big_endian);
		}
	}
	dat_emit_option(regions ? DAT_OPT_BUFFER : DAT_OPT_BUFFER_TEXT, payload.data, payload.len,
			big_endian, out);
	return buf_error(&payload);
}

static struct tcmd_error *end_options(size_t body, bool big_endian, struct buf *out)
{
	emit_number_option(DAT_OPT_DONE, 0, 8, big_endian, out);
	return end_section(body, big_endian, out);
}

struct tcmd_error *dat_emit_structure(const struct dat_meta *meta, const dat_regions *regions,
				      struct buf *out)
{
	size_t body = begin_section(DAT_OPT_DONE, false, meta->big_endian, out);

	emit_number_option(DAT_OPT_CPUCOUNT, meta->cpu_count, 4, meta->big_endian, out);
	for (size_t start = 0, end = 0; start < regions->count; start = end) {
		const struct dat_region *first = &regions->items[start];

		while (end < regions->count && regions->items[end].buffer == first->buffer)
			end++;
		TRY(emit_buffer_option(meta, first->buffer, first->section_offset, first,
				       end - start, out));
	}
	return end_options(body, meta->big_endian, out);
}

static struct tcmd_error *emit_pointers(const struct dat_meta *meta, const dat_extents *sections,
					struct buf *out)
{
	for (size_t i = 0; i < sections->count; i++) {
		const struct dat_extent *section = &sections->items[i];

		if (section->id == DAT_OPT_BUFFER_TEXT)
			TRY(emit_buffer_option(meta, section->buffer, section->offset, NULL, 0,
					       out));
		else if (!section->unlisted && section->id != DAT_SECTION_BLOBS &&
			 dat_block_find(section->id))
			emit_number_option(section->id, section->offset, 8, meta->big_endian, out);
	}
	return NULL;
}

struct tcmd_error *dat_emit_description(const struct dat_meta *meta, const dat_extents *sections,
					struct buf *out)
{
	size_t body = begin_section(DAT_OPT_DONE, false, meta->big_endian, out);

	dat_emit_meta_options(meta, out);
	TRY(emit_pointers(meta, sections, out));
	emit_number_option(DAT_OPT_CPUCOUNT, meta->cpu_count, 4, meta->big_endian, out);
	return end_options(body, meta->big_endian, out);
}

struct tcmd_error *dat_extents_add(dat_extents *extents, uint16_t id, const struct buf *file,
				   size_t start)
{
	struct dat_extent extent = { .id = id, .offset = start, .bytes = file->len - start };

	extent.sum = dat_sum(file->data + start, file->len - start);
	return vec_push(extents, extent) ? NULL : error_nomem();
}

struct tcmd_error *dat_emit_meta_sections(const struct dat_meta *meta, bool compress,
					  struct buf *file, dat_extents *sections)
{
	for (size_t i = 0; i < DAT_BLOCK_COUNT; i++) {
		size_t start = file->len;

		if (!dat_block_is_wanted(&dat_blocks[i], meta))
			continue;
		TRY(dat_emit_block_section(&dat_blocks[i], meta, compress, file));
		TRY(dat_extents_add(sections, dat_blocks[i].id, file, start));
		/* trace-cmd 3.4 prints nothing of a file that points it to uncompressed BTF. */
		sections->items[sections->count - 1].unlisted =
			dat_blocks[i].id == DAT_OPT_BTF && !compress;
	}
	for (uint32_t i = 0; i < meta->buffer_count; i++) {
		size_t start = file->len;

		if (!meta->buffers[i].latency)
			continue;
		TRY(dat_emit_latency_section(meta, i, compress, file));
		TRY(dat_extents_add(sections, DAT_OPT_BUFFER_TEXT, file, start));
		sections->items[sections->count - 1].buffer = i;
	}
	return NULL;
}

static struct tcmd_error *emit_extra_block(const struct dat_block *block,
					   const struct dat_meta *meta, struct buf *out)
{
	cleanup_buf struct buf payload = {};

	buf_add_uint(&payload, block->id, 2, meta->big_endian);
	TRY(dat_block_emit(block, meta, &payload));
	dat_emit_option(DAT_OPT_EXTRA_BLOCK, payload.data, payload.len, meta->big_endian, out);
	return NULL;
}

struct tcmd_error *dat_emit_v6_start(const struct dat_meta *meta, uint32_t page_bytes,
				     struct buf *out)
{
	dat_emit_header(meta, 6, DAT_COMPRESSION_NONE, page_bytes, out);
	for (size_t i = 0; i < DAT_BLOCK_COUNT; i++)
		if (!dat_blocks[i].optional)
			TRY(dat_block_emit(&dat_blocks[i], meta, out));
	buf_add_uint(out, meta->cpu_count, 4, meta->big_endian);
	buf_add(out, DAT_TAG_OPTIONS, DAT_TAG_BYTES);
	dat_emit_meta_options(meta, out);
	emit_number_option(DAT_OPT_CPUCOUNT, meta->cpu_count, 4, meta->big_endian, out);
	for (size_t i = 0; i < DAT_BLOCK_COUNT; i++)
		if (dat_blocks[i].optional && dat_block_is_wanted(&dat_blocks[i], meta))
			TRY(emit_extra_block(&dat_blocks[i], meta, out));
	return buf_error(out);
}

/* SPDX-License-Identifier: MIT */
/* The pieces that every layout is made of: the file header, sections and options. */
#ifndef TRACE_DAT_META_SECTIONS_H
#define TRACE_DAT_META_SECTIONS_H

#include "base/vec.h"
#include "trace-dat/meta/blocks.h"

#define DAT_MAGIC "\x17\x08\x44tracing"
#define DAT_MAGIC_BYTES 10
#define DAT_SECTION_HEADER_BYTES 16
#define DAT_SECTION_COMPRESSED 1u
#define DAT_CHUNK_HEADER_BYTES 8

/* Version 6 announces its parts with these. */
#define DAT_TAG_BYTES 10
#define DAT_TAG_OPTIONS "options  "
#define DAT_TAG_LATENCY "latency  "
#define DAT_TAG_FLYRECORD "flyrecord"

/* Where a whole section lies, header included. */
struct dat_extent {
	uint16_t id;
	uint32_t buffer; /* for latency text; not stored */
	uint64_t offset;
	uint64_t bytes;
	uint64_t sum;
	bool unlisted; /* no option is to point to it; not stored */
};

typedef VEC(struct dat_extent) dat_extents;

/* Where the file says that one CPU's data lies. */
struct dat_region {
	uint32_t buffer;
	uint32_t cpu;
	uint64_t section_offset;
	uint64_t offset;
	uint64_t bytes;
};

typedef VEC(struct dat_region) dat_regions;

/* Refuse word sizes and counts that no reader would accept. */
struct tcmd_error *dat_check_shape(const struct dat_meta *meta);

/* An option's size and payload, after its id. */
static inline bool dat_take_payload(struct bytes *in, struct bytes *ret)
{
	uint32_t size;

	return bytes_u32(in, &size) && bytes_sub(in, size, ret);
}

/* A version 7 header ends with a link to the first options section, left at zero. */
void dat_emit_header(const struct dat_meta *meta, unsigned int version,
		     enum dat_compression compression, uint32_t page_bytes, struct buf *out);

void dat_emit_section_header(uint16_t id, bool compressed, uint64_t body_bytes, bool big_endian,
			     struct buf *out);
/* What precedes a compressed section's zstd frames, which together expand to @plain_bytes. */
struct tcmd_error *dat_emit_frames_header(uint16_t id, size_t frames_bytes, size_t plain_bytes,
					  bool big_endian, struct buf *out);
struct tcmd_error *dat_emit_section(uint16_t id, bool compress, const void *body, size_t bytes,
				    bool big_endian, struct buf *out);
struct tcmd_error *dat_emit_block_section(const struct dat_block *block,
					  const struct dat_meta *meta, bool compress,
					  struct buf *out);
struct tcmd_error *dat_emit_latency_section(const struct dat_meta *meta, uint32_t buffer,
					    bool compress, struct buf *out);
/* The descriptions that our section headers refer to. */
struct tcmd_error *dat_emit_strings_section(bool big_endian, struct buf *out);

/* Return: a short name for the section @id, or NULL if it is unknown. */
const char *dat_section_name(uint16_t id);

void dat_emit_option(uint16_t id, const void *payload, size_t bytes, bool big_endian,
		     struct buf *out);
void dat_emit_meta_options(const struct dat_meta *meta, struct buf *out);

/*
 * Our files have two options sections, which both end with a link left at zero.
 * The structure holds the CPU count and the buffers that @regions, sorted, name.
 * The description holds the options of @meta, and points to @sections.
 */
struct tcmd_error *dat_emit_structure(const struct dat_meta *meta, const dat_regions *regions,
				      struct buf *out);
struct tcmd_error *dat_emit_description(const struct dat_meta *meta, const dat_extents *sections,
					struct buf *out);

/* Add the section that runs from @start to the end of @file, which begins at offset 0. */
struct tcmd_error *dat_extents_add(dat_extents *extents, uint16_t id, const struct buf *file,
				   size_t start);

/* Append every block and latency text of @meta to @file, and list them in @sections. */
struct tcmd_error *dat_emit_meta_sections(const struct dat_meta *meta, bool compress,
					  struct buf *file, dat_extents *sections);

/* A version 6 file up to the last option of @meta; more may follow, and then a u16 zero. */
struct tcmd_error *dat_emit_v6_start(const struct dat_meta *meta, uint32_t page_bytes,
				     struct buf *out);

#endif

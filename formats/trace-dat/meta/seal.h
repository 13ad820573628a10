/* SPDX-License-Identifier: MIT */
/*
 * The seal is the first section of a file that we wrote, and the root of its
 * checksums: it covers the file header and the directory, and the
 * directory for every other section. Documentation/file-format.md has the bytes.
 */
#ifndef TRACE_DAT_META_SEAL_H
#define TRACE_DAT_META_SEAL_H

#include "trace-dat/meta/sections.h"

#define DAT_SEAL_MAGIC "TRCREEL"
#define DAT_SEAL_MAGIC_BYTES 8
#define DAT_SEAL_BYTES 112
#define DAT_SEAL_REVISION 1

enum dat_seal_flags {
	DAT_SEAL_LINKED = 1 << 0,
	DAT_SEAL_FINISHED = 1 << 1,
};

struct dat_seal {
	uint32_t revision;
	uint32_t flags;
	uint8_t recording_id[DAT_ID_BYTES];
	uint64_t data_offset; /* where the log starts, or what the index counts from */
	uint64_t end; /* of all that is committed */
	struct dat_extent directory;
	/* That of the file's creation. It lies at the front, so it outlasts a truncation. */
	struct dat_extent first_directory;
	uint64_t header_sum; /* of all bytes before the seal's body */
};

/* Append a file header and a blank seal. Return: the offset of the seal's body. */
size_t dat_emit_sealed_header(const struct dat_meta *meta, enum dat_compression compression,
			      struct buf *file);

/* Point the header at the options section at @options_offset, and start a seal that covers it. */
struct dat_seal dat_seal_header(const struct dat_meta *meta, uint64_t options_offset,
				size_t seal_offset, struct buf *file);

void dat_seal_store(const struct dat_seal *seal, uint8_t body[DAT_SEAL_BYTES]);
/* Return: false if it fails its checksum. */
bool dat_seal_parse(const uint8_t body[DAT_SEAL_BYTES], struct dat_seal *ret);

struct tcmd_error *dat_emit_directory(const dat_extents *sections, bool big_endian,
				      struct buf *out);
/* @in is the little-endian body. Return: false after the last entry. */
bool dat_directory_next(struct bytes *in, struct dat_extent *ret);

#endif

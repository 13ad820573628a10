/* SPDX-License-Identifier: MIT */
/*
 * The blocks of metadata: headers, formats, symbols and so on. Their bytes are
 * the same in a version 6 file, a version 7 section and on the wire.
 */
#ifndef TRACE_DAT_META_BLOCKS_H
#define TRACE_DAT_META_BLOCKS_H

#include "trace-dat/meta/options.h"
#include "trace-dat/meta/text.h"

/* Our own sections. No option points to them, so other programs pass them by. */
enum dat_private_id {
	DAT_SECTION_SEAL = 0x7e00,
	DAT_SECTION_DIRECTORY = 0x7e01,
	DAT_SECTION_INDEX = 0x7e02,
	DAT_SECTION_LOG = 0x7e03,
	DAT_SECTION_BLOBS = 0x7e04,
	DAT_SECTION_INDEX_POINTER = 0x7e05,
	/* An option: in version 6 it holds a block that only version 7 has a place for. */
	DAT_OPT_EXTRA_BLOCK = 0x7e06,
	/* An option: in version 6, the recording id, the file's size, the index and their sum. */
	DAT_OPT_V6_INDEX = 0x7e07,
};

struct dat_block {
	uint16_t id;
	const char *name;
	int text; /* its enum dat_text_id if it is a single text, or else -1 */
	unsigned int length_bytes;
	bool optional; /* not in version 6, and written only if it has content */
};

#define DAT_BLOCK_COUNT 9

/* In file order. */
extern const struct dat_block dat_blocks[DAT_BLOCK_COUNT];

/* Return: NULL if @id is not a block's. */
const struct dat_block *dat_block_find(uint16_t id);

bool dat_block_is_wanted(const struct dat_block *block, const struct dat_meta *meta);
bool dat_block_equal(const struct dat_block *block, const struct dat_meta *a,
		     const struct dat_meta *b);

struct tcmd_error *dat_block_emit(const struct dat_block *block, const struct dat_meta *meta,
				  struct buf *out);
/* As a compressed section body. */
struct tcmd_error *dat_block_emit_packed(const struct dat_block *block, const struct dat_meta *meta,
					 struct buf *out);

/* Add the block at the start of @in to @meta. What came before a failure stays. */
struct tcmd_error *dat_block_parse(const struct dat_block *block, struct bytes *in,
				   struct dat_meta *meta);
/* The same from a compressed section body, which is all of @in. */
struct tcmd_error *dat_block_parse_packed(const struct dat_block *block, struct bytes *in,
					  enum dat_compression compression, struct dat_meta *meta);
/* The same, but it may take the memory of @body, which spares copying megabytes of symbols. */
struct tcmd_error *dat_block_adopt_packed(const struct dat_block *block, struct buf *body,
					  const char *what, enum dat_compression compression,
					  struct dat_meta *meta);

/* Append the contents of the compressed section body at the start of @in to @out. */
struct tcmd_error *dat_parse_packed(struct bytes *in, enum dat_compression compression,
				    struct buf *out);

#endif

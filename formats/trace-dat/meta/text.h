/* SPDX-License-Identifier: MIT */
/*
 * An immutable, shared text of the metadata. It may exist as plain bytes, as a
 * compressed section body, or both; each form is made from the other on first
 * use. So kallsyms is neither unpacked by a reader that needs no symbols, nor
 * packed again by a writer that copies it.
 */
#ifndef TRACE_DAT_META_TEXT_H
#define TRACE_DAT_META_TEXT_H

#include "base/buf.h"
#include "trace-dat/page/chunk.h"

/* In a section the text follows its length, of @length_bytes (0, 4 or 8). */
struct dat_text_framing {
	unsigned int length_bytes;
	bool big_endian;
};

struct tcmd_error *dat_text_create(const void *data, size_t size, struct dat_text **ret);

/* Takes the memory of @storage: DAT_TEXT_HEADROOM bytes, and then the text. */
struct tcmd_error *dat_text_adopt(struct buf *storage, struct dat_text **ret);

/* Takes the memory of @packed. @what, which is copied, names the text in a later error. */
struct tcmd_error *dat_text_create_packed(struct buf *packed, uint32_t plain_bytes,
					  enum dat_compression compression,
					  struct dat_text_framing framing, const char *what,
					  struct dat_text **ret);

/* All of these accept NULL as the empty text. */
struct dat_text *dat_text_share(struct dat_text *text);
void dat_text_release(struct dat_text *text);
struct tcmd_error *dat_text_get(struct dat_text *text, struct dat_span *ret);
/* Like dat_text_get(), but any unpacking is done in @scratch, whose contents are replaced. */
struct tcmd_error *dat_text_peek(struct dat_text *text, struct buf *scratch, struct dat_span *ret);
bool dat_text_equal(struct dat_text *a, struct dat_text *b);
struct tcmd_error *dat_text_emit(struct dat_text *text, struct dat_text_framing framing,
				 struct buf *out);
/* Append a compressed section body: both sizes, then zstd. */
struct tcmd_error *dat_text_emit_packed(struct dat_text *text, struct dat_text_framing framing,
					struct buf *out);

/* The same body, for bytes that are not worth keeping. */
struct tcmd_error *dat_emit_packed(const void *data, size_t size, bool big_endian, struct buf *out);
/* Only the two sizes that it begins with. */
struct tcmd_error *dat_emit_packed_sizes(size_t packed_bytes, size_t size, uint32_t most,
					 bool big_endian, struct buf *out);

#endif

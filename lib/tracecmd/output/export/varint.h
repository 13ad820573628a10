/* SPDX-License-Identifier: MIT */
/* Numbers in base 128, low digits first, as protobuf and the HTML page's data have them. */
#ifndef OUTPUT_EXPORT_VARINT_H
#define OUTPUT_EXPORT_VARINT_H

#include "base/buf.h"

static inline void varint_add(struct buf *out, uint64_t value)
{
	char *at = buf_reserve(out, 10);

	if (!at)
		return;
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	buf_commit(out, at);
}

/* Append @text after its length, and leave it empty for its next use. */
static inline void varint_move_sized(struct buf *out, struct buf *text)
{
	varint_add(out, text->len);
	buf_add(out, text->data, text->len);
	out->failed |= text->failed;
	text->len = 0;
}

#endif

/* SPDX-License-Identifier: MIT */
/* Unsigned LEB128 numbers: seven bits a byte, lowest first. */
#ifndef BASE_VARINT_H
#define BASE_VARINT_H

#include "base/buf.h"
#include "base/bytes.h"

#define VARINT_MAX_BYTES 10

/* Return: the end of what was written at @at. */
static inline char *varint_put(char *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	return at;
}

static inline void buf_add_varint(struct buf *out, uint64_t value)
{
	char *at = buf_reserve(out, VARINT_MAX_BYTES);

	if (at)
		buf_commit(out, varint_put(at, value));
}

/* Append @text after its length, and leave it empty for its next use. */
static inline void buf_move_sized(struct buf *out, struct buf *text)
{
	buf_add_varint(out, text->len);
	buf_add(out, text->data, text->len);
	out->failed |= text->failed;
	text->len = 0;
}

static inline bool bytes_varint(struct bytes *in, uint64_t *ret)
{
	uint8_t byte;

	*ret = 0;
	for (unsigned int shift = 0; shift < 64 && bytes_u8(in, &byte); shift += 7) {
		*ret |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return true;
	}
	return false;
}

#endif

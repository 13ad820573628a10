/* SPDX-License-Identifier: MIT */
/* Unsigned LEB128 numbers: seven bits a byte, lowest first. */
#ifndef BASE_VARINT_H
#define BASE_VARINT_H

#include "base/buf.h"
#include "base/bytes.h"

static inline void buf_add_varint(struct buf *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buf_add_char(out, (char)(value | 0x80));
	buf_add_char(out, (char)value);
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

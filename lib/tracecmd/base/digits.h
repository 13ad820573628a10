/* SPDX-License-Identifier: MIT */
/*
 * Numbers as text, without printf. Each function writes at @at and returns the end of the
 * number. It may scribble up to DIGITS_ROOM bytes past @at, or past the width if one is given.
 */
#ifndef BASE_DIGITS_H
#define BASE_DIGITS_H

#include "base/buf.h"
#include "base/bytes.h"

#define DIGITS_ROOM 32

/* The eight decimal digits of @value, one a byte, the most significant in the lowest. */
static inline uint64_t digits_spread_decimal(uint32_t value)
{
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007fULL;
	uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
	uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000fULL;

	return tens | (twos - tens * 10) << 8;
}

/* Exactly @count digits, 1 to 8, of a @value below 100,000,000. */
static inline char *digits_fixed(char *at, uint32_t value, unsigned int count)
{
	uint64_t text = digits_spread_decimal(value) | 0x3030303030303030ULL;

	store_u64(at, text >> 8 * (8 - count), false);
	return at + count;
}

static inline char *digits_below_1e8(char *at, uint32_t value)
{
	if (value < 10) {
		*at = (char)('0' + value);
		return at + 1;
	}

	uint64_t digits = digits_spread_decimal(value);
	unsigned int zero_bits = (unsigned int)__builtin_ctzll(digits) & ~7u;

	store_u64(at, (digits | 0x3030303030303030ULL) >> zero_bits, false);
	return at + 8 - zero_bits / 8;
}

/* %llu */
static inline char *digits_unsigned(char *at, uint64_t value)
{
	const uint64_t group = 100000000;

	if (likely(value < group))
		return digits_below_1e8(at, (uint32_t)value);

	uint64_t high = value / group;

	if (high < group) {
		at = digits_below_1e8(at, (uint32_t)high);
	} else {
		at = digits_below_1e8(at, (uint32_t)(high / group));
		at = digits_fixed(at, (uint32_t)(high % group), 8);
	}
	return digits_fixed(at, (uint32_t)(value % group), 8);
}

/* %lld */
static inline char *digits_signed(char *at, int64_t value)
{
	*at = '-';
	return digits_unsigned(at + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* Right-align the text from @start to @end in @width bytes. */
static inline char *digits_pad(char *start, char *end, size_t width, char fill)
{
	size_t length = (size_t)(end - start);

	if (length >= width)
		return end;
	memmove(start + width - length, start, length);
	memset(start, fill, width - length);
	return start + width;
}

/* %0*llu */
static inline char *digits_zero_padded(char *at, uint64_t value, unsigned int width)
{
	static const uint32_t limits[] = {
		0, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000,
	};

	if (width < ARRAY_SIZE(limits) && value < limits[width])
		return digits_fixed(at, (uint32_t)value, width);
	return digits_pad(at, digits_unsigned(at, value), width, '0');
}

typedef uint8_t digits_bytes8 __attribute__((vector_size(8)));
typedef int8_t digits_bytes16 __attribute__((vector_size(16)));
typedef uint16_t digits_pairs8 __attribute__((vector_size(16)));

/* %0*llx, for a @width of at most 16 */
static inline char *digits_hex(char *at, uint64_t value, unsigned int width)
{
	unsigned int count = MAX((67 - (unsigned int)__builtin_clzll(value | 1)) / 4, width);
	digits_bytes8 bytes;

	store_u64(&bytes, value << (64 - 4 * count), true);

	digits_pairs8 pairs = __builtin_convertvector(bytes, digits_pairs8);
	digits_bytes16 text =
		(digits_bytes16)(HOST_BIG_ENDIAN ? pairs << 4 | pairs : pairs >> 4 | pairs << 8) &
		15;

	text += '0' + ((text > 9) & ('a' - '0' - 10));
	memcpy(at, &text, sizeof(text));
	return at + count;
}

/* These append to a buffer. */
static inline void buf_add_unsigned(struct buf *buf, uint64_t value)
{
	char *at = buf_reserve(buf, DIGITS_ROOM);

	if (likely(at))
		buf_commit(buf, digits_unsigned(at, value));
}

static inline void buf_add_signed(struct buf *buf, int64_t value)
{
	char *at = buf_reserve(buf, DIGITS_ROOM + 1);

	if (likely(at))
		buf_commit(buf, digits_signed(at, value));
}

#endif

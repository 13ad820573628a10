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

/* "0000" to "9999", one after the other. */
extern const char digits_fours[] __attribute__((visibility("hidden")));

/* The eight digits of a @value below 100,000,000, the most significant in the lowest byte. */
static inline uint64_t digits_eight(uint32_t value)
{
	return load_u32(digits_fours + 4 * (size_t)(value / 10000), false) |
	       (uint64_t)load_u32(digits_fours + 4 * (size_t)(value % 10000), false) << 32;
}

/* Exactly @count digits, 1 to 8, of a @value below 100,000,000. */
static inline char *digits_fixed(char *at, uint32_t value, unsigned int count)
{
	store_u64(at, digits_eight(value) >> 8 * (8 - count), false);
	return at + count;
}

static inline char *digits_below_1e8(char *at, uint32_t value)
{
	const uint64_t text = digits_eight(value);
	/* The last digit counts even if it is a zero. */
	const unsigned int zeros =
		(unsigned int)__builtin_ctzll((text ^ EACH_BYTE('0')) | 1ULL << 56) / 8;

	store_u64(at, text >> 8 * zeros, false);
	return at + 8 - zeros;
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
static inline void buf_add_zero_padded(struct buf *buf, uint64_t value, unsigned int width)
{
	char *at = buf_reserve(buf, DIGITS_ROOM + width);

	if (likely(at))
		buf_commit(buf, digits_zero_padded(at, value, width));
}

static inline void buf_add_unsigned(struct buf *buf, uint64_t value)
{
	char *at = buf_reserve(buf, DIGITS_ROOM);

	if (likely(at))
		buf_commit(buf, digits_unsigned(at, value));
}

static inline void buf_add_signed(struct buf *buf, int64_t value)
{
	char *at = buf_reserve(buf, 1 + DIGITS_ROOM);

	if (likely(at))
		buf_commit(buf, digits_signed(at, value));
}

/* @prefix, then at least @width digits. */
static inline void buf_add_hex(struct buf *buf, const char *prefix, uint64_t value,
			       unsigned int width)
{
	char *at = buf_reserve(buf, strlen(prefix) + DIGITS_ROOM);

	if (likely(at))
		buf_commit(buf, digits_hex(stpcpy(at, prefix), value, width));
}

#endif

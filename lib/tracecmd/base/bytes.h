/* SPDX-License-Identifier: MIT */
/*
 * Binary input. File and network bytes pass through struct bytes, which checks
 * bounds and knows the byte order. A read that does not fit returns false and
 * consumes nothing. The load and store calls are for bytes already checked.
 */
#ifndef BASE_BYTES_H
#define BASE_BYTES_H

#include "base/error.h"
#include "base/util.h"

#define HOST_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct bytes {
	const uint8_t *start;
	const uint8_t *at;
	const uint8_t *end;
	bool big_endian;
	const char *what; /* names the input in errors */
};

static inline struct bytes bytes_over(const void *data, size_t len, bool big_endian,
				      const char *what)
{
	const uint8_t *start = data ? data : (const void *)"";

	return (struct bytes){ start, start, start + len, big_endian, what };
}

static inline size_t bytes_left(const struct bytes *in)
{
	return (size_t)(in->end - in->at);
}

static inline size_t bytes_offset(const struct bytes *in)
{
	return (size_t)(in->at - in->start);
}

/* Borrow the next @len bytes, or return NULL. */
static inline const void *bytes_take(struct bytes *in, uint64_t len)
{
	const uint8_t *taken = in->at;

	if (len > bytes_left(in))
		return NULL;
	in->at += len;
	return taken;
}

/* Split the next @len bytes off as an input of their own. */
static inline bool bytes_sub(struct bytes *in, uint64_t len, struct bytes *ret)
{
	const void *data = bytes_take(in, len);

	if (data)
		*ret = bytes_over(data, (size_t)len, in->big_endian, in->what);
	return data;
}

/* Borrow a NUL-terminated string. */
static inline bool bytes_cstr(struct bytes *in, const char **ret)
{
	const uint8_t *nul = memchr(in->at, '\0', bytes_left(in));

	if (nul)
		*ret = bytes_take(in, (size_t)(nul - in->at) + 1);
	return nul;
}

static inline bool bytes_u8(struct bytes *in, uint8_t *ret)
{
	const uint8_t *data = bytes_take(in, 1);

	if (data)
		*ret = *data;
	return data;
}

/* Defines load_u16(), store_u16() and bytes_u16(), and the same for 32 and 64 bits. */
#define DEFINE_WIDTH(bits)                                                                    \
	static inline uint##bits##_t load_u##bits(const void *at, bool big_endian)            \
	{                                                                                     \
		uint##bits##_t value;                                                         \
                                                                                              \
		memcpy(&value, at, sizeof(value));                                            \
		return big_endian == HOST_BIG_ENDIAN ? value : __builtin_bswap##bits(value);  \
	}                                                                                     \
                                                                                              \
	static inline void store_u##bits(void *at, uint##bits##_t value, bool big_endian)     \
	{                                                                                     \
		value = big_endian == HOST_BIG_ENDIAN ? value : __builtin_bswap##bits(value); \
		memcpy(at, &value, sizeof(value));                                            \
	}                                                                                     \
                                                                                              \
	static inline bool bytes_u##bits(struct bytes *in, uint##bits##_t *ret)               \
	{                                                                                     \
		const void *data = bytes_take(in, sizeof(*ret));                              \
                                                                                              \
		if (data)                                                                     \
			*ret = load_u##bits(data, in->big_endian);                            \
		return data;                                                                  \
	}

DEFINE_WIDTH(16)
DEFINE_WIDTH(32)
DEFINE_WIDTH(64)

#undef DEFINE_WIDTH

/* An unsigned number of 1, 2, 4 or 8 bytes. Any other width gives 0. */
static inline uint64_t load_uint(const void *at, unsigned int bytes, bool big_endian)
{
	switch (bytes) {
	case 1:
		return *(const uint8_t *)at;
	case 2:
		return load_u16(at, big_endian);
	case 4:
		return load_u32(at, big_endian);
	case 8:
		return load_u64(at, big_endian);
	default:
		return 0;
	}
}

/* Store the low @bytes (1 to 8) of @value. */
static inline void store_uint(void *at, uint64_t value, unsigned int bytes, bool big_endian)
{
	for (unsigned int i = 0; i < bytes; i++)
		((uint8_t *)at)[big_endian ? bytes - 1 - i : i] = (uint8_t)(value >> (8 * i));
}

/* The TCMD_ERROR_CORRUPT error "WHAT, byte OFFSET: TEXT". */
struct tcmd_error *bytes_corrupt(const struct bytes *in, const char *format, ...) TCMD_PRINTF(2, 3)
	__attribute__((returns_nonnull));

#endif

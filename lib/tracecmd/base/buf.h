/* SPDX-License-Identifier: MIT */
/*
 * A growing byte buffer. All zeros is an empty one.
 *
 * Appending cannot fail on the spot: running out of memory sets a sticky flag,
 * so a writer appends freely and asks buf_error() once at the end.
 */
#ifndef BASE_BUF_H
#define BASE_BUF_H

#include <stdarg.h>

#include "base/error.h"
#include "base/util.h"

struct buf {
	char *data;
	size_t len;
	size_t cap;
	bool failed;
};

void buf_deinit(struct buf *buf);
#define cleanup_buf __attribute__((cleanup(buf_deinit)))

/* The slow half of buf_reserve(). */
char *buf_grow(struct buf *buf, size_t bytes);

/* Room for @bytes more at the end, or NULL. Write there, then call buf_commit(). */
static inline char *buf_reserve(struct buf *buf, size_t bytes)
{
	return likely(buf->cap - buf->len > bytes) ? buf->data + buf->len : buf_grow(buf, bytes);
}

/*
 * The same for what may be megabytes that are all about to be written; see large_alloc(). Not for a
 * buffer that comes and goes with every file: aligned blocks leave holes in the heap.
 */
char *buf_reserve_to_fill(struct buf *buf, size_t bytes);

static inline void buf_commit(struct buf *buf, const char *end)
{
	buf->len = (size_t)(end - buf->data);
}

static inline void buf_add(struct buf *buf, const void *data, size_t bytes)
{
	char *at = buf_reserve(buf, bytes);

	if (likely(at && bytes)) {
		memcpy(at, data, bytes);
		buf->len += bytes;
	}
}

static inline void buf_fill(struct buf *buf, char c, size_t count)
{
	char *at = buf_reserve(buf, count);

	if (likely(at)) {
		memset(at, c, count);
		buf->len += count;
	}
}

static inline void buf_add_char(struct buf *buf, char c)
{
	if (likely(buf->cap - buf->len > 1) || buf_grow(buf, 1))
		buf->data[buf->len++] = c;
}

static inline void buf_add_str(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...) TCMD_PRINTF(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list args) TCMD_PRINTF(2, 0);

/* Append the low @bytes (1 to 8) of @value in binary. */
void buf_add_uint(struct buf *buf, uint64_t value, unsigned int bytes, bool big_endian);

/* The contents with a NUL after them, valid until the next append; "" if memory ran out. */
const char *buf_str(struct buf *buf);

/* Give up the NUL-terminated contents, for the caller to free. NULL if memory ran out. */
char *buf_take(struct buf *buf);

/* Remove the first @bytes. */
void buf_consume(struct buf *buf, size_t bytes);

static inline struct tcmd_error *buf_error(const struct buf *buf)
{
	return buf->failed ? error_nomem() : NULL;
}

#endif

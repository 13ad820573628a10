/* SPDX-License-Identifier: MIT */
/* Writing the wire format of Protocol Buffers. */
#ifndef TIMELINE_PERFETTO_PROTOBUF_H
#define TIMELINE_PERFETTO_PROTOBUF_H

#include "base/quote.h"
#include "base/varint.h"

#define PROTOBUF_SIZED 2

/* A negative number takes ten bytes. */
static inline void protobuf_number(struct buf *out, unsigned int field, uint64_t value)
{
	char *at = buf_reserve(out, (size_t)2 * VARINT_MAX_BYTES);

	if (likely(at))
		buf_commit(out, varint_put(varint_put(at, field << 3), value));
}

/* A nested message of two numbers, which is always short. */
static inline void protobuf_two_numbers(struct buf *out, unsigned int field,
					unsigned int first_field, uint64_t first,
					unsigned int second_field, uint64_t second)
{
	char *at = buf_reserve(out, (size_t)6 * VARINT_MAX_BYTES);

	if (unlikely(!at))
		return;

	char *size = varint_put(at, field << 3 | PROTOBUF_SIZED);

	at = varint_put(varint_put(size + 1, first_field << 3), first);
	at = varint_put(varint_put(at, second_field << 3), second);
	*size = (char)(at - size - 1);
	buf_commit(out, at);
}

/* Starts a nested message. Return: what protobuf_close() needs. */
static inline size_t protobuf_open(struct buf *out, unsigned int field)
{
	char *at = buf_reserve(out, VARINT_MAX_BYTES + 1);

	/* Most are short enough for one byte to hold their size. */
	if (likely(at))
		buf_commit(out, varint_put(at, field << 3 | PROTOBUF_SIZED) + 1);
	return out->len;
}

static inline void protobuf_close(struct buf *out, size_t start)
{
	size_t bytes = out->len - start;
	char size[VARINT_MAX_BYTES];

	if (unlikely(out->failed))
		return;
	if (likely(bytes < 0x80)) {
		out->data[start - 1] = (char)bytes;
	} else if (buf_reserve(out, sizeof(size))) {
		size_t more = (size_t)(varint_put(size, bytes) - size) - 1;

		memmove(out->data + start + more, out->data + start, bytes);
		memcpy(out->data + start - 1, size, more + 1);
		out->len += more;
	}
}

/* Adds @nested, a message or packed numbers, and leaves it empty. */
static inline void protobuf_move(struct buf *out, unsigned int field, struct buf *nested)
{
	buf_add_varint(out, field << 3 | PROTOBUF_SIZED);
	buf_move_sized(out, nested);
}

/* A string must be UTF-8, so other bytes are escaped. */
static inline void protobuf_text(struct buf *out, unsigned int field, const char *text,
				 size_t length)
{
	size_t start = protobuf_open(out, field);

	quote_printable(out, text, length);
	protobuf_close(out, start);
}

static inline void protobuf_str(struct buf *out, unsigned int field, const char *text)
{
	protobuf_text(out, field, text, strlen(text));
}

#endif

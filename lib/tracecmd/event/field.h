/* SPDX-License-Identifier: MIT */
/*
 * One field of an event, and its readers. Every reader takes a record's
 * payload and its size, never looks outside it, and yields zero or an empty
 * span for what does not fit. They work for either byte order and word size.
 */
#ifndef EVENT_FIELD_H
#define EVENT_FIELD_H

#include <string.h>

#include <tracereel/event.h>

enum field_flag {
	FIELD_SIGNED = 1 << 0, /* the format says signed:1 */
	FIELD_COMMON = 1 << 1,
	FIELD_POINTER = 1 << 2, /* the declared type has a '*' */
	FIELD_LONG = 1 << 3, /* the declared type has the word long */
	FIELD_ARRAY = 1 << 4, /* declared with brackets, dynamic or of size 0 */
	FIELD_DYNAMIC = 1 << 5, /* __data_loc or __rel_loc */
	FIELD_RELATIVE = 1 << 6, /* __rel_loc */
	FIELD_TAIL = 1 << 7, /* runs to the end of the record */
	FIELD_SWAPPED = 1 << 8, /* the file's byte order is not the host's */
	FIELD_USER_COPY = 1 << 9, /* __ARG_val: a system call's copy of the memory behind ARG */
	FIELD_COPY_STATUS = 1 << 10, /* __ARG_val_status, which is computed and lies in no record */
};

/* The value of a field NAME_status, where NAME was read from behind a pointer. */
enum copy_status {
	COPY_WHOLE,
	COPY_CUT, /* there was more than what was copied */
	COPY_FAULT, /* the memory could not be read, or not all of it */
	COPY_UNCHECKED, /* the kernel has not shown whether the read failed */
};

struct tcmd_field {
	uint32_t offset;
	uint32_t size; /* as declared; 4 for a dynamic field; may be 0 for a tail */
	uint16_t flags; /* enum field_flag */
	uint8_t element_bytes; /* 1, 2, 4 or 8; a number's own size */
	uint8_t type; /* enum tcmd_type */
	uint16_t index; /* in event_layout.fields */
	/*
	 * Likewise. Of a user copy, the field that says how many bytes there were, or 0 for a
	 * string that ends with a NUL. Of a copy's status, that copy.
	 */
	uint16_t related_index;
	const char *name;
	const char *c_type; /* "const char *", "u32[4]", "__data_loc char[]" */
	const char *element_type; /* the same without brackets or __data_loc */
};

/* Bytes inside a record. data is never NULL. */
struct field_span {
	const char *data;
	size_t length;
};

/* Load an unaligned number of 1, 2, 4 or 8 bytes; any other width gives 0. */
static inline uint64_t field_load(const void *at, unsigned int bytes, bool swapped)
{
	if (bytes == 4) {
		uint32_t v;

		memcpy(&v, at, 4);
		return swapped ? __builtin_bswap32(v) : v;
	}
	if (bytes == 8) {
		uint64_t v;

		memcpy(&v, at, 8);
		return swapped ? __builtin_bswap64(v) : v;
	}
	if (bytes == 2) {
		uint16_t v;

		memcpy(&v, at, 2);
		return swapped ? __builtin_bswap16(v) : v;
	}
	return bytes == 1 ? *(const uint8_t *)at : 0;
}

/*
 * The number in the host's order that ends at offset @end, which is 8 or more, in the top bits,
 * and anything in the @unused_bits below them. One load serves every width.
 */
static inline uint64_t field_load_before(const void *data, uint32_t end, unsigned int unused_bits)
{
	uint64_t bits = field_load((const char *)data + end - 8, 8, false);

	return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? bits << unused_bits : bits;
}

/* @bytes is 1, 2, 4 or 8. */
static inline int64_t field_sign_extend(uint64_t value, unsigned int bytes)
{
	unsigned int shift = 64 - 8 * bytes;

	return (int64_t)(value << shift) >> shift;
}

static inline bool field_is_number(const struct tcmd_field *field)
{
	return field->type <= TCMD_TYPE_UNSIGNED;
}

/* @field is a user copy or the status of one. */
enum copy_status field_copy_status(const struct tcmd_field *field, const void *data, size_t size)
	__attribute__((pure, cold));

/* Offsets and sizes are limited when the format is parsed, so the sum cannot wrap. */
static inline bool field_fits(const struct tcmd_field *field, size_t size)
{
	return field->offset + (field->flags & FIELD_TAIL ? 0 : field->size) <= size ||
	       field->flags & FIELD_COPY_STATUS;
}

/* False if the record is too short for the field, or the kernel failed to read it. */
static inline bool field_has_value(const struct tcmd_field *field, const void *data, size_t size)
{
	return field_fits(field, size) && !(field->flags & FIELD_USER_COPY &&
					    field_copy_status(field, data, size) == COPY_FAULT);
}

/* The field's bits, zero-extended; of a dynamic field, its location word. */
static inline uint64_t field_unsigned(const struct tcmd_field *field, const void *data, size_t size)
{
	uint32_t end = field->offset + field->size, unused_bits = 64 - 8 * field->size;

	if (__builtin_expect(end > size, 0))
		return 0;
	if (__builtin_expect(end >= 8 && field_is_number(field) && !(field->flags & FIELD_SWAPPED),
			     1))
		return field_load_before(data, end, unused_bits) >> unused_bits;
	return field_load((const char *)data + field->offset, field->size,
			  field->flags & FIELD_SWAPPED);
}

/* A number's value: sign-extended if the field is signed, zero-extended otherwise. */
static inline int64_t field_stored_number(const struct tcmd_field *field, const void *data,
					  size_t size)
{
	uint64_t value = field_unsigned(field, data, size);

	if (field->type == TCMD_TYPE_SIGNED)
		return field_sign_extend(value, field->element_bytes);
	return (int64_t)value;
}

/* The same for any number, which may be a computed one. */
static inline int64_t field_number(const struct tcmd_field *field, const void *data, size_t size)
{
	if (__builtin_expect(field->offset + field->size > size, 0))
		return field->flags & FIELD_COPY_STATUS ? field_copy_status(field, data, size) : 0;
	return field_stored_number(field, data, size);
}

/* The part of [@offset, @offset + @length) that lies inside the record. */
static inline struct field_span field_clip(const void *data, size_t size, size_t offset,
					   size_t length)
{
	if (__builtin_expect(offset > size, 0))
		return (struct field_span){ "", 0 };
	if (length > size - offset)
		length = size - offset;
	return (struct field_span){ (const char *)data + offset, length };
}

/* The field's contents, following __data_loc and __rel_loc. */
static inline struct field_span field_bytes(const struct tcmd_field *field, const void *data,
					    size_t size)
{
	if (!(field->flags & FIELD_DYNAMIC))
		return field_clip(data, size, field->offset,
				  field->flags & FIELD_TAIL ? size : field->size);

	uint32_t location = (uint32_t)field_unsigned(field, data, size);
	size_t offset = location & 0xffff;

	if (field->flags & FIELD_RELATIVE)
		offset += field->offset + field->size;
	/* Before Linux 2.6.32 the word had 16 bits and no length. */
	return field_clip(data, size, offset, field->size == 2 ? size : location >> 16);
}

static inline struct field_span field_span_to_nul(struct field_span span)
{
	span.length = strnlen(span.data, span.length);
	return span;
}

static inline bool field_span_is_zeros(struct field_span span)
{
	return !span.length ||
	       (!span.data[0] && !memcmp(span.data, span.data + 1, span.length - 1));
}

/* The field's contents up to their first NUL. The result is not NUL-terminated. */
static inline struct field_span field_string(const struct tcmd_field *field, const void *data,
					     size_t size)
{
	return field_span_to_nul(field_bytes(field, data, size));
}

/* The number of whole elements in @span, which came from field_bytes() or field_stack(). */
static inline size_t field_count(const struct tcmd_field *field, struct field_span span)
{
	return span.length >> __builtin_ctz(field->element_bytes);
}

/* Element @index of @span, sign-extended in a signed array. 0 past the end. */
static inline int64_t field_element(const struct tcmd_field *field, struct field_span span,
				    size_t index)
{
	if (index >= field_count(field, span))
		return 0;

	uint64_t value = field_load(span.data + index * field->element_bytes, field->element_bytes,
				    field->flags & FIELD_SWAPPED);

	if (field->type == TCMD_TYPE_SIGNED_ARRAY)
		return field_sign_extend(value, field->element_bytes);
	return (int64_t)value;
}

/* String @index of a TCMD_TYPE_STRING_ARRAY, whose elements are __data_loc words. */
static inline struct field_span field_string_element(const struct tcmd_field *field,
						     const void *data, size_t size, size_t index)
{
	struct field_span words = field_clip(data, size, field->offset, field->size);
	uint32_t location = (uint32_t)field_element(field, words, index);

	return field_span_to_nul(field_clip(data, size, location & 0xffff, location >> 16));
}

/* The frames of a TCMD_TYPE_STACK, up to the first that is zero or all ones. */
struct field_span field_stack(const struct tcmd_field *field, const void *data, size_t size);

/* The elements of any array type or of a stack, for field_count() and field_element(). */
static inline struct field_span field_elements(const struct tcmd_field *field, const void *data,
					       size_t size)
{
	if (field->type == TCMD_TYPE_STACK)
		return field_stack(field, data, size);
	return field_bytes(field, data, size);
}

#endif

// SPDX-License-Identifier: MIT
#include "event/field.h"

struct field_span field_stack(const struct tcmd_field *field, const void *data, size_t size)
{
	struct field_span span = field_bytes(field, data, size);
	uint64_t all_ones = UINT64_MAX >> (64 - 8 * field->element_bytes);
	size_t frames = 0;

	for (;; frames++) {
		uint64_t address = (uint64_t)field_element(field, span, frames);

		if (!address || address == all_ones)
			break;
	}
	span.length = frames * field->element_bytes;
	return span;
}

/* The kernel ends a string that it cut with "...", by default after this many characters. */
#define USER_STRING_LIMIT 63
#define CUT_MARK "..."

enum copy_status field_copy_status(const struct tcmd_field *field, const void *data, size_t size)
{
	const struct tcmd_field *fields = field - field->index;
	const struct tcmd_field *copy =
		field->flags & FIELD_COPY_STATUS ? &fields[field->related_index] : field;
	struct field_span bytes = field_bytes(copy, data, size);

	if (copy->related_index) {
		uint64_t wanted = field_unsigned(&fields[copy->related_index], data, size);

		/* A string's length is an int, whose register may have any upper half. */
		if (copy->type == TCMD_TYPE_STRING)
			wanted = (uint32_t)wanted;
		if (bytes.length >= wanted)
			return COPY_WHOLE;
		return bytes.length ? COPY_CUT : COPY_FAULT;
	}
	if (!bytes.length)
		return COPY_FAULT;
	if (bytes.length >= USER_STRING_LIMIT + sizeof(CUT_MARK) &&
	    memcmp(bytes.data + bytes.length - sizeof(CUT_MARK), CUT_MARK, sizeof(CUT_MARK)) == 0)
		return COPY_CUT;
	return COPY_WHOLE;
}

const char *tcmd_field_name(const struct tcmd_field *field)
{
	return field->name;
}

enum tcmd_type tcmd_field_type(const struct tcmd_field *field)
{
	return field->type;
}

const char *tcmd_field_c_type(const struct tcmd_field *field)
{
	return field->c_type;
}

bool tcmd_field_is_common(const struct tcmd_field *field)
{
	return field->flags & FIELD_COMMON;
}

static struct tcmd_value span_value(enum tcmd_type type, struct field_span span)
{
	return (struct tcmd_value){ .type = type, .data = span.data, .length = span.length };
}

bool tcmd_field_read(const struct tcmd_field *field, const void *data, size_t size,
		     struct tcmd_value *ret)
{
	*ret = (struct tcmd_value){ .type = field->type, .data = "" };
	if (!field_has_value(field, data, size))
		return false;
	if (field_is_number(field)) {
		ret->i = field_number(field, data, size);
	} else if (field->type == TCMD_TYPE_STRING) {
		*ret = span_value(TCMD_TYPE_STRING, field_string(field, data, size));
	} else {
		struct field_span span = field_elements(field, data, size);

		ret->data = span.data;
		ret->length = field_count(field, span);
	}
	return true;
}

bool tcmd_field_read_element(const struct tcmd_field *field, const void *data, size_t size,
			     size_t index, struct tcmd_value *ret)
{
	*ret = (struct tcmd_value){ .type = TCMD_TYPE_UNSIGNED, .data = "" };
	if (field_is_number(field) || field->type == TCMD_TYPE_STRING)
		return false;

	struct field_span span = field_elements(field, data, size);

	if (index >= field_count(field, span))
		return false;
	if (field->type == TCMD_TYPE_STRING_ARRAY) {
		*ret = span_value(TCMD_TYPE_STRING, field_string_element(field, data, size, index));
		return true;
	}
	if (field->type == TCMD_TYPE_SIGNED_ARRAY)
		ret->type = TCMD_TYPE_SIGNED;
	ret->i = field_element(field, span, index);
	return true;
}

// SPDX-License-Identifier: MIT
#include "output/json_value.h"

#include <math.h>

#include "base/digits.h"
#include "print/message.h"
#include "base/quote.h"

static inline char *put_number(char *at, int64_t value, bool is_signed)
{
	return is_signed ? digits_signed(at, value) : digits_unsigned(at, (uint64_t)value);
}

static inline void add_number(struct buf *out, int64_t value, bool is_signed)
{
	char *at = buf_reserve(out, DIGITS_ROOM + 1);

	if (likely(at))
		buf_commit(out, put_number(at, value, is_signed));
}

static void add_array(const struct tcmd_field *field, const struct tcmd_record *record,
		      struct buf *out)
{
	struct field_span span = field_elements(field, record->data, record->size);
	size_t count = field->type == TCMD_TYPE_BYTES ? span.length : field_count(field, span);

	buf_add_char(out, '[');
	for (size_t i = 0; i < count; i++) {
		if (field->type == TCMD_TYPE_STRING_ARRAY) {
			struct field_span text =
				field_string_element(field, record->data, record->size, i);

			quote_json(out, text.data, text.length);
		} else if (field->type == TCMD_TYPE_BYTES) {
			add_number(out, (uint8_t)span.data[i], false);
		} else {
			add_number(out, field_element(field, span, i),
				   field->type == TCMD_TYPE_SIGNED_ARRAY);
		}
		buf_add_char(out, ',');
	}
	json_close_list(out, ']');
}

static void add_item(void *context, const struct typed_item *item)
{
	struct buf *out = context;

	if (item->name && item->kind != TYPED_ARRAY_END && item->kind != TYPED_STRUCT_END) {
		quote_json_str(out, item->name);
		buf_add_char(out, ':');
	}
	if (item->kind == TYPED_ARRAY || item->kind == TYPED_STRUCT)
		return buf_add_char(out, item->kind == TYPED_ARRAY ? '[' : '{');

	if (item->kind == TYPED_ARRAY_END || item->kind == TYPED_STRUCT_END)
		json_close_list(out, item->kind == TYPED_ARRAY_END ? ']' : '}');
	else if (item->kind == TYPED_SIGNED || item->kind == TYPED_UNSIGNED)
		add_number(out, item->i, item->kind == TYPED_SIGNED);
	else if (item->kind == TYPED_STRING)
		quote_json(out, item->string.data, item->string.length);
	else if (item->kind == TYPED_FLOAT && isfinite(item->f))
		buf_printf(out, "%.17g", item->f);
	else
		buf_add_str(out, "null");
	buf_add_char(out, ',');
}

static void add_capture(const struct typed_event *typed, const struct tcmd_field *field,
			const struct tcmd_record *record, struct buf *out)
{
	size_t before = out->len;

	typed_event_walk(typed, field, record->data, record->size, add_item, out);
	if (out->len > before)
		out->len--;
	else
		buf_add_str(out, "null");
}

void json_add_value(const struct typed_event *typed, const struct tcmd_field *field,
		    const struct tcmd_record *record, struct buf *out)
{
	if (!field_has_value(field, record->data, record->size)) {
		buf_add_str(out, "null");
	} else if (unlikely(typed) && typed_event_captures(typed, field)) {
		add_capture(typed, field, record, out);
	} else if (field_is_number(field)) {
		add_number(out, field_number(field, record->data, record->size),
			   field->type == TCMD_TYPE_SIGNED);
	} else if (field->type == TCMD_TYPE_STRING) {
		struct field_span text = message_field_text(field, record);

		quote_json(out, text.data, text.length);
	} else {
		add_array(field, record, out);
	}
}

bool json_add_arguments(const struct tcmd_record *record, struct buf *out)
{
	struct tcmd_argument arguments[TCMD_MAX_ARGUMENTS];
	int count = tcmd_event_arguments(record->event, record->data, record->size, arguments);

	if (count < 0)
		return false;
	buf_add_char(out, '{');
	for (int i = 0; i < count; i++) {
		quote_json_str(out, arguments[i].name);
		buf_add_char(out, ':');
		add_number(out, arguments[i].value.i, arguments[i].value.type == TCMD_TYPE_SIGNED);
		buf_add_char(out, ',');
	}
	json_close_list(out, '}');
	return true;
}

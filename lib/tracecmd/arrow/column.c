// SPDX-License-Identifier: MIT
#include "arrow/column.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "event/arguments.h"
#include "event/catalog.h"
#include "print/message.h"
#include "base/quote.h"
#include "trace-dat/meta/origins.h"

#define MAX_COLUMNS (2 * EVENT_MAX_FIELDS)

static const struct column_spec head_specs[HEAD_COLUMNS] = {
	[HEAD_SEQ] = { "seq", .number_bytes = 8, .is_signed = true },
	[HEAD_TS] = { "ts", .number_bytes = 8, .is_signed = true },
	[HEAD_CPU] = { "cpu", .number_bytes = 4, .is_signed = true },
	[HEAD_PID] = { "pid", .number_bytes = 4, .is_signed = true },
	[HEAD_COMM] = { "comm", .layout = COLUMN_TEXT },
	[HEAD_BUFFER] = { "buffer", .layout = COLUMN_TEXT },
	[HEAD_FLAGS] = { "common_flags", .number_bytes = 1 },
	[HEAD_PREEMPT_COUNT] = { "common_preempt_count", .number_bytes = 1 },
};

static const struct column_spec machine_spec = { "machine", .source = SOURCE_MACHINE,
						 .layout = COLUMN_TEXT };

static struct column_spec field_spec(const struct tcmd_field *field)
{
	static const enum column_layout layouts[] = {
		[TCMD_TYPE_SIGNED] = COLUMN_NUMBER,
		[TCMD_TYPE_UNSIGNED] = COLUMN_NUMBER,
		[TCMD_TYPE_STRING] = COLUMN_TEXT,
		[TCMD_TYPE_BYTES] = COLUMN_BINARY,
		[TCMD_TYPE_SIGNED_ARRAY] = COLUMN_NUMBER_LIST,
		[TCMD_TYPE_UNSIGNED_ARRAY] = COLUMN_NUMBER_LIST,
		[TCMD_TYPE_STRING_ARRAY] = COLUMN_TEXT_LIST,
		[TCMD_TYPE_STACK] = COLUMN_NUMBER_LIST,
	};

	return (struct column_spec){
		.name = field->name,
		.field = field,
		.source = SOURCE_FIELD,
		.layout = layouts[field->type],
		.number_bytes = field->element_bytes,
		.is_signed =
			field->type == TCMD_TYPE_SIGNED || field->type == TCMD_TYPE_SIGNED_ARRAY,
	};
}

const struct tcmd_event *table_event(const struct tcmd_event *event)
{
	return catalog_event_by_name(event->catalog, event->system, event->name);
}

const struct tcmd_field *column_field(const struct column_spec *spec,
				      const struct tcmd_event *variant)
{
	if (!spec->field || variant->id == spec->event_id)
		return spec->field;

	const struct tcmd_field *field = tcmd_event_find_field(variant, spec->field->name);

	return field && field_spec(field).layout == field_spec(spec->field).layout ? field : NULL;
}

typedef VEC(struct column_spec) spec_list;

/* Widen an earlier variant's column to hold @spec too, or else add it. */
static bool add_spec(spec_list *specs, const struct tcmd_event *variant, struct column_spec spec)
{
	vec_for_each(known, specs) {
		if (known->source != spec.source || known->event_id == variant->id ||
		    (spec.source != SOURCE_MESSAGE && column_field(known, variant) != spec.field))
			continue;
		known->number_bytes = known->is_signed == spec.is_signed ?
					      MAX(known->number_bytes, spec.number_bytes) :
					      8;
		known->is_signed |= spec.is_signed;
		return true;
	}
	spec.event_id = variant->id;
	return vec_push(specs, spec);
}

static bool add_variant(spec_list *specs, const struct tcmd_event *event)
{
	const struct event_layout *layout = event_layout(event);

	for (unsigned int i = layout->common_count; i < layout->field_count; i++) {
		const struct tcmd_field *field = &layout->fields[i];
		const struct column_spec symbols = { "symbols", field, .source = SOURCE_SYMBOLS,
						     .layout = COLUMN_TEXT_LIST };

		if (!add_spec(specs, event, field_spec(field)) ||
		    (field->type == TCMD_TYPE_STACK && !add_spec(specs, event, symbols)))
			return false;
	}
	if (arguments_field(event))
		return add_spec(specs, event,
				(struct column_spec){ ARGUMENTS_NAME, arguments_field(event),
						      .source = SOURCE_ARGUMENTS,
						      .layout = COLUMN_NUMBER_MAP });
	if (event->role != EVENT_ROLE_PRINT && !event_has_message(event))
		return true;
	return add_spec(specs, event,
			(struct column_spec){ "message", tcmd_event_find_field(event, "buf"),
					      .source = SOURCE_MESSAGE, .layout = COLUMN_TEXT });
}

struct tcmd_error *column_specs(const struct tcmd_event *event, struct column_spec **ret,
				size_t *count_ret)
{
	const struct tcmd_catalog *catalog = event->catalog;
	spec_list specs = {};
	bool ok = true;

	for (size_t i = 0; ok && i < HEAD_COLUMNS; i++)
		ok = vec_push(&specs, head_specs[i]);
	if (ok && dat_meta_has_origins(catalog->meta))
		ok = vec_push(&specs, machine_spec);
	for (size_t i = 0; ok && i < catalog->event_count; i++) {
		const struct tcmd_event *variant = &catalog->events[i];

		if (str_equal(variant->name, event->name) &&
		    str_equal(variant->system, event->system))
			ok = add_variant(&specs, variant);
		if (specs.count > MAX_COLUMNS) {
			vec_deinit(&specs);
			return error_new(LIMIT, "the table of %s would have over %u columns",
					 event->name, MAX_COLUMNS);
		}
	}
	*ret = specs.items;
	*count_ret = specs.count;
	return ok ? NULL : error_nomem();
}

size_t column_fixed_bytes(const struct column_spec *spec, size_t rows)
{
	/* With room for a first offset, and for what column_add_number() and a buffer keep spare. */
	return rows * (spec->layout == COLUMN_NUMBER ? spec->number_bytes : 4) + 16;
}

static struct buf *fixed_part(struct column_data *column)
{
	return column->spec.layout == COLUMN_NUMBER ? &column->values : &column->offsets;
}

void column_init(struct column_data *column, const struct column_spec *spec, size_t rows,
		 char *fixed)
{
	*column = (struct column_data){ .spec = *spec };
	fixed_part(column)->data = fixed;
	fixed_part(column)->cap = column_fixed_bytes(spec, rows);
	if (spec->layout == COLUMN_NUMBER)
		return;
	/* Some consumers refuse a buffer without an address, even if it is empty. */
	buf_reserve(&column->values, 16);
	column_add_number(&column->offsets, 0, 4);
	if (spec->layout == COLUMN_TEXT_LIST || spec->layout == COLUMN_NUMBER_MAP)
		column_add_number(&column->item_offsets, 0, 4);
	if (spec->layout == COLUMN_NUMBER_MAP)
		buf_reserve(&column->map_values, 16);
}

void column_varying_parts(struct column_data *column, struct buf *ret[COLUMN_VARYING_PARTS])
{
	ret[0] = fixed_part(column) == &column->values ? &column->offsets : &column->values;
	ret[1] = &column->item_offsets;
	ret[2] = &column->map_values;
	ret[3] = &column->validity;
}

void column_deinit(struct column_data *column)
{
	struct buf *parts[COLUMN_VARYING_PARTS];

	column_varying_parts(column, parts);
	for (size_t i = 0; i < COLUMN_VARYING_PARTS; i++)
		buf_deinit(parts[i]);
}

static void add_checked(struct buf *out, struct field_span text)
{
	for (size_t i = 0; i < text.length;) {
		const uint8_t *at = (const uint8_t *)text.data + i;
		size_t length = *at < 0x80 ? 1 : quote_utf8_length(at, text.length - i);

		if (length)
			buf_add(out, at, length);
		else
			buf_add_str(out, "\xef\xbf\xbd");
		i += length ?: 1;
	}
}

/* Copy in overlapping words, since most strings are short. Return: their bits, ORed. */
static inline uint64_t copy_words(char *out, const char *in, size_t length)
{
	uint64_t bits = 0;

	if (length >= 8) {
		for (size_t i = 0;; i += 8) {
			size_t at = MIN(i, length - 8);
			uint64_t word;

			memcpy(&word, in + at, 8);
			memcpy(out + at, &word, 8);
			bits |= word;
			if (at == length - 8)
				return bits;
		}
	}
	if (length >= 4) {
		uint32_t first, last;

		memcpy(&first, in, 4);
		memcpy(&last, in + length - 4, 4);
		memcpy(out, &first, 4);
		memcpy(out + length - 4, &last, 4);
		return first | last;
	}
	for (size_t i = 0; i < length; i++) {
		out[i] = in[i];
		bits |= (uint8_t)in[i];
	}
	return bits;
}

void column_add_utf8(struct column_data *column, struct field_span text)
{
	char *out = buf_reserve(&column->values, text.length);

	if (unlikely(!out))
		return;
	if (likely(!(copy_words(out, text.data, text.length) & EACH_BYTE(0x80))))
		column->values.len += text.length;
	else
		add_checked(&column->values, text);
}

void column_add_map_entry(struct column_data *column, const char *key,
			  const struct tcmd_value *value)
{
	uint64_t high = value->type == TCMD_TYPE_SIGNED && value->i < 0 ? UINT64_MAX : 0;

	column_add_list_text(column, (struct field_span){ key, strlen(key) });
	column_add_number(&column->map_values, HOST_BIG_ENDIAN ? high : value->u, 8);
	column_add_number(&column->map_values, HOST_BIG_ENDIAN ? value->u : high, 8);
}

void column_end_row(struct column_data *column)
{
	size_t end = column->values.len;

	if (column->spec.layout == COLUMN_NUMBER_LIST)
		end /= column->spec.number_bytes;
	else if (column->spec.layout == COLUMN_TEXT_LIST ||
		 column->spec.layout == COLUMN_NUMBER_MAP)
		end = column->item_offsets.len / 4 - 1;
	column_add_number(&column->offsets, end, 4);
}

static void extend_validity(struct column_data *column, size_t rows)
{
	buf_fill(&column->validity, (char)0xff, howmany(rows, 8) - column->validity.len);
}

void column_add_null(struct column_data *column, size_t row)
{
	if (column->spec.layout == COLUMN_NUMBER)
		column_add_number(&column->values, 0, column->spec.number_bytes);
	else
		column_end_row(column);
	extend_validity(column, row + 1);
	if (!column->validity.failed)
		((uint8_t *)column->validity.data)[row / 8] &= (uint8_t) ~(1u << row % 8);
	column->null_count++;
}

bool column_finish(struct column_data *column, size_t rows)
{
	if (column->null_count)
		extend_validity(column, rows);
	return !column->values.failed && !column->offsets.failed && !column->item_offsets.failed &&
	       !column->map_values.failed && !column->validity.failed;
}

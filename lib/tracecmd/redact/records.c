// SPDX-License-Identifier: MIT
/* A record is built anew from zeros, field by field, so padding and stale bytes are left behind. */
#include <inttypes.h>
#include <xxhash.h>

#include "base/error.h"
#include "model/markers.h"
#include "redact/state.h"
#include "trace-dat/page/page.h"

#define HEADER_BYTES (DAT_PID_OFFSET + 4)
#define MAX_ERROR_NUMBER 4095
#define FIRST_PAGE_END 4096
/* Sizes and file offsets are below this, and the addresses of a 64-bit program mostly above. */
#define MAX_ARGUMENT (1ULL << 40)

struct copy {
	struct redactor *redactor;
	struct stand_ins *stand_ins;
	const struct tcmd_record *record;
	const struct event_rule *rule;
	bool big_endian;
};

/* An int that fills half a register counts too. */
static bool is_error_number(uint64_t value, unsigned int bytes)
{
	int64_t number = field_sign_extend(value, value >> 32 || bytes < 4 ? bytes : 4);

	return number < 0 && number >= -MAX_ERROR_NUMBER;
}

static uint64_t move(const struct copy *copy, const struct field_rule *rule, uint64_t address)
{
	uint64_t moved = relocation_move(&copy->redactor->relocation, copy->record, address);

	if (moved)
		findings_add_value(copy->stand_ins->findings, PRIVATE_POINTER, address,
				   rule->place);
	return moved;
}

static uint64_t replace(const struct copy *copy, const struct field_rule *rule,
			enum private_kind kind, uint64_t value)
{
	return stand_in_number(copy->stand_ins, kind, value, rule->field->element_bytes,
			       rule->place);
}

/* Whatever a field's type says, it may hold a pointer. Most kernels lie in the upper half. */
static uint64_t hide_kernel_address(const struct copy *copy, const struct field_rule *rule,
				    uint64_t value)
{
	const struct tcmd_field *field = rule->field;
	unsigned int bytes = field->element_bytes;

	if (bytes < copy->record->event->catalog->long_bytes || !(value >> (8 * bytes - 1)) ||
	    is_error_number(value, bytes))
		return value;

	uint64_t moved = move(copy, rule, value);

	if (!moved && value >> 62 == 3 && !(field->flags & FIELD_SIGNED))
		return replace(copy, rule, PRIVATE_POINTER, value);
	return moved ?: value;
}

static uint64_t hide_opaque(const struct copy *copy, const struct field_rule *rule, uint64_t value)
{
	if (value <= 1 || is_error_number(value, rule->field->element_bytes))
		return value;
	return (value >> 63 ? move(copy, rule, value) : 0) ?:
		       replace(copy, rule, PRIVATE_NUMBER, value);
}

static uint64_t hide_address(const struct copy *copy, const struct field_rule *rule, uint64_t value)
{
	if (value < FIRST_PAGE_END || is_error_number(value, rule->field->element_bytes))
		return value;
	return move(copy, rule, value) ?: replace(copy, rule, PRIVATE_POINTER, value);
}

static uint64_t hide_text_offset(const struct copy *copy, const struct field_rule *rule,
				 uint64_t value)
{
	uint64_t address = copy->rule->text_start +
			   (uint64_t)field_sign_extend(value, rule->field->element_bytes);
	uint64_t moved = copy->rule->text_start ? move(copy, rule, address) : 0;

	/* No symbol lies below the base. */
	return moved ? moved - relocation_base(copy->record->event->catalog) : UINT64_MAX;
}

static uint64_t hide_number(const struct copy *copy, const struct field_rule *rule, uint64_t value)
{
	switch (rule->action) {
	case ACTION_NUMBER:
		return hide_kernel_address(copy, rule, value);
	case ACTION_ARGUMENT:
		return value < MAX_ARGUMENT ? hide_kernel_address(copy, rule, value) :
					      hide_opaque(copy, rule, value);
	case ACTION_ADDRESS:
		return hide_address(copy, rule, value);
	case ACTION_TEXT_OFFSET:
		return hide_text_offset(copy, rule, value);
	case ACTION_PRINTK_FORMAT:
		return relocation_move_format(&copy->redactor->relocation,
					      copy->record->event->catalog, value);
	case ACTION_NETWORK_NUMBER:
		return replace(copy, rule, PRIVATE_NETWORK, value);
	default:
		return hide_opaque(copy, rule, value);
	}
}

static void add_numbers(const struct copy *copy, const struct field_rule *rule,
			struct field_span bytes, struct buf *out)
{
	unsigned int width = rule->field->element_bytes;
	bool is_stack = rule->field->type == TCMD_TYPE_STACK;

	for (size_t at = 0; at + width <= bytes.length; at += width) {
		uint64_t value = load_uint(bytes.data + at, width, copy->big_endian);

		buf_add_uint(out, hide_number(copy, rule, value), width, copy->big_endian);
		if (is_stack && (!value || field_sign_extend(value, width) == -1))
			break;
	}
}

/* The notation of spans stays, so that they last as long as they did. A counter's value is data. */
static void add_marker(const struct copy *copy, const struct field_rule *rule,
		       struct field_span text, struct buf *out)
{
	struct marker marker = marker_parse(text);
	struct field_span names[] = { marker.track, marker.name };

	if (marker.type == 'C')
		marker = (struct marker){ .name = text };
	if (!marker.type) {
		stand_in_name(copy->stand_ins, PRIVATE_MARKER, marker.name, out);
		return buf_add_char(out, '\n');
	}
	buf_add_char(out, marker.type);
	if (marker.type != 'E' || marker.process)
		buf_printf(out, "|%d", marker.process);
	for (size_t i = !strchr("GHN", marker.type); i < 2 && marker.type != 'E'; i++) {
		if (i && marker.type == 'H' && !marker.name.length)
			break;
		buf_add_char(out, '|');
		stand_in_name(copy->stand_ins, PRIVATE_MARKER, names[i], out);
	}
	if (strchr("SFGH", marker.type))
		buf_printf(out, "|%" PRIu64,
			   stand_in_number(copy->stand_ins, PRIVATE_NUMBER, (uint64_t)marker.value,
					   4, rule->place));
	buf_add_char(out, '\n');
}

static void add_string(const struct copy *copy, const struct field_rule *rule,
		       struct field_span text, struct buf *out)
{
	if (rule->action == ACTION_MARKER)
		add_marker(copy, rule, text, out);
	else if (rule->action == ACTION_TASK_NAME)
		stand_in_name(copy->stand_ins, PRIVATE_TASK, text, out);
	else if (rule->action == ACTION_KEPT_STRING)
		buf_add(out, text.data, text.length);
	else
		stand_in_path(copy->stand_ins,
			      rule->action == ACTION_CGROUP_PATH ? PRIVATE_CGROUP : PRIVATE_STRING,
			      text, out);
	buf_add_char(out, '\0');
}

static void add_value(const struct copy *copy, const struct field_rule *rule,
		      struct field_span bytes, struct buf *out)
{
	if (rule->action == ACTION_REMOVE) {
		if (!(rule->field->flags & FIELD_COMMON))
			findings_add_value(copy->stand_ins->findings, PRIVATE_BYTES,
					   XXH3_64bits(bytes.data, bytes.length), rule->place);
	} else if (rule->action == ACTION_COPY) {
		buf_add(out, bytes.data, bytes.length);
	} else if (rule->action < ACTION_NETWORK_BYTES) {
		add_numbers(copy, rule, bytes, out);
	} else if (rule->action == ACTION_NETWORK_BYTES) {
		buf_fill(out, 0, bytes.length);
		if (!out->failed)
			stand_in_network(copy->stand_ins, bytes, copy->big_endian, rule->place,
					 out->data);
	} else {
		add_string(copy, rule, field_span_to_nul(bytes), out);
	}
}

static void extend(struct buf *out, size_t size)
{
	buf_fill(out, 0, MAX(size, out->len) - out->len);
}

static void place_dynamic(const struct copy *copy, const struct tcmd_field *field,
			  const struct buf *value, struct buf *out)
{
	extend(out, roundup(out->len, MIN(field->element_bytes, 4)));

	size_t offset =
		out->len - (field->flags & FIELD_RELATIVE ? field->offset + field->size : 0);

	buf_add(out, value->data, value->len);
	if (!out->failed && (field->size == 2 || field->size == 4))
		store_uint(out->data + field->offset, value->len << 16 | (offset & 0xffff),
			   field->size, copy->big_endian);
}

static void copy_field(const struct copy *copy, const struct field_rule *rule)
{
	const struct tcmd_field *field = rule->field;
	const struct tcmd_record *record = copy->record;
	struct buf *value = &copy->redactor->text, *out = &copy->redactor->record;
	struct field_span bytes = field_bytes(field, record->data, record->size);

	if (!bytes.length || (field->flags & FIELD_DYNAMIC && !field_fits(field, record->size)))
		return;
	value->len = 0;
	add_value(copy, rule, bytes, value);
	if (field->flags & FIELD_DYNAMIC)
		return place_dynamic(copy, field, value, out);
	if (field->flags & FIELD_TAIL)
		extend(out, field->offset + value->len);
	/* A stand-in that was cut short could be taken for another. */
	if (!(field->flags & FIELD_TAIL) && value->len > bytes.length)
		value->len = rule->action == ACTION_KEPT_STRING ? bytes.length : 0;
	if (value->len && !out->failed)
		memcpy(out->data + field->offset, value->data, value->len);
}

static size_t fixed_bytes(const struct event_rule *rule, size_t size)
{
	size_t end = HEADER_BYTES;

	for (unsigned int i = 0; i < rule->count; i++) {
		const struct tcmd_field *field = rule->fields[i].field;

		end = MAX(end, field->offset + (field->flags & FIELD_TAIL ? 0 : field->size));
	}
	return MIN(end, size);
}

struct tcmd_error *redactor_copy_record(struct redactor *redactor, const struct tcmd_record *record,
					struct field_span *ret)
{
	const struct tcmd_event *event = record->event;
	struct buf *out = &redactor->record;

	out->len = 0;
	buf_add(out, record->data, MIN(record->size, HEADER_BYTES));
	if (event) {
		const struct copy copy = { redactor, &redactor->stand_ins, record,
					   redactor_rule(redactor, event),
					   event->catalog->big_endian };

		if (!copy.rule)
			return error_nomem();
		redactor_choose_findings(redactor, event->catalog, event);
		extend(out, fixed_bytes(copy.rule, record->size));
		for (unsigned int i = 0; i < copy.rule->count; i++)
			copy_field(&copy, &copy.rule->fields[i]);
	} else if (record->size > HEADER_BYTES) {
		findings_add_value(redactor->findings, PRIVATE_BYTES,
				   XXH3_64bits(record->data, record->size),
				   "records without a format");
	}
	extend(out, roundup(out->len, 4));
	*ret = (struct field_span){ out->data, out->len };
	return buf_error(out) ?: buf_error(&redactor->text);
}

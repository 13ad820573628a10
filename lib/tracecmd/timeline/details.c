// SPDX-License-Identifier: MIT
#include "timeline/details.h"

#include <inttypes.h>

#include "analyze/catalogs.h"
#include "event/typed.h"

void details_deinit(struct details *details)
{
	map_for_each(entry, &details->types)
		typed_event_destroy(entry->ptr);
	map_deinit(&details->types);
	message_decoder_deinit(&details->messages);
	buf_deinit(&details->text);
}

static const struct typed_event *types_of(struct details *details, const struct tcmd_event *event)
{
	size_t known = details->types.count;
	struct map_entry *entry = map_put(&details->types, (uintptr_t)event);

	details->text.failed |= !entry;
	if (entry && details->types.count > known)
		entry->ptr = typed_event_create(event);
	return entry ? entry->ptr : NULL;
}

void details_start(struct details *details, const struct tcmd_record *record)
{
	details->record = record;
	details->typed = record ? types_of(details, record->event) : NULL;
	details->next = record ? event_layout(record->event)->common_count : 0;
}

struct tcmd_error *details_error(const struct details *details)
{
	return buf_error(&details->text) ?: buf_error(&details->messages.text);
}

void details_add_frame(const struct tcmd_record *stack, uint64_t address, struct buf *out)
{
	const char *name;
	size_t length;

	if (stack->event->role == EVENT_ROLE_USER_STACK) {
		name = record_user_symbol(stack, address);
		length = name ? strlen(name) : 0;
	} else {
		name = catalog_record_symbol(stack, address, &length);
	}
	if (name)
		buf_add(out, name, length);
	else
		buf_printf(out, "0x%" PRIx64, address);
}

static struct tcmd_value text_value(const char *data, size_t length)
{
	return (struct tcmd_value){ TCMD_TYPE_STRING, .data = data ?: "", .length = length };
}

static void add_elements(const struct tcmd_record *record, const struct tcmd_field *field,
			 struct buf *out)
{
	struct tcmd_value element;

	for (size_t i = 0; tcmd_field_read_element(field, record->data, record->size, i, &element);
	     i++) {
		if (i)
			buf_add_str(out, ", ");
		if (field->type == TCMD_TYPE_STACK)
			details_add_frame(record, element.u, out);
		else if (element.type == TCMD_TYPE_STRING)
			buf_add(out, element.data, element.length);
		else if (element.type == TCMD_TYPE_SIGNED)
			buf_printf(out, "%" PRId64, element.i);
		else
			buf_printf(out, "0x%" PRIx64, element.u);
	}
}

static struct tcmd_value value_of(struct details *details, const struct tcmd_field *field)
{
	const struct tcmd_record *record = details->record;
	struct buf *text = &details->text;
	struct tcmd_value value;

	tcmd_field_read(field, record->data, record->size, &value);
	text->len = 0;
	if (value.type == TCMD_TYPE_STRING) {
		struct field_span span = message_field_text(field, record);

		return text_value(span.data, span.length);
	}
	if (typed_event_captures(details->typed, field)) {
		typed_event_print_field(details->typed, field, record->data, record->size, text);
	} else if (value.type == TCMD_TYPE_BYTES) {
		for (size_t i = 0; i < value.length; i++)
			buf_printf(text, "%02x", (uint8_t)value.data[i]);
	} else if (!field_is_number(field)) {
		add_elements(record, field, text);
	} else if (field->flags & FIELD_POINTER ||
		   (value.type == TCMD_TYPE_UNSIGNED && value.u >> 53)) {
		/* Addresses read better in hex, and a viewer's doubles would round them. */
		buf_printf(text, "0x%" PRIx64, field_unsigned(field, record->data, record->size));
	} else {
		return value;
	}
	return text_value(text->data, text->len);
}

bool details_next(struct details *details, struct detail *ret)
{
	const struct tcmd_record *record = details->record;

	if (!record)
		return false;
	if (event_has_message(record->event)) {
		struct field_span message = message_decode(&details->messages, record);

		*ret = (struct detail){ "message", text_value(message.data, message.length) };
		details->record = NULL;
		return true;
	}

	const struct event_layout *layout = event_layout(record->event);

	if (details->next >= layout->field_count)
		return false;

	const struct tcmd_field *field = &layout->fields[details->next++];

	*ret = (struct detail){ field->name, value_of(details, field) };
	return true;
}

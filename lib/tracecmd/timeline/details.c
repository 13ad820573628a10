// SPDX-License-Identifier: MIT
#include "timeline/details.h"

#include <inttypes.h>

#include "base/digits.h"
#include "event/arguments.h"
#include "event/catalog.h"
#include "event/typed.h"

/* How a field is shown. */
enum form {
	FORM_NUMBER,
	FORM_WORDS, /* a number that a report shows as flags, a symbol or the like */
	FORM_OTHER,
	FORM_NONE,
};

struct event_forms {
	struct typed_event *typed; /* NULL for most */
	const struct tcmd_field *registers; /* see arguments_field() */
	bool has_words;
	struct {
		enum form form;
		const char *name; /* interned, so that events share it */
	} of[]; /* by field */
};

void detail_list_deinit(struct detail_list *list)
{
	vec_deinit(&list->all);
	buf_deinit(&list->text);
}

void details_deinit(struct details *details)
{
	map_for_each(entry, &details->forms) {
		if (entry->ptr)
			typed_event_destroy(((struct event_forms *)entry->ptr)->typed);
		free(entry->ptr);
	}
	map_deinit(&details->forms);
	message_decoder_deinit(&details->messages);
	interned_deinit(&details->names);
	detail_list_deinit(&details->list);
}

static inline void push(struct details *details, const char *name, bool is_text, int64_t value,
			size_t length)
{
	struct detail *detail = vec_add(&details->list.all);

	details->list.text.failed |= !detail;
	if (detail)
		*detail = (struct detail){ name, is_text, value, length };
}

/* Of the text that has been appended from @start on. */
static void push_text(struct details *details, const char *name, size_t start)
{
	push(details, name, true, (int64_t)start, details->list.text.len - start);
}

void details_add_number(struct details *details, const char *name, int64_t value)
{
	push(details, name, false, value, 0);
}

void details_add_span(struct details *details, const char *name, struct field_span text)
{
	size_t start = details->list.text.len;

	buf_add(&details->list.text, text.data, text.length);
	push_text(details, name, start);
}

/* What follows "NAME=" in @text, if it has that once. */
static struct field_span after_name(struct field_span text, const char *name)
{
	const char *end = text.data + text.length, *found = NULL;
	size_t length = strlen(name);

	for (const char *at = text.data; (at = memchr(at, '=', (size_t)(end - at))); at++) {
		size_t before = (size_t)(at - text.data);

		if (before < length || memcmp(at - length, name, length) ||
		    (before > length && !strchr(" \"[(", *(at - length - 1))))
			continue;
		if (found)
			return (struct field_span){ "", 0 };
		found = at + 1;
	}
	return (struct field_span){ found ?: "", found ? (size_t)(end - found) : 0 };
}

/* Whether the print format has "NAME=%s" or "NAME=%pS", as a word of its own. */
static bool is_worded(const struct tcmd_event *event, const struct tcmd_field *field)
{
	static const char *const conversions[] = { "%s", "%ps", "%pS", "%pf", "%pF" };
	struct field_span rest =
		after_name((struct field_span){ event->format, event->format_bytes }, field->name);

	for (size_t i = 0; i < ARRAY_SIZE(conversions); i++) {
		size_t length = strlen(conversions[i]);

		if (rest.length > length && !memcmp(rest.data, conversions[i], length))
			return strchr(" \"", rest.data[length]);
	}
	return false;
}

static const struct event_forms *forms_of(struct details *details, const struct tcmd_event *event)
{
	struct map_entry *entry = map_put(&details->forms, (uintptr_t)event);

	if (likely(entry && entry->ptr))
		return entry->ptr;

	const struct event_layout *layout = event_layout(event);
	struct event_forms *forms =
		entry ? calloc(1, sizeof(*forms) + layout->field_count * sizeof(*forms->of)) : NULL;

	details->list.text.failed |= !forms;
	if (!forms)
		return NULL;
	forms->typed = typed_event_create(event);
	forms->registers = arguments_field(event);
	for (unsigned int i = layout->common_count; i < layout->field_count; i++) {
		const struct tcmd_field *field = &layout->fields[i];

		forms->of[i].name = intern(&details->names, field->name, SIZE_MAX) ?: field->name;
		/* The event's name says which call it is; registers are shown as arguments. */
		if (str_equal(field->name, "__syscall_nr") || field == forms->registers)
			forms->of[i].form = FORM_NONE;
		else if (!field_is_number(field) || typed_event_captures(forms->typed, field))
			forms->of[i].form = FORM_OTHER;
		else if (is_worded(event, field))
			forms->of[i].form = FORM_WORDS;
		forms->has_words |= forms->of[i].form == FORM_WORDS;
	}
	return entry->ptr = forms;
}

static void add_frame(const struct tcmd_record *stack, uint64_t address, struct buf *out)
{
	const char *name;
	size_t length;

	if (stack->event->role == EVENT_ROLE_USER_STACK) {
		uint64_t process =
			record_unsigned(stack, tcmd_event_find_field(stack->event, "tgid"));

		name = tcmd_catalog_user_symbol(stack->event->catalog, (uint32_t)process, address,
						NULL);
		length = name ? strlen(name) : 0;
	} else {
		name = catalog_record_symbol(stack, address, &length);
	}
	if (name)
		buf_add(out, name, length);
	else
		buf_add_hex(out, "0x", address, 1);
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
			add_frame(record, element.u, out);
		else if (element.type == TCMD_TYPE_STRING)
			buf_add(out, element.data, element.length);
		else if (element.type == TCMD_TYPE_SIGNED)
			buf_printf(out, "%" PRId64, element.i);
		else
			buf_add_hex(out, "0x", element.u, 1);
	}
}

static void add_other(struct details *details, const struct event_forms *forms,
		      const struct tcmd_record *record, const struct tcmd_field *field,
		      const char *name)
{
	struct buf *text = &details->list.text;
	size_t start = text->len;
	struct tcmd_value value;

	if (field->type == TCMD_TYPE_STRING)
		return details_add_span(details, name, message_field_text(field, record));
	tcmd_field_read(field, record->data, record->size, &value);
	if (typed_event_captures(forms->typed, field)) {
		typed_event_print_field(forms->typed, field, record->data, record->size, text);
	} else if (value.type == TCMD_TYPE_BYTES) {
		char *at = buf_reserve(text, 2 * value.length + DIGITS_ROOM);

		for (size_t i = 0; at && i < value.length; i++)
			buf_commit(text, at = digits_hex(at, (uint8_t)value.data[i], 2));
	} else {
		add_elements(record, field, text);
	}
	push_text(details, name, start);
}

/* Addresses read better in hex, and a viewer's doubles would round them. */
static void add_integer(struct details *details, const char *name, int64_t value, bool in_hex)
{
	size_t start = details->list.text.len;

	if (!in_hex)
		return details_add_number(details, name, value);
	buf_add_hex(&details->list.text, "0x", (uint64_t)value, 1);
	push_text(details, name, start);
}

static void add_number(struct details *details, const struct tcmd_record *record,
		       const struct tcmd_field *field, const char *name)
{
	int64_t value = field_number(field, record->data, record->size);

	if (field->flags & FIELD_POINTER)
		add_integer(details, name,
			    (int64_t)field_unsigned(field, record->data, record->size), true);
	else
		add_integer(details, name, value,
			    field->type == TCMD_TYPE_UNSIGNED && (uint64_t)value >> 53);
}

static const char *lasting_name(struct details *details, const char *name)
{
	const char *kept = intern(&details->names, name, SIZE_MAX);

	details->list.text.failed |= !kept;
	return kept ?: "";
}

void details_add_arguments(struct details *details, const struct tcmd_record *record)
{
	const struct event_forms *forms = record ? forms_of(details, record->event) : NULL;
	struct arguments arguments;

	if (likely(!forms || !arguments_are_recorded(forms->registers, record->size)))
		return;
	if (!arguments_decode(record->event, record->data, record->size, &arguments))
		return add_other(details, forms, record, forms->registers, "args");
	for (unsigned int i = 0; i < arguments.count; i++) {
		const struct argument *argument = &arguments.items[i];

		if (argument->known)
			add_integer(details, lasting_name(details, argument->name), argument->value,
				    !argument->is_signed && (uint64_t)argument->value >> 53);
	}
}

static bool add_words(struct details *details, struct field_span body,
		      const struct tcmd_field *field, const char *name)
{
	struct field_span words = after_name(body, field->name);
	const char *space = memchr(words.data, ' ', words.length);

	if (space)
		words.length = (size_t)(space - words.data);
	if (words.length)
		details_add_span(details, name, words);
	return words.length;
}

/* Return: NULL if @earlier has said the same, and another name if it has said something else. */
static const char *name_after(struct details *details, const struct tcmd_record *record,
			      const struct tcmd_field *field, const char *usual,
			      const struct tcmd_record *earlier)
{
	const struct tcmd_field *same = tcmd_event_find_field(earlier->event, field->name);
	cleanup_buf struct buf name = {};

	if (!same)
		return usual;

	struct field_span now = field_bytes(field, record->data, record->size);
	struct field_span before = field_bytes(same, earlier->data, earlier->size);

	if (now.length == before.length && !memcmp(now.data, before.data, now.length))
		return NULL;
	buf_printf(&name, "end_%s", field->name);
	details->list.text.failed |= name.failed;
	return lasting_name(details, buf_str(&name));
}

static void add_record(struct details *details, const struct tcmd_record *record,
		       const struct tcmd_record *earlier)
{
	if (!record || !record->event)
		return;
	if (event_has_message(record->event))
		return details_add_span(details, "message",
					message_decode(&details->messages, record));

	const struct event_layout *layout = event_layout(record->event);
	const struct event_forms *forms = forms_of(details, record->event);
	struct field_span body = { "", 0 };

	if (forms && forms->has_words)
		body = message_body(&details->messages, record);
	for (unsigned int i = layout->common_count; forms && i < layout->field_count; i++) {
		const struct tcmd_field *field = &layout->fields[i];
		const char *name = forms->of[i].name;

		if (forms->of[i].form == FORM_NONE ||
		    (earlier && !(name = name_after(details, record, field, name, earlier))))
			continue;
		if (forms->of[i].form == FORM_OTHER)
			add_other(details, forms, record, field, name);
		else if (forms->of[i].form == FORM_NUMBER || !add_words(details, body, field, name))
			add_number(details, record, field, name);
	}
	if (forms && forms->registers)
		details_add_arguments(details, record);
}

void details_add_records(struct details *details, const struct tcmd_record *first,
			 const struct tcmd_record *last)
{
	add_record(details, first, NULL);
	add_record(details, last, first);
}

// SPDX-License-Identifier: MIT
/* Records as lists of fields: -R, and what is left when a format cannot be compiled. */
#include "print/event_printer.h"

static bool is_printable(struct field_span text)
{
	for (size_t i = 0; i < text.length; i++) {
		unsigned char c = (unsigned char)text.data[i];

		if ((c < ' ' || c > '~') && (c < '\t' || c > '\r'))
			return false;
	}
	return true;
}

/* An array of bytes is more often an address than a name, so it has to be nothing but text. */
static bool holds_text(const struct tcmd_field *field, struct field_span bytes,
		       struct field_span text)
{
	if (field->type == TCMD_TYPE_STRING)
		return field->flags & (FIELD_TAIL | FIELD_USER_COPY) || is_printable(text);
	if (field->flags & FIELD_USER_COPY || field->element_bytes != 1 || !text.length ||
	    !is_printable(text))
		return false;
	for (size_t i = text.length; i < bytes.length; i++) {
		if (bytes.data[i])
			return false;
	}
	return true;
}

static void add_raw_array(const struct tcmd_field *field, const struct print_run *run,
			  struct buf *out)
{
	struct field_span bytes = field_bytes(field, run->data, run->size);
	struct field_span text = field_span_to_nul(bytes);

	if (field->flags & FIELD_TAIL && field->size)
		bytes.length = MIN(bytes.length, field->size);
	if (holds_text(field, bytes, text)) {
		buf_add(out, text.data, text.length);
		return;
	}
	buf_add_str(out, "ARRAY[");
	for (size_t i = 0; i < bytes.length; i++)
		buf_add_hex(out, i ? ", " : "", (uint8_t)bytes.data[i], 2);
	buf_add_char(out, ']');
}

static void add_raw_number(const struct tcmd_field *field, const struct print_run *run,
			   struct buf *out)
{
	int64_t value = field_number(field, run->data, run->size);
	bool is_signed = field->flags & FIELD_SIGNED;

	if (field->flags & FIELD_POINTER ||
	    (field->flags & FIELD_LONG && (!is_signed || field->size == 4))) {
		buf_add_hex(out, "0x", field_unsigned(field, run->data, run->size), 1);
	} else if (is_signed) {
		if (field->size == 2 && value >= 0 && value < 10)
			buf_add_char(out, ' ');
		buf_add_signed(out, value);
	} else {
		buf_add_unsigned(out, (uint64_t)value);
	}
}

static void add_name(const struct tcmd_field *field, struct buf *out)
{
	buf_add_str(out, field->name);
	buf_add_char(out, '=');
}

static void add_list(const struct tcmd_field *field, const struct print_run *run, struct buf *out)
{
	struct tcmd_value element;

	buf_add_char(out, '{');
	for (size_t i = 0; tcmd_field_read_element(field, run->data, run->size, i, &element); i++) {
		if (i)
			buf_add_char(out, ',');
		if (element.type == TCMD_TYPE_STRING)
			buf_add(out, element.data, element.length);
		else if (element.type == TCMD_TYPE_SIGNED)
			buf_add_signed(out, element.i);
		else if (field->flags & FIELD_LONG)
			buf_add_hex(out, "0x", element.u, 1);
		else
			buf_add_unsigned(out, element.u);
	}
	buf_add_char(out, '}');
}

void print_named_field(const struct tcmd_field *field, const struct print_run *run, struct buf *out)
{
	struct tcmd_value value;

	add_name(field, out);
	tcmd_field_read(field, run->data, run->size, &value);
	if (value.type == TCMD_TYPE_SIGNED)
		buf_add_signed(out, value.i);
	else if (value.type == TCMD_TYPE_UNSIGNED)
		add_raw_number(field, run, out);
	else if (value.type == TCMD_TYPE_STRING)
		buf_add(out, value.data, value.length);
	else if (value.type == TCMD_TYPE_BYTES)
		print_hex_bytes(out, value.data, value.length, ':');
	else
		add_list(field, run, out);
}

void event_printer_print_fields(const struct event_printer *how, const struct print_run *run,
				struct buf *out)
{
	const struct event_layout *layout = event_layout(run->input->event);

	for (size_t i = layout->common_count; i < layout->field_count; i++) {
		if (i > layout->common_count)
			buf_add_char(out, ' ');
		print_named_field(&layout->fields[i], run, out);
	}
}

static bool ends_with_0x(const struct step *step)
{
	return step->literal_length >= 2 &&
	       memcmp(step->literal + step->literal_length - 2, "0x", 2) == 0;
}

static void print_raw(const struct event_printer *how, const struct print_run *run, struct buf *out)
{
	const struct tcmd_event *event = run->input->event;
	const struct event_layout *layout = event_layout(event);
	const struct step *const *steps = how->detail;

	for (size_t i = layout->common_count; i < layout->field_count; i++) {
		const struct tcmd_field *field = &layout->fields[i];

		if (field->flags & FIELD_COPY_STATUS && !field_number(field, run->data, run->size))
			continue;
		buf_add_char(out, ' ');
		add_name(field, out);
		if (event->role == EVENT_ROLE_BPRINT && str_equal(field->name, "buf")) {
			printk_add_message(run, out);
		} else if (steps[i]) {
			if (ends_with_0x(steps[i]))
				buf_add_str(out, "0x");
			step_convert(steps[i], run, out);
		} else if (field_is_number(field)) {
			add_raw_number(field, run, out);
		} else {
			add_raw_array(field, run, out);
		}
	}
}

static bool step_prints(const struct step *step, const struct tcmd_field *field)
{
	const struct expr *argument = step->argument;

	while (argument && argument->kind == EXPR_CAST)
		argument = argument->a;
	return argument && argument->kind == EXPR_FIELD && argument->field == field;
}

/*
 * A number that the format prints directly keeps that conversion. As in stock, each search goes
 * on from the last find, and none follows a find at the very end of the format.
 */
static void match_steps(const struct event_layout *layout, const struct program *program,
			const struct step **steps)
{
	size_t count = program->step_count, next = 0;

	for (size_t i = layout->common_count; i < layout->field_count; i++) {
		for (size_t tried = 0; tried < count && !steps[i]; tried++) {
			size_t at = (next + tried) % count;

			if (step_prints(&program->steps[at], &layout->fields[i])) {
				steps[i] = &program->steps[at];
				next = at + 1;
			}
		}
		if (next == count - 1 && !program->steps[next].literal_length)
			return;
	}
}

bool event_printer_raw(struct event_printer *how, struct compilation *job)
{
	const struct event_layout *layout = event_layout(job->event);
	const struct step **steps = arena_alloc(job->arena, layout->field_count * sizeof(void *));

	if (!steps)
		return false;
	if (how->program && job->event->role != EVENT_ROLE_BPRINT)
		match_steps(layout, how->program, steps);
	how->detail = steps;
	how->print = print_raw;
	return true;
}

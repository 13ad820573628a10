// SPDX-License-Identifier: MIT
/* The fields that a format names but cannot show, for want of a value that only the kernel had. */
#include "print/event_printer.h"

static uint64_t fields_of_program(const struct program *program, const struct event_layout *layout);

static uint64_t fields_of(const struct expr *expr, const struct event_layout *layout)
{
	if (!expr)
		return 0;
	if (expr->kind == EXPR_PROGRAM)
		return fields_of_program(expr->program, layout);

	uint64_t fields = fields_of(expr->a, layout) | fields_of(expr->b, layout) |
			  fields_of(expr->c, layout);
	bool reads_field = expr->kind == EXPR_FIELD || expr->kind == EXPR_ARRAY ||
			   expr->kind == EXPR_STRING_ELEMENT;

	if (reads_field && expr->field - layout->fields < 64)
		fields |= 1ULL << (expr->field - layout->fields);
	return fields;
}

static uint64_t fields_of_program(const struct program *program, const struct event_layout *layout)
{
	uint64_t fields = 0;

	for (size_t i = 0; i < program->step_count; i++)
		fields |= fields_of(program->steps[i].argument, layout);
	return fields;
}

static void print_with_hidden(const struct event_printer *how, const struct print_run *run,
			      struct buf *out)
{
	const struct event_layout *layout = event_layout(run->input->event);
	const char *separator = " [";
	size_t start = out->len;

	program_run(how->program, run, out);
	drop_last_newline(out, start);
	for (uint64_t left = how->hidden_fields; left; left &= left - 1) {
		buf_add_str(out, separator);
		print_named_field(&layout->fields[__builtin_ctzll(left)], run, out);
		separator = " ";
	}
	buf_add_char(out, ']');
}

void event_printer_show_hidden_fields(struct event_printer *how, const struct compilation *job)
{
	if (!how->program || !job->unknown_name[0])
		return;
	how->hidden_fields =
		job->named_fields & ~fields_of_program(how->program, event_layout(job->event));
	if (how->hidden_fields)
		how->print = print_with_hidden;
}

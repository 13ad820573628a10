// SPDX-License-Identifier: MIT
/* The arguments of a kernel function's call, as text. */
#include "event/arguments.h"

#include "event/btf/source.h"
#include "print/event_printer.h"

/* Such as (STRUCT)[0x1:0x2]. Return: false if the registers end within it. */
static bool add_structure(const struct print_run *run, const struct arguments *arguments,
			  const struct argument *argument, struct buf *out)
{
	unsigned int at = argument->first_register;

	buf_add_hex(out, argument->shape.is_union ? "(UNION)[0x" : "(STRUCT)[0x",
		    argument->known && !run->kernel_style ? (uint64_t)argument->value :
							    arguments->registers[at],
		    1);
	for (uint32_t done = run->catalog->long_bytes; done < argument->shape.bytes;
	     done += run->catalog->long_bytes) {
		if (++at == arguments->register_count) {
			buf_add_str(out, ":...]");
			return false;
		}
		buf_add_hex(out, ":0x", arguments->registers[at], 1);
	}
	buf_add_char(out, ']');
	return true;
}

/* The kernel shows the whole register, whatever the size of the type. */
static void add_number(const struct print_run *run, const struct arguments *arguments,
		       const struct argument *argument, struct buf *out)
{
	uint64_t whole = arguments->registers[argument->first_register];
	const char *name = argument_enumerator(argument);

	if (!argument->shape.is_signed && !argument->shape.is_enum)
		buf_add_hex(out, "0x", run->kernel_style ? whole : (uint64_t)argument->value, 1);
	else
		buf_add_signed(out, run->kernel_style ?
					    field_sign_extend(whole, run->catalog->long_bytes) :
					    argument->value);
	if (name)
		buf_printf(out, " [%s]", name);
}

static void add_named(const struct print_run *run, const struct arguments *arguments,
		      struct buf *out)
{
	for (unsigned int i = 0; i < arguments->count; i++) {
		const struct argument *argument = &arguments->items[i];

		buf_add_str(out, i ? ", " : "");
		buf_add_str(out, argument->name);
		buf_add_char(out, '=');
		if (argument->shape.class == CTYPE_STRUCT &&
		    (run->kernel_style || argument->known)) {
			if (!add_structure(run, arguments, argument, out))
				return;
		} else if (argument->known || run->kernel_style) {
			add_number(run, arguments, argument, out);
		} else {
			buf_add_char(out, '?');
		}
	}
	if (arguments->has_more)
		buf_add_str(out, ", ...");
	/* The kernel takes the "..." of a variadic function for a parameter of no known type. */
	else if (arguments->is_variadic && run->kernel_style &&
		 arguments->count < arguments->register_count)
		buf_add_hex(out, ", =?0x", arguments->registers[arguments->count], 1);
	else if (arguments->is_variadic)
		buf_add_str(out, ", ...");
}

void print_arguments(const struct print_run *run, struct buf *out)
{
	struct arguments arguments;

	buf_add_char(out, '(');
	if (arguments_decode(run->input->event, run->data, run->size, &arguments)) {
		add_named(run, &arguments, out);
	} else if (!run->kernel_style || !btf_source_types(run->catalog->btf)->files.count) {
		/* The kernel itself shows nothing for a function that its BTF lacks. */
		for (unsigned int i = 0; i < arguments.register_count; i++)
			buf_add_hex(out, i ? ", 0x" : "0x", arguments.registers[i], 1);
	}
	buf_add_char(out, ')');
}

// SPDX-License-Identifier: MIT
/* trace_printk() records, whose format is a kernel string and whose arguments are packed. */
#include <ctype.h>

#include "event/printk.h"
#include "print/event_printer.h"

struct packed_arguments {
	struct field_span bytes;
	size_t used;
	bool swapped;
};

/* Numbers are aligned to their size, but to no more than four bytes. */
static uint64_t take_number(struct packed_arguments *args, unsigned int bytes)
{
	size_t at = roundup(args->used, MIN(bytes, 4));

	args->used = MIN(at + bytes, args->bytes.length);
	return at + bytes <= args->bytes.length ?
		       field_load(args->bytes.data + at, bytes, args->swapped) :
		       0;
}

static void add_packed_string(struct packed_arguments *args, struct buf *out)
{
	struct field_span text = field_span_to_nul(
		field_clip(args->bytes.data, args->bytes.length, args->used, args->bytes.length));

	args->used = MIN(args->used + text.length + 1, args->bytes.length);
	buf_add(out, text.data, text.length);
}

/* Since Linux 4.16, a %p that reads memory is stored as its text. Before, it was the pointer. */
static bool is_packed_as_text(const struct spec *spec, const struct packed_arguments *args)
{
	return spec->conversion == 'p' && spec->extension[0] &&
	       !strchr("sSfFxKe", spec->extension[0]) && args->used < args->bytes.length &&
	       isprint((unsigned char)args->bytes.data[args->used]);
}

static void add_conversion(const struct print_run *run, struct spec *spec,
			   struct packed_arguments *args, struct buf *out)
{
	size_t start = out->len;

	if (spec->flags & SPEC_STAR_WIDTH)
		spec_set_width(spec, (int32_t)take_number(args, 4));
	if (spec->flags & SPEC_STAR_PRECISION)
		spec_set_precision(spec, (int32_t)take_number(args, 4));

	if (spec->conversion == 's') {
		add_packed_string(args, out);
		spec_fit(spec, start, out);
	} else if (is_packed_as_text(spec, args)) {
		add_packed_string(args, out);
	} else {
		unsigned int bytes = run->wide_printk_numbers ? MAX(spec->bytes, 4) : spec->bytes;

		print_conversion(run, spec, take_number(args, spec->conversion == 'c' ? 1 : bytes),
				 out);
	}
}

static void add_formatted(const struct print_run *run, const char *format, struct field_span packed,
			  struct buf *out)
{
	struct packed_arguments args = { .bytes = packed, .swapped = run->catalog->swapped };

	for (size_t start = out->len; !body_is_too_long(run, start, out);) {
		const char *percent = strchrnul(format, '%');
		struct spec spec;

		buf_add(out, format, (size_t)(percent - format));
		if (!*percent)
			return;
		format = spec_parse(percent + 1, run->catalog->long_bytes, &spec);
		if (spec.conversion == '%')
			buf_add_char(out, '%');
		else if (spec.conversion)
			add_conversion(run, &spec, &args, out);
		else
			buf_add(out, percent, (size_t)(format - percent));
	}
}

enum {
	IP,
	STRING,
	ARGUMENTS
};

static void add_message(const struct event_printer *how, const struct print_run *run,
			struct buf *out)
{
	uint64_t address = field_unsigned(how->fields[STRING], run->data, run->size);
	const struct printk_format *format = printk_find(catalog_printk(run->catalog), address);

	if (!how->fields[ARGUMENTS]) {
		print_kernel_string(run, address, out);
	} else if (format) {
		add_formatted(
			run, format->text,
			field_clip(run->data, run->size, how->fields[ARGUMENTS]->offset, run->size),
			out);
	} else {
		buf_add_hex(out, "(NO FORMAT FOUND at ", address, 1);
		buf_add_char(out, ')');
	}
}

static void print_printk(const struct event_printer *how, const struct print_run *run,
			 struct buf *out)
{
	print_symbol(run, event_printer_number(how, run, IP), SYMBOL_BARE, out);
	buf_add_str(out, ": ");
	add_message(how, run, out);
}

bool event_printer_printk(struct event_printer *how, struct compilation *job)
{
	const struct tcmd_event *event = job->event;

	if (event->role == EVENT_ROLE_BPRINT)
		return event_printer_use(how, event, print_printk, "ip fmt buf");
	return event->role == EVENT_ROLE_BPUTS &&
	       event_printer_use(how, event, print_printk, "ip str");
}

bool printk_add_message(const struct print_run *run, struct buf *out)
{
	const struct tcmd_event *event = run->input->event;
	bool packed = event->role == EVENT_ROLE_BPRINT;
	struct event_printer how = {};
	size_t start = out->len;

	if (!packed && event->role != EVENT_ROLE_BPUTS)
		return false;
	how.fields[STRING] = tcmd_event_find_field(event, packed ? "fmt" : "str");
	how.fields[ARGUMENTS] = packed ? tcmd_event_find_field(event, "buf") : NULL;
	if (!how.fields[STRING])
		return false;
	add_message(&how, run, out);
	drop_last_newline(out, start);
	return true;
}

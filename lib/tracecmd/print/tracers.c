// SPDX-License-Identifier: MIT
/* The records of ftrace's own tracers: functions, call graphs, stacks and raw markers. */
#include <inttypes.h>

#include "event/arguments.h"
#include "event/user_symbols.h"
#include "base/digits.h"
#include "print/event_printer.h"

/* Deeper than any kernel stack, so that a damaged depth cannot flood the output. */
#define MAX_INDENT_LEVELS 1024

static void add_indent(uint64_t levels, size_t spaces_each, struct buf *out)
{
	buf_fill(out, ' ',
		 (int32_t)levels < 0 ? 0 : MIN((uint32_t)levels, MAX_INDENT_LEVELS) * spaces_each);
}

enum {
	FUNCTION_IP,
	FUNCTION_PARENT,
	REPEAT_COUNT,
	REPEAT_DELTA_HIGH,
	REPEAT_DELTA_LOW
};

static void print_function(const struct event_printer *how, const struct print_run *run,
			   struct buf *out)
{
	enum symbol_form form = run->settings.function_offset ? SYMBOL_FUNCTION : SYMBOL_BARE;

	add_indent(run->input->indent, 3, out);
	print_symbol(run, event_printer_number(how, run, FUNCTION_IP), form, out);
	if (unlikely(arguments_are_recorded(how->arguments, run->size)))
		print_arguments(run, out);
	if (!run->settings.function_parent && !run->kernel_style)
		return;
	buf_add_str(out, run->kernel_style ? " <-" : " <-- ");
	print_symbol(run, event_printer_number(how, run, FUNCTION_PARENT), form, out);
}

static void print_repeats(const struct event_printer *how, const struct print_run *run,
			  struct buf *out)
{
	uint64_t delta = event_printer_number(how, run, REPEAT_DELTA_HIGH) << 32 |
			 event_printer_number(how, run, REPEAT_DELTA_LOW);
	uint64_t last_us = (run->input->ts - delta + NS_PER_US / 2) / NS_PER_US;

	print_function(how, run, out);
	buf_add_str(out, run->kernel_style ? " (repeats: " : " (count: ");
	buf_add_unsigned(out, event_printer_number(how, run, REPEAT_COUNT));
	buf_printf(out, "%s last_ts: %5" PRIu64 ".%06" PRIu64 ")", run->kernel_style ? "," : " ",
		   last_us / 1000000, last_us % 1000000);
}

/* An entry's event printer lists its own two fields, and then those of the exit. */
enum {
	GRAPH_FUNCTION,
	GRAPH_DEPTH,
	GRAPH_CALL_TIME,
	GRAPH_RETURN_TIME,
	GRAPH_RESULT,
	GRAPH_CALLER
};

static void add_duration(const struct event_printer *how, const void *exit, size_t size,
			 struct buf *out)
{
	uint64_t ns = field_unsigned(how->fields[GRAPH_RETURN_TIME], exit, size) -
		      field_unsigned(how->fields[GRAPH_CALL_TIME], exit, size);
	char *at = buf_reserve(out, (size_t)3 * DIGITS_ROOM);

	if (!at)
		return;
	*at++ = " +!#$"[(ns > 10 * NS_PER_US) + (ns > 100 * NS_PER_US) + (ns > NS_PER_MS) +
			(ns > NS_PER_S)];
	*at++ = ' ';

	char *number = at;

	at = digits_unsigned(at, ns / NS_PER_US);
	if (at - number < 7) {
		*at++ = '.';
		at = digits_fixed(at, (uint32_t)(ns % NS_PER_US), 3);
	}
	memcpy(at, " us       ", 10); /* NOLINT(bugprone-not-null-terminated-result) */
	at = MAX(at, number + 7) + 4;
	buf_commit(out, mempcpy(at, "|  ", 3));
}

static bool is_error(int64_t result)
{
	return result < 0 && result >= -MAX_ERRNO;
}

static void add_graph_notes(const struct event_printer *how, const struct print_run *run,
			    const void *exit, size_t size, struct buf *out)
{
	const struct rewrite_settings *settings = &run->settings;
	const struct tcmd_field *field = how->fields[GRAPH_RESULT];

	if (settings->graph_depth)
		buf_printf(out, " (%" PRId64 ")",
			   (int64_t)event_printer_number(how, run, GRAPH_DEPTH));
	if (!exit || !field || settings->graph_retval_skip ||
	    !(settings->graph_retval || settings->graph_retval_decimal ||
	      settings->graph_retval_hex))
		return;

	uint64_t result = field_unsigned(field, exit, size);
	int64_t number = field_sign_extend(result, field->element_bytes);

	/* An int fills half of the register. The kernel's text reads its errors in the same way. */
	if (result <= UINT32_MAX && is_error((int32_t)result))
		number = (int32_t)result;
	if (!settings->graph_retval_hex && (settings->graph_retval_decimal || is_error(number)))
		buf_printf(out, " (ret=%" PRId64 ")", number);
	else
		buf_printf(out, " (ret=0x%" PRIx64 ")", result);
}

static inline void add_graph_function(const struct event_printer *how, const struct print_run *run,
				      struct buf *out)
{
	print_symbol(run, event_printer_number(how, run, GRAPH_FUNCTION),
		     run->kernel_style ? SYMBOL_NAME : SYMBOL_GRAPH, out);
}

static void print_graph_entry(const struct event_printer *how, const struct print_run *run,
			      struct buf *out)
{
	const void *exit = how->fields[GRAPH_RETURN_TIME] ? run->input->exit_data : NULL;

	if (exit)
		add_duration(how, exit, run->input->exit_size, out);
	else
		buf_add_str(out, "             |  ");
	add_indent(event_printer_number(how, run, GRAPH_DEPTH), 2, out);
	add_graph_function(how, run, out);
	if (unlikely(arguments_are_recorded(how->arguments, run->size))) {
		print_arguments(run, out);
		buf_add_str(out, exit ? ";" : " {");
	} else if (exit) {
		buf_add_str(out, "();");
	} else {
		buf_add_str(out, "() {");
	}
	if (unlikely(how->fields[GRAPH_CALLER])) {
		buf_add_str(out, " /* <-");
		print_symbol(run, event_printer_number(how, run, GRAPH_CALLER),
			     run->kernel_style ? SYMBOL_OFFSET : SYMBOL_BARE, out);
		buf_add_str(out, " */");
	}
	add_graph_notes(how, run, exit, run->input->exit_size, out);
}

static void print_graph_exit(const struct event_printer *how, const struct print_run *run,
			     struct buf *out)
{
	add_duration(how, run->data, run->size, out);
	add_indent(event_printer_number(how, run, GRAPH_DEPTH), 2, out);
	buf_add_char(out, '}');
	if (run->settings.graph_tail || run->input->names_exit) {
		buf_add_str(out, " /* ");
		add_graph_function(how, run, out);
		buf_add_str(out, " */");
	}
	add_graph_notes(how, run, run->data, run->size, out);
}

#define GRAPH_EXIT_FIELDS "func depth calltime rettime ?retval"

static bool event_printer_graph_entry(struct event_printer *how, const struct tcmd_event *event)
{
	const struct tcmd_event *exit =
		catalog_event_by_name(event->catalog, "ftrace", "funcgraph_exit");

	if (exit && event_printer_use(how, exit, how->print, GRAPH_EXIT_FIELDS))
		how->role = PRINT_ROLE_GRAPH_ENTRY;
	else
		how->fields[GRAPH_RETURN_TIME] = NULL;
	how->fields[GRAPH_CALLER] = tcmd_event_find_field(event, "retaddr");
	if (event_printer_use(how, event, print_graph_entry, "func depth"))
		return true;
	how->role = PRINT_ROLE_NONE;
	return false;
}

/* Frames are longs, whatever type the format declares, and run to the end of the record. */
static bool read_frame(const struct event_printer *how, const struct print_run *run, size_t index,
		       uint64_t *ret)
{
	unsigned int bytes = run->catalog->long_bytes;
	size_t offset = how->fields[0]->offset + index * bytes;

	if (offset + bytes > run->size)
		return false;
	*ret = field_load((const char *)run->data + offset, bytes, run->catalog->swapped);
	return field_sign_extend(*ret, bytes) != -1;
}

static void print_kernel_stack(const struct event_printer *how, const struct print_run *run,
			       struct buf *out)
{
	/* Some kernels leave room for eight frames and fill fewer, with no mark at the end. */
	uint64_t count = how->fields[1] ? event_printer_number(how, run, 1) : 0;
	uint64_t address;

	buf_add_str(out, run->kernel_style ? "<stack trace>" : "<stack trace >");
	for (size_t i = 0; (!count || i < count) && read_frame(how, run, i, &address); i++) {
		buf_add_str(out, run->kernel_style ? "\n => " : "\n=> ");
		print_symbol(run, address, run->kernel_style ? SYMBOL_BARE : SYMBOL_FRAME, out);
	}
}

/* In another recorder's file, the address of the mark is just what lay on the stack. */
static bool is_marked_cut(const struct event_printer *how, const struct print_run *run)
{
	return user_symbols_find(catalog_user_symbols(run->catalog),
				 (uint32_t)event_printer_number(how, run, 1), USER_STACK_CUT, NULL);
}

static void print_user_stack(const struct event_printer *how, const struct print_run *run,
			     struct buf *out)
{
	uint64_t address;

	buf_add_str(out, "<user stack trace>");
	for (size_t i = 0; read_frame(how, run, i, &address) && address; i++) {
		if (address == USER_STACK_CUT && is_marked_cut(how, run)) {
			buf_add_str(out, "\n => " USER_STACK_CUT_NAME);
			break;
		}
		buf_add_hex(out, "\n =>  <", address, 2 * run->catalog->long_bytes);
		buf_add_char(out, '>');
	}
}

/* With no saved name for any frame, the stack is left as its format has it. */
static void print_named_user_stack(const struct event_printer *how, const struct print_run *run,
				   struct buf *out)
{
	struct user_symbols *symbols = catalog_user_symbols(run->catalog);
	uint32_t process = (uint32_t)event_printer_number(how, run, 1);
	size_t start = out->len;
	bool named = false;
	uint64_t address, offset;

	buf_add_str(out, "<user stack trace>");
	for (size_t i = 0; read_frame(how, run, i, &address) && address; i++) {
		const char *name = user_symbols_find(symbols, process, address, &offset);

		if (name && address == USER_STACK_CUT)
			buf_printf(out, "\n=> %s", name);
		else if (name)
			buf_printf(out, "\n=> %s+0x%" PRIx64 " (%" PRIx64 ")", name, offset,
				   address);
		else
			buf_add_hex(out, "\n=> ", address, 1);
		named |= name != NULL;
	}
	if (!named && how->program) {
		out->len = start;
		program_run(how->program, run, out);
	}
}

static void print_raw_marker(const struct event_printer *how, const struct print_run *run,
			     struct buf *out)
{
	struct field_span bytes =
		field_clip(run->data, run->size, how->fields[1]->offset, run->size);

	buf_add_hex(out, "# ", event_printer_number(how, run, 0), 1);
	if (run->kernel_style)
		buf_add_str(out, " buf:");
	if (bytes.length)
		buf_add_char(out, ' ');
	print_hex_bytes(out, bytes.data, bytes.length, ' ');
}

static bool event_printer_function(struct event_printer *how, const struct compilation *job,
				   const struct rewrite_settings *settings)
{
	bool repeats = job->event->role == EVENT_ROLE_FUNC_REPEATS;

	if (!event_printer_use(how, job->event, repeats ? print_repeats : print_function,
			       repeats ? "ip parent_ip count top_delta_ts bottom_delta_ts" :
					 "ip parent_ip"))
		return false;
	if (settings->function_indent && !job->kernel_style)
		how->role = PRINT_ROLE_FUNCTION;
	return true;
}

bool event_printer_tracer(struct event_printer *how, struct compilation *job,
			  const struct rewrite_settings *settings)
{
	const struct tcmd_event *event = job->event;

	how->arguments = arguments_field(event);
	switch (event->role) {
	case EVENT_ROLE_FUNCTION:
	case EVENT_ROLE_FUNC_REPEATS:
		return event_printer_function(how, job, settings);
	case EVENT_ROLE_GRAPH_ENTRY:
		return event_printer_graph_entry(how, event);
	case EVENT_ROLE_GRAPH_EXIT:
		return event_printer_use(how, event, print_graph_exit, GRAPH_EXIT_FIELDS);
	case EVENT_ROLE_KERNEL_STACK:
		return event_printer_use(how, event, print_kernel_stack, "caller ?size");
	case EVENT_ROLE_USER_STACK:
		return event_printer_use(
			how, event, job->kernel_style ? print_user_stack : print_named_user_stack,
			"caller tgid");
	default:
		return str_equal(event->system, "ftrace") && str_equal(event->name, "raw_data") &&
		       event_printer_use(how, event, print_raw_marker, "id buf");
	}
}

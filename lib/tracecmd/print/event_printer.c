// SPDX-License-Identifier: MIT
#include "print/event_printer.h"

#include <stdio.h>

void event_printer_print_program(const struct event_printer *how, const struct print_run *run,
				 struct buf *out)
{
	program_run(how->program, run, out);
}

bool event_printer_use(struct event_printer *how, const struct tcmd_event *event,
		       event_printer_print_fn *print, const char *names)
{
	for (size_t i = 0; *names && i < EVENT_PRINTER_MAX_FIELDS; i++) {
		bool optional = *names == '?';
		size_t length = strcspn(names += optional, " ");
		char name[32];

		(void)snprintf(name, sizeof(name), "%.*s", (int)length, names);
		how->fields[i] = tcmd_event_find_field(event, name);
		if (!how->fields[i] && !optional)
			return false;
		names += length + (names[length] == ' ');
	}
	how->print = print;
	return true;
}

/* Some formats have quotes inside their string that nothing escapes: "name="%s" n=%d", ... */
static const struct program *compile_with_inner_quotes(struct compilation *job, const char *text)
{
	const char *end = *text == '"' ? strstr(text + 1, "\", ") : NULL;
	cleanup_buf struct buf escaped = {};

	if (!end || token_after(token_scan(text)).kind != '%')
		return NULL;
	for (const char *at = text; at < end; at++) {
		if (*at == '"' && at > text && at[-1] != '\\')
			buf_add_char(&escaped, '\\');
		buf_add_char(&escaped, *at);
	}
	buf_add_str(&escaped, end);
	return compile_format(job, buf_str(&escaped));
}

bool event_printer_compile(struct event_printer *how, struct compilation *job, const char *text)
{
	const struct program *program =
		compile_format(job, text) ?: compile_with_inner_quotes(job, text);

	if (program) {
		how->program = program;
		how->print = event_printer_print_program;
	}
	return program;
}

// SPDX-License-Identifier: MIT
/*
 * Probes and synthetic events. The kernel prints these by its own code, and makes up a print
 * format that comes close. These edits of that format close the gap.
 */
#include "event/btf/facts.h"
#include "event/typed.h"
#include "print/event_printer.h"

static void print_typed(const struct event_printer *how, const struct print_run *run,
			struct buf *out)
{
	typed_event_print(how->typed, run->data, run->size, out);
}

bool event_printer_typed(struct event_printer *how, const struct tcmd_event *event)
{
	how->typed = typed_event_create(event);
	return how->typed && event_printer_use(how, event, print_typed, "");
}

struct edit {
	const char *from, *to;
};

/* Copies @length bytes of @text, making the first edit that applies at each place. */
static void add_edited(const char *text, size_t length, const struct edit *edits, struct buf *out)
{
	for (const char *end = text + length; text < end;) {
		const struct edit *edit = edits;

		while (edit->from && !str_has_prefix(text, edit->from))
			edit++;
		if (edit->from) {
			buf_add_str(out, edit->to);
			text += strlen(edit->from);
		} else {
			buf_add_char(out, *text++);
		}
	}
}

static bool is_probe(const struct tcmd_event *event)
{
	const char *format = event_layout(event)->print_format;

	/* A probe on an event has no address, and so its format begins with a space. */
	return tcmd_event_find_field(event, "__probe_ip") ||
	       tcmd_event_find_field(event, "__probe_func") ||
	       (str_has_prefix(format, "\" ") && strstr(format, "=\\\"%s\\\""));
}

static bool has_user_copies(const struct tcmd_event *event)
{
	const struct event_layout *layout = event_layout(event);

	return layout->field_count &&
	       layout->fields[layout->field_count - 1].flags & FIELD_COPY_STATUS;
}

/* The kernel says which event a probe is set on, and only the recorder can have noted that. */
static void add_attached_event(const struct compilation *job, const char **format, struct buf *out)
{
	struct field_span source = facts_probe_source(job->facts, job->event->id);

	if (!source.length || !str_has_prefix(*format, "\"") ||
	    strspn(source.data, IDENTIFIER_CHARACTERS "-.") < source.length)
		return;
	buf_printf(out, "\"(%.*s)", (int)source.length, source.data);
	++*format;
}

bool event_printer_probe(struct event_printer *how, struct compilation *job)
{
	/* Stock's style starts at the first edit of strings. */
	static const struct edit probe_edits[] = {
		{ "\"(%lx)", "\"(%pS)" },
		{ "\"(%lx <- %lx)", "\"(%pS <- %s)" },
		{ "REC->__probe_func, REC->__probe_ret_ip",
		  "REC->__probe_ret_ip, rewrite_bare_symbol(REC->__probe_func)" },
		{ "\\\"%s\\\"", "%s" },
		{ "__get_str(", "rewrite_probe_string(" },
		{},
	};
	static const struct edit synthetic_edits[] = { { ", ", " " }, {} };
	const char *format = event_layout(job->event)->print_format;
	cleanup_buf struct buf edited = {};

	if (job->kernel_style)
		add_attached_event(job, &format, &edited);
	if (edited.len || is_probe(job->event) ||
	    (!job->kernel_style && has_user_copies(job->event))) {
		add_edited(format, strlen(format), probe_edits + (job->kernel_style ? 0 : 3),
			   &edited);
	} else if (job->kernel_style && str_equal(job->event->system, "synthetic")) {
		struct token string = token_scan(format);

		add_edited(string.text, string.length, synthetic_edits, &edited);
		buf_add_str(&edited, string.text + string.length);
	} else {
		return false;
	}
	return event_printer_compile(how, job, buf_str(&edited));
}

/* SPDX-License-Identifier: MIT */
/*
 * What a text report works out once per kernel, buffer and event type, so that each line only has
 * to copy it. The reporting thread builds it; workers read the parts that their lines point to.
 */
#ifndef OUTPUT_REPORT_STYLE_H
#define OUTPUT_REPORT_STYLE_H

#include <tracereel/report.h>

#include "cursor/calendar.h"
#include "cursor/cursor.h"
#include "print/print.h"

/* A label shorter than this is copied in one fixed-size move. */
#define LABEL_COPY_BYTES 32

enum line_role {
	LINE_PLAIN,
	LINE_FUNCTION, /* indented; fields: ip, parent_ip */
	LINE_GRAPH_ENTRY, /* may fold; fields: func */
	LINE_FLOW_ENTRY, /* fields: func, depth */
	LINE_FLOW_EXIT, /* fields: func, depth, calltime, rettime */
};

struct event_style {
	enum line_role role;
	const struct tcmd_field *fields[4];
	const struct tcmd_event *exit_event; /* of a LINE_GRAPH_ENTRY */
	const struct tcmd_field *exit_func;
	const struct tcmd_field *extra_flags[2]; /* further digits of the flags column, or NULL */
	bool ordered; /* its body must be printed in order, on the reporting thread */
	bool repeats; /* see print_set_needs_only_fields() */
	bool names_exits; /* it is the exit of function_graph, and the trace has no entries */
	bool multiline; /* newlines in its body are layout, not data */
	size_t label_length;
	char label[]; /* " name: " and its padding */
};

/* It may write LABEL_COPY_BYTES, even for a shorter one. */
static inline char *style_put_label(const struct event_style *event, char *at)
{
	if (likely(event->label_length <= LABEL_COPY_BYTES))
		memcpy(at, event->label, LABEL_COPY_BYTES);
	else
		memcpy(at, event->label, event->label_length);
	return at + event->label_length;
}

struct kernel_style {
	const struct tcmd_catalog *catalog;
	struct print_set *printers;
	size_t printers_index; /* of the kernel that owns them: this one or an earlier one */
	struct event_style **events; /* by event index, then one for unknown events */
};

struct buffer_style {
	struct kernel_style *kernel;
	size_t kernel_index;
	char *prefix; /* names the input or instance; empty if there is just one */
	size_t prefix_length;
	bool in_seconds; /* and not as a count or a date */
	bool diff_in_us;
};

struct style {
	const struct tcmd_report_opts *opts;
	const struct selection *selection;
	struct calendar calendar;
	struct kernel_style *kernels; /* as the selection's scopes */
	size_t kernel_count;
	struct buffer_style *buffers; /* as its buffers */
	size_t buffer_count;
};

/* Start from zeros; call style_deinit() whatever the result. */
struct tcmd_error *style_init(struct style *style, const struct tcmd_cursor *cursor,
			      const struct tcmd_report_opts *opts);
void style_deinit(struct style *style);

static inline const struct buffer_style *style_of_buffer(const struct style *style,
							 const struct tcmd_buffer *buffer)
{
	const struct selection *selection = style->selection;

	return &style->buffers[selection_find_buffer(selection, buffer) - selection->buffers.items];
}

struct event_style *style_make_event(const struct style *style, const struct kernel_style *kernel,
				     const struct tcmd_event *event);

/* @event may be NULL. Return: NULL without memory. */
static inline const struct event_style *style_of_event(const struct style *style,
						       const struct kernel_style *kernel,
						       const struct tcmd_event *event)
{
	struct event_style **known =
		&kernel->events[event ? event->index : kernel->catalog->event_count];

	if (unlikely(!*known))
		*known = style_make_event(style, kernel, event);
	return *known;
}

#endif

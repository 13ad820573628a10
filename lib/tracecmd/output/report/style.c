// SPDX-License-Identifier: MIT
#include "output/report/style.h"

#include <stdio.h>

#include "output/report/lone_exits.h"

#define NAME_COLUMNS 20

/* Return: whether @event has all of the NULL-terminated @names. */
static bool find_fields(struct event_style *style, const struct tcmd_event *event,
			const char *const *names)
{
	for (size_t i = 0; names[i]; i++)
		if (!(style->fields[i] = tcmd_event_find_field(event, names[i])))
			return false;
	return true;
}

#define FIND_FIELDS(style, event, ...) \
	find_fields(style, event, (const char *const[]){ __VA_ARGS__, NULL })

static enum line_role find_role(struct event_style *style, const struct tcmd_event *event,
				enum print_role print_role, const struct tcmd_report_opts *opts)
{
	if (opts->flow && event->role == EVENT_ROLE_GRAPH_ENTRY &&
	    FIND_FIELDS(style, event, "func", "depth"))
		return LINE_FLOW_ENTRY;
	if (opts->flow && event->role == EVENT_ROLE_GRAPH_EXIT &&
	    FIND_FIELDS(style, event, "func", "depth", "calltime", "rettime"))
		return LINE_FLOW_EXIT;
	if (print_role == PRINT_ROLE_FUNCTION && FIND_FIELDS(style, event, "ip", "parent_ip"))
		return LINE_FUNCTION;
	if (print_role == PRINT_ROLE_GRAPH_ENTRY && FIND_FIELDS(style, event, "func")) {
		style->exit_event =
			catalog_event_by_name(event->catalog, "ftrace", "funcgraph_exit");
		if (style->exit_event)
			style->exit_func = tcmd_event_find_field(style->exit_event, "func");
		return style->exit_func ? LINE_GRAPH_ENTRY : LINE_PLAIN;
	}
	return LINE_PLAIN;
}

static bool lacks_entries(const struct style *style, const struct kernel_style *kernel)
{
	if (print_set_had_threshold(kernel->printers))
		return true;
	vec_for_each(selected, &style->selection->buffers) {
		if (selected->scope->catalog == kernel->catalog)
			return trace_has_only_exits(selected->buffer->reader,
						    selected->buffer->catalog);
	}
	return false;
}

struct event_style *style_make_event(const struct style *style, const struct kernel_style *kernel,
				     const struct tcmd_event *event)
{
	const char *name = event ? event->name : "(NULL)";
	size_t length = strlen(name);
	size_t room = length + sizeof(" : ") + LABEL_COPY_BYTES;
	struct event_style *made = calloc(1, sizeof(*made) + room);

	if (!made)
		return NULL;
	made->label_length = (size_t)snprintf(made->label, room, " %s: %*s", name,
					      (int)(NAME_COLUMNS - MIN(length, NAME_COLUMNS)), "");
	if (!event)
		return made;

	enum print_role print_role = print_set_role(kernel->printers, event);

	made->role = find_role(made, event, print_role, style->opts);
	made->names_exits = event->role == EVENT_ROLE_GRAPH_EXIT && lacks_entries(style, kernel);
	made->ordered = print_role == PRINT_ROLE_ORDERED;
	/* Kernels that share printers may differ in whether exits are named. */
	made->repeats = event->role != EVENT_ROLE_GRAPH_EXIT &&
			print_set_needs_only_fields(kernel->printers, event);
	made->multiline = event->role == EVENT_ROLE_KERNEL_STACK ||
			  event->role == EVENT_ROLE_USER_STACK ||
			  strstr(event_layout(event)->print_format, "\\n");
	made->extra_flags[0] = tcmd_event_find_field(event, "common_migrate_disable");
	made->extra_flags[1] = tcmd_event_find_field(event, "common_lock_depth");
	return made;
}

static bool owns_printers(const struct style *style, const struct kernel_style *kernel)
{
	return kernel == &style->kernels[kernel->printers_index];
}

static struct tcmd_error *init_kernel(struct style *style, struct kernel_style *kernel,
				      struct tcmd_catalog *catalog)
{
	kernel->catalog = catalog;
	kernel->printers_index = (size_t)(kernel - style->kernels);
	kernel->events = calloc(catalog->event_count + 1, sizeof(struct event_style *));
	if (!kernel->events)
		return error_nomem();
	for (const struct kernel_style *owner = style->kernels; owner < kernel; owner++) {
		if (owns_printers(style, owner) && print_set_serves(owner->printers, catalog)) {
			kernel->printers = owner->printers;
			kernel->printers_index = owner->printers_index;
			return NULL;
		}
	}
	return print_set_for_report(catalog, style->opts, &kernel->printers);
}

static const char *shown_name(const struct tcmd_cursor *cursor, const struct tcmd_buffer *buffer)
{
	if (buffer->index || cursor->reader_count == 1)
		return buffer->name;
	return basename(tcmd_reader_path(buffer->reader));
}

static struct tcmd_error *init_buffer(struct style *style, const struct tcmd_cursor *cursor,
				      size_t index, int name_columns)
{
	const struct selected_buffer *selected = &cursor->selection.buffers.items[index];
	const struct tcmd_reader *reader = selected->buffer->reader;
	struct buffer_style *buffer = &style->buffers[index];
	const char *name = shown_name(cursor, selected->buffer);
	struct buf prefix = {};

	while (style->kernels[buffer->kernel_index].catalog != selected->scope->catalog)
		buffer->kernel_index++;
	buffer->kernel = &style->kernels[buffer->kernel_index];
	buffer->in_seconds = reader->clock.in_seconds && !style->calendar.is_on;
	buffer->diff_in_us = !style->opts->nanoseconds && !reader->opts.ts_hz &&
			     dat_meta_option(reader->meta, DAT_OPT_TRACECLOCK);
	if (name_columns)
		buf_printf(&prefix, "%*s%s ", name_columns, name, *name ? ":" : " ");
	buffer->prefix_length = prefix.len;
	buffer->prefix = buf_take(&prefix);
	return buffer->prefix ? NULL : error_nomem();
}

struct tcmd_error *style_init(struct style *style, const struct tcmd_cursor *cursor,
			      const struct tcmd_report_opts *opts)
{
	const struct selection *selection = &cursor->selection;
	size_t name_columns = 0;

	style->opts = opts;
	style->selection = selection;
	if (opts->calendar)
		TRY(calendar_open(cursor, &style->calendar));
	style->kernels = calloc(selection->scopes.count, sizeof(*style->kernels));
	style->buffers = calloc(selection->buffers.count, sizeof(*style->buffers));
	if (!style->kernels || !style->buffers)
		return error_nomem();
	style->kernel_count = selection->scopes.count;
	style->buffer_count = selection->buffers.count;
	for (size_t i = 0; i < style->kernel_count; i++)
		TRY(init_kernel(style, &style->kernels[i], selection->scopes.items[i]->catalog));
	for (size_t i = 0; i < style->kernel_count; i++)
		vec_for_each(other, &selection->scopes)
			TRY(print_set_link_guest(style->kernels[i].printers, (*other)->catalog));
	vec_for_each(selected, &selection->buffers)
		name_columns = MAX(name_columns, strlen(shown_name(cursor, selected->buffer)));
	for (size_t i = 0; i < style->buffer_count; i++)
		TRY(init_buffer(style, cursor, i, (int)name_columns));
	return NULL;
}

void style_deinit(struct style *style)
{
	for (size_t i = 0; i < style->kernel_count; i++) {
		struct kernel_style *kernel = &style->kernels[i];

		for (size_t j = 0; kernel->events && j <= kernel->catalog->event_count; j++)
			free(kernel->events[j]);
		free(kernel->events);
		if (owns_printers(style, kernel))
			print_set_destroy(kernel->printers);
	}
	for (size_t i = 0; i < style->buffer_count; i++)
		free(style->buffers[i].prefix);
	free(style->kernels);
	free(style->buffers);
}

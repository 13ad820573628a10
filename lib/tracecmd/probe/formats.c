/* SPDX-License-Identifier: MIT */
/*
 * The formats that a file gets for probes. Hidden fields are left out, and two of
 * their places are used again: for a capture's true extent, and for a status.
 */
#include <stdio.h>

#include "base/cleanup.h"
#include "event/catalog.h"
#include "event/probe_origin.h"
#include "event/symbols.h"
#include "event/typed.h"
#include "probe/state.h"

static struct tcmd_error *find_part(const struct tcmd_event *format, const char *name,
				    const char *suffix, struct tcmd_field *ret)
{
	char whole[2 * SITE_NAME_BYTES];

	snprintf(whole, sizeof(whole), "%s%s", name, suffix);

	const struct tcmd_field *field = tcmd_event_find_field(format, whole);

	if (!field)
		return error_new(UNSUPPORTED, "the kernel gave %s no field %s", format->name,
				 whole);
	*ret = *field;
	return NULL;
}

static struct tcmd_error *find_layout(const struct tcmd_event *format, const struct fetch *fetch,
				      struct fetch_layout *layout)
{
	char suffix[16];

	for (unsigned int i = 0; i < fetch->nr_loads; i++) {
		snprintf(suffix, sizeof(suffix), HIDDEN_MARK "g%u", i);
		TRY(find_part(format, fetch->name, suffix, &layout->guards[i]));
	}
	if (fetch->kind != FETCH_CAPTURE)
		return find_part(format, fetch->name, "", &layout->value);
	TRY(find_part(format, fetch->name, HIDDEN_MARK "0", &layout->value));
	TRY(find_part(format, fetch->name, "_addr", &layout->address));
	if (fetch->string_count)
		TRY(find_part(format, fetch->name, HIDDEN_MARK "s0", &layout->strings));
	TRY(find_part(format, fetch->name, HIDDEN_MARK "a", &layout->first));
	return find_part(format, fetch->name, HIDDEN_MARK "z", &layout->last);
}

static struct tcmd_error *find_layouts(struct probes *probes, struct probe_event *event,
				       const struct tcmd_event *format)
{
	event->layouts = calloc(event->fetches.list.count + 1, sizeof(*event->layouts));
	if (!event->layouts)
		return error_nomem();
	for (size_t i = 0; i < event->fetches.list.count; i++)
		TRY(find_layout(format, &event->fetches.list.items[i], &event->layouts[i]));
	event->thread = *event_layout(format)->pid;
	if (probe_event_has_guards(event)) {
		TRY(find_part(format, GUARD_CONTROL, "", &event->control));
		TRY(find_part(format, GUARD_ROOM, "", &event->room));
	} else if (!event->samples && !process_test_is_set(&event->process)) {
		return NULL;
	}

	struct map_entry *entry = map_put(&probes->by_id, format->id);

	if (!entry)
		return error_nomem();
	entry->ptr = event;
	return NULL;
}

static bool declares_hidden_field(const struct probe_event *event, const char *line, size_t length)
{
	char hidden[SITE_NAME_BYTES + 8] = " guard" HIDDEN_MARK;

	if (memmem(line, length, hidden, strlen(hidden)))
		return true;
	for (size_t i = 0; i < event->fetches.list.count; i++) {
		snprintf(hidden, sizeof(hidden), " %s" HIDDEN_MARK,
			 event->fetches.list.items[i].name);
		if (memmem(line, length, hidden, strlen(hidden)))
			return true;
	}
	return false;
}

/* Copies the text up to the end of its last field. */
static void copy_fields(const struct probe_event *event, const char *text, struct buf *out)
{
	while (*text && !str_has_prefix(text, "\nprint fmt:")) {
		size_t length = strcspn(text, "\n");

		length += text[length] == '\n';
		if (!declares_hidden_field(event, text, length))
			buf_add(out, text, length);
		text += length;
	}
}

static void declare_new_fields(const struct fetch *fetch, const struct fetch_layout *layout,
			       struct buf *out)
{
	const struct tcmd_field *status = layout->guards;

	if (fetch->kind == FETCH_CAPTURE) {
		buf_printf(out, "\tfield:__data_loc u8[] %s;\toffset:%u;\tsize:4;\tsigned:0;\n",
			   fetch->name, layout->first.offset);
		status = &layout->last;
	} else if (fetch->kind != FETCH_NUMBER || !fetch->nr_loads) {
		return;
	}
	buf_printf(out, "\tfield:u32 %s_status;\toffset:%u;\tsize:4;\tsigned:0;\n", fetch->name,
		   status->offset);
}

static const char *conversion(const struct fetch *fetch)
{
	if (fetch->kind != FETCH_NUMBER)
		return "%s";
	if (strchr("xp", *fetch->description))
		return "0x%llx";
	if (*fetch->kernel_type != 's')
		return "%llu";
	return str_equal(fetch->kernel_type, "s64") ? "%lld" : "%d";
}

static void write_argument(const char *name, enum fetch_kind kind, struct buf *out)
{
	if (kind == FETCH_CAPTURE)
		buf_printf(out,
			   ", __print_hex(__get_dynamic_array(%s), __get_dynamic_array_len(%s))",
			   name, name);
	else
		buf_printf(out, kind == FETCH_STRING ? ", __get_str(%s)" : ", REC->%s", name);
}

/* For readers that know nothing of descriptions, and then the description. */
static void write_print_format(const struct probe_event *event, const struct event_layout *layout,
			       struct buf *out)
{
	const struct fetch *fetches = event->fetches.list.items;
	size_t count = event->fetches.list.count;
	cleanup_buf struct buf arguments = {};

	buf_add_str(out, "\nprint fmt: \"");
	for (size_t i = 0; i < count; i++) {
		buf_printf(out, "%s%s=%s", i ? " " : "", fetches[i].name, conversion(&fetches[i]));
		write_argument(fetches[i].name, fetches[i].kind, &arguments);
	}
	for (unsigned int i = 0; i < layout->field_count; i++) {
		const struct tcmd_field *field = &layout->fields[i];

		if (!(field->flags & FIELD_USER_COPY))
			continue;
		buf_printf(out, " %s=%%s", field->name);
		write_argument(field->name,
			       field->type == TCMD_TYPE_STRING ? FETCH_STRING : FETCH_CAPTURE,
			       &arguments);
	}
	buf_printf(out, "%%.0s\"%s", buf_str(&arguments));
	out->failed |= arguments.failed;
	buf_add_str(out, ", \"" TYPED_MARK);
	for (size_t i = 0; i < count; i++)
		buf_printf(out, "%s%s=%s", i ? " " : "", fetches[i].name, fetches[i].description);
	buf_add_str(out, "\"\n");
}

static struct tcmd_error *add_typed_format(struct probes *probes, struct probe_event *event,
					   const struct tcmd_event *format, struct dat_meta *meta)
{
	cleanup_buf struct buf text = {};

	TRY(find_layouts(probes, event, format));
	copy_fields(event, format->format, &text);
	for (size_t i = 0; i < event->fetches.list.count; i++)
		declare_new_fields(&event->fetches.list.items[i], &event->layouts[i], &text);
	write_print_format(event, event_layout(format), &text);
	TRY(buf_error(&text));
	return dat_meta_add_format(meta, event->buffer ? format->system : PROBE_SYSTEM, text.data,
				   text.len);
}

static struct tcmd_error *add_format(struct probes *probes, const struct tcmd_event *format,
				     struct dat_meta *meta, struct buf *origins)
{
	struct probe_event *typed = NULL;

	vec_for_each(event, &probes->events) {
		if (!str_equal(event->name, format->name) ||
		    !str_equal(event->system, format->system))
			continue;
		buf_printf(origins, "%u %s\n", format->id, event->spec);
		if (event->typed)
			typed = event;
	}
	if (typed)
		return add_typed_format(probes, typed, format, meta);
	return dat_meta_add_format(meta, format->system, format->format, format->format_bytes);
}

static struct tcmd_error *learn_stacks(struct probes *probes, const struct tcmd_catalog *catalog)
{
	const struct tcmd_event *kernel = catalog_event_by_name(catalog, "ftrace", "kernel_stack");
	const struct tcmd_event *user = catalog_event_by_name(catalog, "ftrace", "user_stack");
	struct symbol symbol;

	if (!kernel)
		return NULL;
	probes->kernel_stack_id = kernel->id;
	probes->user_stack_id = user ? user->id : 0;
	for (size_t i = 0; probes->sample_period_ns && i < TIMER_INTERRUPT_ENTRIES; i++) {
		if (!symbols_find_name(catalog_symbols(catalog), timer_interrupt_entries[i],
				       &symbol))
			continue;
		probes->interrupt_entries[i].start = symbol.address;
		probes->interrupt_entries[i].bytes = symbol.size;
	}
	TRY(find_part(kernel, "size", "", &probes->stack_size));
	return find_part(kernel, "caller", "", &probes->stack_frames);
}

struct tcmd_error *probes_rewrite_formats(struct probes *probes, struct dat_meta *meta)
{
	cleanup_dat_meta struct dat_meta *before = NULL;
	cleanup_with(catalog_destroy) struct tcmd_catalog *catalog = NULL;
	cleanup_buf struct buf origins = {};

	if (!probes)
		return NULL;
	TRY(dat_meta_copy(meta, &before));
	TRY(catalog_create(before, &catalog));
	dat_meta_clear_formats(meta);
	for (size_t i = 0; i < catalog->event_count; i++)
		TRY(add_format(probes, &catalog->events[i], meta, &origins));
	TRY(learn_stacks(probes, catalog));
	TRY(buf_error(&origins));
	return dat_meta_set_blob(meta, PROBE_ORIGIN_TAG, buf_str(&origins), origins.len);
}

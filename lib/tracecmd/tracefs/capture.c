// SPDX-License-Identifier: MIT
/* Copying what a reader will need from the running kernel into a file's metadata. */
#include <stdio.h>
#include <sys/utsname.h>

#include "base/io.h"
#include "event/btf/facts.h"
#include "trace-dat/meta/options.h"
#include "tracefs/inventory.h"
#include "tracefs/setup.h"

static struct tcmd_error *capture_text(struct dat_meta *meta, enum dat_text_id id, const char *path)
{
	cleanup_buf struct buf text = {};

	if (ftrace_exists(path))
		TRY(ftrace_read(path, &text));
	return dat_meta_set_text(meta, id, buf_str(&text), text.len);
}

/* Stores the formats of @events, and of the ftrace system, whose events any buffer can hold. */
static struct tcmd_error *store_formats(struct names *events, struct dat_meta *meta)
{
	cleanup_names struct names ftrace = {};
	cleanup_buf struct buf text = {};
	char system[FTRACE_PATH_BYTES];

	TRY(ftrace_list_dir("events/ftrace", &ftrace));
	names_each(name, &ftrace)
		TRY(names_addf(events, "ftrace:%s", name));
	names_sort(events);
	for (size_t i = 0; i < events->count; i++) {
		const char *event = events->at[i];

		if (i && str_equal(event, events->at[i - 1]))
			continue;
		text.len = 0;

		cleanup_error struct tcmd_error *err =
			ftrace_read(event_path("", event, "format"), &text);

		/* Not an event, or one whose module has just gone. */
		if (err && (tcmd_error_errno(err) == ENOENT || tcmd_error_errno(err) == ENOTDIR))
			continue;
		TRY(take_ptr(err));
		snprintf(system, sizeof(system), "%.*s", (int)strcspn(event, ":"), event);
		TRY(dat_meta_add_format(meta, system, buf_str(&text), text.len));
	}
	return NULL;
}

/* Only those that can reach the buffers. What is extracted may be from events that are now off. */
static struct tcmd_error *capture_formats(const struct session *session, struct dat_meta *meta)
{
	cleanup_names struct names events = {};
	bool all = session->plan->all_formats || session->opts.mode == SESSION_EXTRACT ||
		   session->plan->on_top;

	vec_for_each(target, &session->targets) {
		TRY(ftrace_read_lines(instance_path(target->instance, "set_event"), &events));
		vec_for_each(trigger, &target->triggers)
			all |= str_has_prefix(trigger->text, "enable_event:");
		names_each(filter, &target->functions)
			all |= strstr(filter, ":enable_event:") != NULL;
	}
	if (all)
		TRY(inventory_events(&events));
	return store_formats(&events, meta);
}

static bool addresses_are_hidden(const char *kallsyms)
{
	const char *line = strstr(kallsyms, " _stext\n");

	while (line && line > kallsyms && line[-1] != '\n')
		line--;
	return line && strtoull(line, NULL, 16) == 0;
}

static struct tcmd_error *capture_symbols(const struct session *session, struct dat_meta *meta)
{
	cleanup_buf struct buf text = {};

	buf_fill(&text, '\n', DAT_TEXT_HEADROOM);

	cleanup_error struct tcmd_error *err = io_read_file("/proc/kallsyms", GIB, &text);

	if (!err && addresses_are_hidden(buf_str(&text)))
		err = error_new(PERMISSION,
				"the sysctl kernel.kptr_restrict hides their addresses");
	if (!err)
		return dat_meta_take_kallsyms(meta, &text);
	notice_warning(session->opts.observer, "kernel functions will have no names: %s",
		       tcmd_error_message(err));
	return NULL;
}

static struct tcmd_error *capture_buffers(const struct session *session, struct dat_meta *meta)
{
	/* If the top buffer is not recorded, the first that is lends it a clock and a page size. */
	const struct target *first = session->targets.items;
	const char *header_page = instance_path(first->instance, "events/header_page");
	cleanup_buf struct buf clocks = {};

	meta->cpu_count = session->nr_cpus;
	meta->page_bytes = (uint32_t)first->shown.subbuf_bytes;
	TRY(dat_meta_set_buffer(meta, "", first->clock, meta->page_bytes, NULL));
	vec_for_each(target, &session->targets)
		TRY(dat_meta_set_buffer(meta, target->shown.name, target->clock,
					(uint32_t)target->shown.subbuf_bytes, NULL));
	TRY(capture_text(meta, DAT_TEXT_HEADER_PAGE,
			 ftrace_exists(header_page) ? header_page : "events/header_page"));
	TRY(capture_text(meta, DAT_TEXT_HEADER_EVENT, "events/header_event"));
	TRY(ftrace_read(instance_path(first->instance, "trace_clock"), &clocks));
	return dat_meta_add_option_text(meta, DAT_OPT_TRACECLOCK, buf_str(&clocks));
}

static struct tcmd_error *capture_machine(struct dat_meta *meta)
{
	struct utsname machine;
	char text[sizeof(machine)];

	if (uname(&machine) < 0)
		return error_from_errno(errno, "uname");
	snprintf(text, sizeof(text), "%s %s %s %s", machine.sysname, machine.nodename,
		 machine.release, machine.machine);
	return dat_meta_add_option_text(meta, DAT_OPT_UNAME, text);
}

struct tcmd_error *session_capture(struct session *session, struct dat_meta *meta)
{
	if (!session->targets.count)
		return error_new(NOT_FOUND, "there is no buffer besides the top one");
	TRY(capture_buffers(session, meta));
	TRY(capture_machine(meta));
	TRY(capture_formats(session, meta));
	TRY(capture_symbols(session, meta));
	TRY(capture_text(meta, DAT_TEXT_PRINTK, "printk_formats"));
	TRY(session_capture_names(session, meta, NULL));
	return facts_capture(meta);
}

/* The kernel's table is a small ring, so names are kept here once seen. */
static struct tcmd_error *learn_names(struct session *session, bool *changed)
{
	cleanup_names struct names lines = {};

	TRY(ftrace_read_lines("saved_cmdlines", &lines));
	names_each(line, &lines) {
		char *name;
		unsigned long pid = strtoul(line, &name, 10);

		if (name == line || *name++ != ' ' || !*name || str_equal(name, "<...>"))
			continue;

		struct map_entry *entry = map_put(&session->task_names, pid);

		if (!entry)
			return error_nomem();
		if (entry->ptr && str_equal(entry->ptr, name))
			continue;
		free(entry->ptr);
		entry->ptr = strdup(name);
		*changed = true;
	}
	return NULL;
}

struct tcmd_error *session_capture_names(struct session *session, struct dat_meta *meta,
					 bool *changed)
{
	cleanup_buf struct buf text = {};
	struct dat_span stored;
	bool learnt = false;

	TRY(learn_names(session, &learnt));
	TRY(dat_meta_text(meta, DAT_TEXT_CMDLINES, &stored));
	if (changed)
		*changed = learnt;
	if (!learnt && stored.size)
		return NULL;
	map_for_each(entry, &session->task_names)
		if (entry->ptr)
			buf_printf(&text, "%u %s\n", (unsigned int)entry->key,
				   (const char *)entry->ptr);
	TRY(buf_error(&text));
	return dat_meta_set_text(meta, DAT_TEXT_CMDLINES, buf_str(&text), text.len);
}

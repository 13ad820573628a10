// SPDX-License-Identifier: MIT
/* Copying what a reader will need from the running kernel into a file's metadata. */
#include <stdio.h>
#include <sys/utsname.h>

#include "base/io.h"
#include "trace-dat/meta/options.h"
#include "tracefs/addresses.h"
#include "tracefs/capture_types.h"
#include "tracefs/formats.h"
#include "tracefs/modules.h"
#include "tracefs/watch.h"
#include "trace-dat/meta/move_symbols.h"

#define KALLSYMS_PATH "/proc/kallsyms"
#define LATENCY_TRIES 3

static struct tcmd_error *capture_text(struct dat_meta *meta, enum dat_text_id id, const char *path)
{
	cleanup_buf struct buf text = {};

	if (ftrace_exists(path))
		TRY(ftrace_read(path, &text));
	return dat_meta_set_text(meta, id, buf_str(&text), text.len);
}

static bool addresses_are_hidden(const char *kallsyms)
{
	uint64_t address;

	return dat_symbol_address(kallsyms, "_stext", &address) && !address;
}

static struct tcmd_error *capture_symbols(const struct session *session, struct dat_meta *meta)
{
	cleanup_buf struct buf text = {};
	cleanup_close int fd = -1;

	buf_fill(&text, '\n', DAT_TEXT_HEADROOM);

	cleanup_error struct tcmd_error *err =
		addresses_open(session->journal, KALLSYMS_PATH, &fd) ?:
			io_read_all(fd, GIB, KALLSYMS_PATH, &text);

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
	TRY(formats_capture(session, meta));
	if (session->opts.mode == SESSION_RECORD)
		TRY(modules_create(session, &session->modules));
	TRY(capture_symbols(session, meta));
	TRY(capture_text(meta, DAT_TEXT_PRINTK, "printk_formats"));
	TRY(session_capture_names(session, meta, NULL));
	TRY(capture_function_types(session, meta));
	return capture_facts(session, meta);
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

/* A worse case may replace the text while it is being read, which then is part of each. */
static struct tcmd_error *refresh_latency(struct target *target, bool recording,
					  struct dat_meta *meta, bool *changed)
{
	const char *worst_path = instance_path(target->instance, "tracing_max_latency");

	/* irqsoff and its kin miss a section that ends while their text is being read. */
	if (recording && target->shown.latency && !str_has_prefix(target->tracer, "wakeup") &&
	    ftrace_value_is(instance_path(target->instance, "tracing_on"), "1"))
		return NULL;
	for (int tries = 0; target->shown.latency && tries < LATENCY_TRIES; tries++) {
		cleanup_buf struct buf text = {};
		cleanup_free char *worst = NULL;

		TRY(ftrace_read_value(worst_path, &worst));
		if (str_equal(worst, "0") || str_equal(worst, target->saved_latency ?: "") ||
		    !ftrace_value_is(instance_path(target->instance, "current_tracer"),
				     target->tracer))
			return NULL;
		TRY(ftrace_read(instance_path(target->instance, "trace"), &text));
		if (!ftrace_value_is(worst_path, worst))
			continue;
		free(target->saved_latency);
		target->saved_latency = take_ptr(worst);
		*changed = true;
		return dat_meta_set_latency(
			meta, (uint32_t)dat_meta_find_buffer(meta, target->shown.name),
			buf_str(&text), text.len);
	}
	return NULL;
}

/* With the lock held, which it gives up while it reads. */
static struct tcmd_error *read_module_symbols(struct session *session)
{
	cleanup_buf struct buf text = {};
	cleanup_close int fd = -1;

	TRY(addresses_open(session->journal, KALLSYMS_PATH, &fd));
	modules_expect_symbols(session->modules);
	pthread_mutex_unlock(&session->lock);

	struct tcmd_error *err = io_read_all(fd, GIB, KALLSYMS_PATH, &text);

	pthread_mutex_lock(&session->lock);
	return err ?: modules_take_symbols(session->modules, buf_str(&text));
}

static struct tcmd_error *refresh_modules(struct session *session, struct dat_meta *meta,
					  bool *ret_arrivals, bool *changed)
{
	if (!session->modules)
		return NULL;
	TRY(modules_look(session->modules));
	if (modules_want_symbols(session->modules) && !access(KALLSYMS_PATH, R_OK))
		TRY(read_module_symbols(session));
	*ret_arrivals = modules_take_arrivals(session->modules);
	return modules_save(session->modules, meta, changed);
}

struct tcmd_error *session_refresh(struct session *session, struct dat_meta *meta, bool *changed)
{
	cleanup_names struct names enabled = {};
	bool arrivals = false;

	TRY(session_capture_names(session, meta, changed));
	if (!session->watch)
		return NULL;
	pthread_mutex_lock(&session->lock);

	struct tcmd_error *err = watch_check(session->watch);

	err = err ?: refresh_modules(session, meta, &arrivals, changed);
	err = err ?: session_save_late_pids(session, meta, changed);
	err = err ?: watch_save(session->watch, meta, &enabled, changed);
	pthread_mutex_unlock(&session->lock);
	TRY(err);
	/* The kernel keeps the formats of a module that has gone. */
	if (arrivals)
		TRY(capture_text(meta, DAT_TEXT_PRINTK, "printk_formats"));
	if (arrivals)
		TRY(capture_late_function_types(session, meta));
	*changed |= arrivals;
	vec_for_each(target, &session->targets)
		TRY(refresh_latency(target, session->opts.mode == SESSION_RECORD, meta, changed));
	return formats_refresh(session, &enabled, arrivals, meta, changed);
}

int session_modules_fd(const struct session *session)
{
	return session->modules ? modules_fd(session->modules) : -1;
}

struct tcmd_error *session_look_at_modules(struct session *session, bool *ret_refresh)
{
	pthread_mutex_lock(&session->lock);

	struct tcmd_error *err = modules_look(session->modules);

	*ret_refresh = modules_want_symbols(session->modules);
	pthread_mutex_unlock(&session->lock);
	return err;
}

// SPDX-License-Identifier: MIT
/* Describing a buffer's settings. What is at its default is left out. */
#include "tracefs/status.h"

#include "private/kernel.h"
#include "tracefs/change.h"
#include "tracefs/inventory.h"
#include "tracefs/persistent.h"

struct tcmd_error *status_list_options(const char *instance, struct names *options)
{
	cleanup_names struct names names = {};

	TRY(ftrace_list_dir(instance_path(instance, "options"), &names));
	names_each(name, &names)
		TRY(names_addf(options, "%s%s",
			       ftrace_value_is(instance_path(instance, "options/%s", name), "0") ?
				       "no" :
				       "",
			       name));
	return NULL;
}

static void add_section(struct buf *out, const char *title, const char *indent,
			const struct names *lines)
{
	if (lines->count)
		buf_printf(out, "\n%s:\n", title);
	names_each(line, lines)
		buf_printf(out, "%s%s\n", indent, line);
}

static struct tcmd_error *show_file(struct buf *out, const char *title, const char *indent,
				    const char *path)
{
	cleanup_names struct names lines = {};

	TRY(ftrace_read_lines(path, &lines));
	add_section(out, title, indent, &lines);
	return NULL;
}

static struct tcmd_error *show_value(struct buf *out, const char *title, const char *path,
				     const char *usual)
{
	cleanup_free char *value = NULL;

	if (!ftrace_exists(path))
		return NULL;
	TRY(ftrace_read_value(path, &value));
	if (!str_equal(value, usual))
		buf_printf(out, "\n%s: %s\n", title, value);
	return NULL;
}

static struct tcmd_error *show_enabled(struct buf *out, const char *instance)
{
	cleanup_names struct names enabled = {}, systems = {}, singles = {};
	const char *previous = "";

	TRY(change_enabled_events(instance, &enabled));
	buf_add_str(out, "\nEvents:\n");
	if (!enabled.count || ftrace_value_is(instance_path(instance, "events/enable"), "1")) {
		buf_printf(out, " All %s\n", enabled.count ? "enabled" : "disabled");
		return NULL;
	}
	names_sort(&enabled);
	names_each(system, &enabled) {
		char *name = strchrnul(system, ':');

		if (*name)
			*name++ = '\0';

		bool whole =
			ftrace_value_is(instance_path(instance, "events/%s/enable", system), "1");

		if (!str_equal(system, previous))
			TRY(names_add(whole ? &systems : &singles, system));
		if (!whole)
			TRY(names_addf(&singles, "    %s", name));
		previous = system;
	}
	buf_add_str(out, systems.count ? " Individual systems:\n" : "");
	names_each(line, &systems)
		buf_printf(out, "   %s\n", line);
	buf_add_str(out, singles.count ? " Individual events:\n" : "");
	names_each(line, &singles)
		buf_printf(out, "    %s\n", line);
	return NULL;
}

/* @file is "filter" or "trigger". */
static struct tcmd_error *show_per_event(struct buf *out, const char *title, const char *instance,
					 const char *list_path, const char *file)
{
	cleanup_names struct names events = {}, found = {};

	TRY(ftrace_read_lines(list_path, &events));
	names_each(event, &events) {
		cleanup_names struct names lines = {};

		TRY(ftrace_read_lines(event_path(instance, event, file), &lines));
		if (lines.count && str_has_prefix(lines.at[lines.count - 1], "parse_error:"))
			continue;
		names_each(line, &lines)
			if (!str_equal(line, "none"))
				TRY(names_addf(&found, "%s \"%s\"", event, line));
	}
	add_section(out, title, "  ", &found);
	return NULL;
}

static struct tcmd_error *show_sizes(struct buf *out, const char *instance)
{
	const char *path = instance_path(instance, "buffer_size_kb");
	cleanup_buf struct buf size = {};

	TRY(ftrace_read(path, &size));
	/* Until its first use a buffer is a few pages. */
	if (strstr(buf_str(&size), "expanded"))
		return NULL;
	TRY(show_file(out, "Buffer size in kilobytes (per cpu)", "   ", path));
	return show_file(out, "Buffer total size in kilobytes", "   ",
			 instance_path(instance, "buffer_total_size_kb"));
}

/* A title, an indent and a file. */
static const char *const function_lists[][3] = {
	{ "Function Filter", "   ", "set_ftrace_filter" },
	{ "Function No Trace", "   ", "set_ftrace_notrace" },
	{ "Function Graph Filter", "   ", "set_graph_function" },
	{ "Function Graph No Trace", "   ", "set_graph_notrace" },
	{},
};
static const char *const other_lists[][3] = {
	{ "Kprobe events", "   ", "kprobe_events" },
	{ "Uprobe events", "   ", "uprobe_events" },
	{ "Synthetic events", "   ", "synthetic_events" },
	{ "Filtered event PIDs", "", "set_event_pid" },
	{ "Filtered notrace event PIDs", "", "set_event_notrace_pid" },
	{ "Filtered function tracer PIDs", "", "set_ftrace_pid" },
	{ "Filtered function tracer notrace PIDs", "", "set_ftrace_notrace_pid" },
	{},
};

static struct tcmd_error *show_files(struct buf *out, const char *instance,
				     const char *const files[][3])
{
	for (size_t i = 0; files[i][0]; i++)
		TRY(show_file(out, files[i][0], files[i][1],
			      instance_path(instance, "%s", files[i][2])));
	return NULL;
}

static struct tcmd_error *show_settings(struct buf *out, const char *instance)
{
	cleanup_free char *all_cpus = NULL;

	TRY(show_value(out, "Tracer", instance_path(instance, "current_tracer"), "nop"));
	TRY(show_enabled(out, instance));
	TRY(show_per_event(out, "Filters", instance, "available_events", "filter"));
	TRY(show_per_event(out, "Triggers", instance, instance_path(instance, "set_event"),
			   "trigger"));
	TRY(show_files(out, instance, function_lists));
	TRY(show_sizes(out, instance));
	TRY(show_value(out, "Clock", instance_path(instance, "trace_clock"), "local"));
	TRY(ftrace_format_cpumask("-1", &all_cpus));
	TRY(show_value(out, "CPU mask", instance_path(instance, "tracing_cpumask"), all_cpus));
	TRY(show_value(out, "Max graph depth", instance_path(instance, "max_graph_depth"), "0"));
	TRY(show_value(out, "Max Latency", instance_path(instance, "tracing_max_latency"), "0"));
	return show_files(out, instance, other_lists);
}

struct tcmd_error *tcmd_kernel_status(const char *buffer, bool with_options, char **ret_text)
{
	cleanup_names struct names options = {}, instances = {};
	cleanup_buf struct buf out = {};

	TRY(ftrace_require_instance(buffer, R_OK));
	if (*buffer)
		buf_printf(&out, "---------------\nInstance: %s\n", buffer);
	TRY(show_settings(&out, buffer));
	if (with_options)
		TRY(status_list_options(buffer, &options));
	add_section(&out, "Options", "   ", &options);
	buf_printf(&out, "\nTracing is %s\n",
		   ftrace_value_is(instance_path(buffer, "tracing_on"), "1") ? "enabled" :
									       "disabled");
	TRY(show_file(&out, "Error log", "", instance_path(buffer, "error_log")));
	if (!*buffer) {
		TRY(ftrace_list_instances(&instances));
		add_section(&out, "Instances", " ", &instances);
		if (ftrace_value_is(STACK_TRACER_SYSCTL, "1"))
			buf_add_str(&out, "\nStack tracing is enabled\n");
	}
	TRY(persistent_describe(buffer, &out));
	*ret_text = buf_take(&out);
	return *ret_text ? NULL : error_nomem();
}

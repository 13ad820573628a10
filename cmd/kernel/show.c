// SPDX-License-Identifier: MIT
/* show and snapshot: the kernel's own text of a buffer, or one of its settings. */
#include <limits.h>

#include "base/vec.h"
#include "kernel/common.h"

struct shown_file {
	const char *event, *file;
};

struct args {
	const char *buffer;
	int cpu;
	bool pipe, snapshot, with_path;
	VEC(struct shown_file) files;
	enum tcmd_buffer_action action;
};

/* Each of these options is named after its file, give or take. */
static struct tcmd_error *add_file(void *context, const struct cli_option *option,
				   const char *event)
{
	static const char *const renamed[][2] = {
		{ "buffer_size", "buffer_size_kb" },
		{ "buffer_total_size", "buffer_total_size_kb" },
		{ "buffer_subbuf_size", "buffer_subbuf_size_kb" },
		{ "ftrace_filter", "set_ftrace_filter" },
		{ "ftrace_notrace", "set_ftrace_notrace" },
		{ "ftrace_pid", "set_ftrace_pid" },
		{ "graph_function", "set_graph_function" },
		{ "graph_notrace", "set_graph_notrace" },
		{ "cpumask", "tracing_cpumask" },
		{ "max_latency", "tracing_max_latency" },
	};
	struct shown_file shown = { event, option->name };
	struct args *args = context;

	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (str_equal(renamed[i][0], option->name))
			shown.file = renamed[i][1];
	return vec_push(&args->files, shown) ? NULL : tcmd_error_from_errno(ENOMEM, "show");
}

static const struct cli_option show_options[] = {
	{ 'p', NULL, NULL, "consume events as they come", CLI_FLAG(struct args, pipe) },
	{ 's', NULL, NULL, "show the snapshot", CLI_FLAG(struct args, snapshot) },
	{ 'c', NULL, "CPU", "only this CPU", CLI_INT(struct args, cpu, 0, INT_MAX) },
	{ 'f', NULL, NULL, "print the file's name first", CLI_FLAG(struct args, with_path) },
	{ 'B', NULL, "NAME", "this buffer, instead of the top one",
	  CLI_STRING(struct args, buffer) },
	{ 0, "hist", "EVENT", "an event's histograms", CLI_CALL(add_file) },
	{ 0, "trigger", "EVENT", "an event's triggers", CLI_CALL(add_file) },
	{ 0, "tracing_on", NULL, "whether tracing is on", CLI_CALL(add_file) },
	{ 0, "current_tracer", NULL, "the tracer", CLI_CALL(add_file) },
	{ 0, "buffer_size", NULL, "the buffer's KiB per CPU", CLI_CALL(add_file) },
	{ 0, "buffer_total_size", NULL, "its KiB in all", CLI_CALL(add_file), .rare = true },
	{ 0, "buffer_subbuf_size", NULL, "the KiB of one of its pages", CLI_CALL(add_file),
	  .rare = true },
	{ 0, "buffer_percent", NULL, "how full it gets before readers wake", CLI_CALL(add_file),
	  .rare = true },
	{ 0, "ftrace_filter", NULL, "the functions traced", CLI_CALL(add_file), .rare = true },
	{ 0, "ftrace_notrace", NULL, "the functions not traced", CLI_CALL(add_file), .rare = true },
	{ 0, "ftrace_pid", NULL, "the pids whose functions are traced", CLI_CALL(add_file),
	  .rare = true },
	{ 0, "graph_function", NULL, "the functions graphed", CLI_CALL(add_file), .rare = true },
	{ 0, "graph_notrace", NULL, "the functions not graphed", CLI_CALL(add_file), .rare = true },
	{ 0, "cpumask", NULL, "the CPUs traced", CLI_CALL(add_file), .rare = true },
	{ 0, "max_latency", NULL, "the worst latency so far, in microseconds", CLI_CALL(add_file),
	  .rare = true },
	{},
};

static struct tcmd_error *print_for_cpu(const struct args *args, const char *file)
{
	char per_cpu[64];

	snprintf(per_cpu, sizeof(per_cpu), "per_cpu/cpu%d/%s", args->cpu, file);
	return kernel_print_file(args->buffer, NULL, args->cpu == TCMD_EVERY_CPU ? file : per_cpu,
				 args->with_path);
}

static struct tcmd_error *show(const struct args *args)
{
	struct tcmd_error *err = NULL;

	if (args->pipe + args->snapshot + (args->files.count > 0) > 1)
		return cli_usage_error(
			"give only one of -p, -s and the options that show a setting");
	if (!args->files.count)
		return print_for_cpu(args, args->pipe	  ? "trace_pipe" :
					   args->snapshot ? "snapshot" :
							    "trace");
	for (size_t i = 0; !err && i < args->files.count; i++) {
		const struct shown_file *shown = &args->files.items[i];

		err = shown->event ? kernel_print_file(args->buffer, shown->event, shown->file,
						       args->with_path) :
				     print_for_cpu(args, shown->file);
	}
	return err;
}

static int run_show(const struct cli_command *command, int argc, char **argv)
{
	struct args args = { .buffer = "", .cpu = TCMD_EVERY_CPU };
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, NULL) ?: show(&args);

	vec_deinit(&args.files);
	return cli_finish(err);
}

static struct tcmd_error *set_action(void *context, const struct cli_option *option,
				     const char *value)
{
	struct args *args = context;

	if (args->action)
		return cli_usage_error("give only one of -s, -r and -f");
	args->action = (enum tcmd_buffer_action)option->tag;
	return NULL;
}

static const struct cli_option snapshot_options[] = {
	{ 's', NULL, NULL, "take a snapshot", CLI_CALL(set_action),
	  .tag = TCMD_BUFFER_TAKE_SNAPSHOT },
	{ 'r', NULL, NULL, "empty it", CLI_CALL(set_action), .tag = TCMD_BUFFER_CLEAR_SNAPSHOT },
	{ 'f', NULL, NULL, "free its memory", CLI_CALL(set_action),
	  .tag = TCMD_BUFFER_FREE_SNAPSHOT },
	{ 'c', NULL, "CPU", "only this CPU", CLI_INT(struct args, cpu, 0, INT_MAX) },
	{ 'B', NULL, "NAME", "this buffer, instead of the top one",
	  CLI_STRING(struct args, buffer) },
	{},
};

static int run_snapshot(const struct cli_command *command, int argc, char **argv)
{
	struct args args = { .buffer = "", .cpu = TCMD_EVERY_CPU };
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, NULL);

	if (err)
		return cli_finish(err);
	return cli_finish(args.action ? tcmd_kernel_act(args.buffer, args.action, args.cpu) :
					print_for_cpu(&args, "snapshot"));
}

CLI_COMMAND(show, .name = "show", .group = CLI_GROUP_KERNEL,
	    .summary = "print the kernel's buffer, or one of its settings", .usage = "[OPTION]...",
	    .example = "trace-cmd show -c 0", .options = show_options, .run = run_show);

CLI_COMMAND(snapshot, .name = "snapshot", .group = CLI_GROUP_KERNEL,
	    .summary = "freeze a copy of the kernel's buffer, or print it", .usage = "[OPTION]...",
	    .example = "trace-cmd snapshot -s", .options = snapshot_options, .run = run_snapshot);

// SPDX-License-Identifier: MIT
#include "options/print.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "private/cursor.h"

#define FLAG(member) CLI_FLAG(struct print_args, member)
#define LIST(member) CLI_LIST(struct print_args, member)
#define STRING(member) CLI_STRING(struct print_args, member)

const struct cli_option print_options[] = {
	{ 0, "format", "text|json|csv", "the form of the output", STRING(format) },
	{ 0, "fields", "NAMES", "the fields for JSON or CSV", STRING(opts.fields), .rare = true },
	{ 0, "calls", NULL, "one line for each system call, in place of the events",
	  FLAG(opts.calls) },
	{ 't', NULL, NULL, "show nanoseconds", FLAG(opts.nanoseconds) },
	{ 'l', NULL, NULL, "latency layout, with flags", FLAG(opts.latency_layout) },
	{ 0, "flags", NULL, "add the flags column", FLAG(opts.flags_column), .rare = true },
	{ 0, "kernel", NULL, "print events as the kernel does", FLAG(opts.kernel_style) },
	{ 0, "flow", NULL, "show function_graph calls with -> and <-", FLAG(opts.flow),
	  .rare = true },
	{ 'R', NULL, NULL, "print bare fields", FLAG(opts.raw) },
	{ 'r', NULL, "EVENT", "print bare fields for these events", LIST(raw_events),
	  .rare = true },
	{ 'N', NULL, NULL, "use no plug-ins or rewrites", FLAG(no_plugins), .rare = true },
	{ 'L', NULL, NULL, "use only the user's plug-ins", FLAG(local_plugins), .rare = true },
	{ 'n', NULL, "EVENT", "use no plug-in for these events", LIST(plain_events), .rare = true },
	{ 'O', NULL, "OPTION", "set [plugin:]option[=value]", LIST(plugin_options), .rare = true },
	{ 0, "btf", "FILE", "take kernel types from a BTF file", LIST(btf_paths), .rare = true },
	{ 'w', NULL, NULL, "show wake-up latencies", FLAG(opts.wakeup_latency), .rare = true },
	{ 0, "calendar", NULL, "show times as dates", FLAG(opts.calendar), .rare = true },
	{ 0, "ts-diff", NULL, "show the time since the line before", FLAG(opts.ts_diff),
	  .rare = true },
	{ 0, "ts-check", NULL, "warn if time goes backwards", FLAG(opts.ts_check), .rare = true },
	{ 0, "align-ts", NULL, "count time from the first event", FLAG(opts.align_ts),
	  .rare = true },
	{ 0, "color", "auto|always|never", "when to use colour", STRING(colour), .rare = true },
	{},
};

static bool is_set(const char *variable)
{
	const char *value = getenv(variable);

	return value && *value;
}

static bool wants_colour(const struct print_args *args)
{
	if (args->colour && !str_equal(args->colour, "auto"))
		return str_equal(args->colour, "always");
	return args->opts.terminal && !is_set("NO_COLOR") &&
	       !str_equal(getenv("TERM") ?: "", "dumb");
}

/* Options whose information a machine format would drop. Others merely ask for what it has. */
static const char *text_only_option(const struct print_args *args)
{
	const struct tcmd_report_opts *opts = &args->opts;
	const struct {
		bool given;
		const char *name;
	} options[] = {
		{ opts->latency_layout, "-l" },	    { opts->flags_column, "--flags" },
		{ opts->kernel_style, "--kernel" }, { opts->flow, "--flow" },
		{ opts->wakeup_latency, "-w" },	    { opts->ts_diff, "--ts-diff" },
		{ opts->ts_check, "--ts-check" },   { args->plugin_options.count, "-O" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].given)
			return options[i].name;
	return NULL;
}

/* Options that shape the lines of events, of which --calls has none. */
static const char *event_only_option(const struct print_args *args)
{
	if (args->opts.raw || args->raw_events.count)
		return args->opts.raw ? "-R" : "-r";
	return args->opts.fields ? "--fields" : text_only_option(args);
}

struct tcmd_error *print_args_settle(struct print_args *args)
{
	struct tcmd_report_opts *opts = &args->opts;

	opts->size = sizeof(*opts);
	opts->observer = &cli_observer;
	opts->raw_events = (const char *const *)args->raw_events.items;
	opts->plain_events = (const char *const *)args->plain_events.items;
	opts->plugin_options = (const char *const *)args->plugin_options.items;
	opts->btf_paths = (const char *const *)args->btf_paths.items;
	if (args->no_plugins || args->local_plugins)
		opts->plugins =
			args->no_plugins ? TCMD_REPORT_PLUGINS_NONE : TCMD_REPORT_PLUGINS_LOCAL;

	if (opts->calendar &&
	    (opts->align_ts || (args->format && !str_equal(args->format, "text"))))
		return cli_usage_error("--calendar does not go with %s",
				       opts->align_ts ? "--align-ts" : "JSON or CSV");
	if (opts->calls && event_only_option(args))
		return cli_usage_error("%s does not go with --calls", event_only_option(args));
	if (args->format && !str_equal(args->format, "text")) {
		const char *misfit = text_only_option(args);

		opts->format = str_equal(args->format, "json") ? TCMD_REPORT_JSON : TCMD_REPORT_CSV;
		return misfit ? cli_usage_error("%s does not go with --format %s", misfit,
						args->format) :
				NULL;
	}
	if (opts->kernel_style && opts->raw)
		return cli_usage_error("--kernel does not go with -R");
	if (opts->fields)
		return cli_usage_error("--fields needs --format json or --format csv");
	opts->flags_column |= !str_equal(getenv("TRACE_CMD_FLAGS_COLUMN") ?: "0", "0") &&
			      is_set("TRACE_CMD_FLAGS_COLUMN");
	opts->terminal = isatty(STDOUT_FILENO);
	opts->colour = wants_colour(args);
	return NULL;
}

void print_args_deinit(struct print_args *args)
{
	free(args->raw_events.items);
	free(args->plain_events.items);
	free(args->plugin_options.items);
	free(args->btf_paths.items);
}

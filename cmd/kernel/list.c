// SPDX-License-Identifier: MIT
/* list and options: what the kernel and the plug-ins offer. */

#include "kernel/common.h"
#include "private/probe.h"

struct args {
	bool events, functions, probes;
	const char *event_regex, *function_regex, *option_regex, *probe_pattern;
	bool format, full, filter, trigger, prototypes;
	bool systems, tracers, options, plugins, plugin_options, buffers, clocks, compression;
};

static struct tcmd_error *select_matching(void *context, const struct cli_option *option,
					  const char *regex)
{
	struct args *args = context;

	*(option->letter == 'e' ? &args->events : &args->functions) = true;
	*(option->letter == 'e' ? &args->event_regex : &args->function_regex) = regex;
	return NULL;
}

static struct tcmd_error *select_options(void *context, const struct cli_option *option,
					 const char *regex)
{
	struct args *args = context;

	args->options = true;
	args->option_regex = regex;
	return NULL;
}

static struct tcmd_error *select_probes(void *context, const struct cli_option *option,
					const char *pattern)
{
	struct args *args = context;

	args->probes = true;
	args->probe_pattern = pattern;
	return NULL;
}

static struct tcmd_error *print_probe(void *context, const char *line)
{
	return kernel_print(line, strlen(line)) ?: kernel_print("\n", 1);
}

static const struct cli_option options[] = {
	{ 'e', NULL, "[REGEX]", "events", CLI_CALL(select_matching), .takes_next = true },
	{ 'F', NULL, NULL, "with -e: their fields", CLI_FLAG(struct args, format) },
	{ 0, "full", NULL, "with -F: their print formats too", CLI_FLAG(struct args, full) },
	{ 'l', NULL, NULL, "with -e: their filters", CLI_FLAG(struct args, filter) },
	{ 'R', NULL, NULL, "with -e: their triggers", CLI_FLAG(struct args, trigger) },
	{ 's', NULL, NULL, "event systems", CLI_FLAG(struct args, systems) },
	{ 't', NULL, NULL, "tracers", CLI_FLAG(struct args, tracers) },
	{ 'p', NULL, NULL, "the same as -t", CLI_FLAG(struct args, tracers), .rare = true },
	{ 'o', NULL, "[REGEX]", "tracing options", CLI_CALL(select_options), .takes_next = true },
	{ 'f', NULL, "[REGEX]", "traceable functions", CLI_CALL(select_matching),
	  .takes_next = true },
	{ 0, "proto", NULL, "with -f: their parameters", CLI_FLAG(struct args, prototypes) },
	{ 0, "probes", "[PATTERN]", "probes, with their arguments", CLI_CALL(select_probes),
	  .takes_next = true },
	{ 'B', NULL, NULL, "buffers", CLI_FLAG(struct args, buffers) },
	{ 'C', NULL, NULL, "clocks", CLI_FLAG(struct args, clocks) },
	{ 'P', NULL, NULL, "report's plug-ins", CLI_FLAG(struct args, plugins), .rare = true },
	{ 'O', NULL, NULL, "their options", CLI_FLAG(struct args, plugin_options), .rare = true },
	{ 'c', NULL, NULL, "compression algorithms", CLI_FLAG(struct args, compression),
	  .rare = true },
	{},
};

static struct tcmd_error *print_fields(const char *event)
{
	cleanup_free char *line = NULL;
	size_t capacity = 0;
	int fd;
	struct tcmd_error *err = tcmd_kernel_open("", event, "format", &fd, NULL);

	if (err)
		return err;

	FILE *format = fdopen(fd, "r");

	if (!format) {
		close(fd);
		return tcmd_error_from_errno(ENOMEM, "%s", event);
	}
	while (getline(&line, &capacity, format) > 0 && !str_has_prefix(line, "print fmt:"))
		fputs(line, stdout);
	fclose(format);
	return NULL;
}

static struct tcmd_error *describe_event(const char *event, const void *context)
{
	const struct args *args = context;
	struct tcmd_error *err = NULL;

	if (args->format) {
		printf("system: %.*s\n", (int)strcspn(event, ":"), event);
		err = args->full ? kernel_print_file("", event, "format", false) :
				   print_fields(event);
	} else {
		puts(event);
	}
	if (!err && args->filter)
		err = kernel_print_file("", event, "filter", false);
	if (!err && args->trigger)
		err = kernel_print_file("", event, "trigger", false);
	if (args->full || args->filter || args->trigger)
		putchar('\n');
	return err;
}

static struct tcmd_error *list_overview(void)
{
	static const struct {
		const char *title;
		enum tcmd_listing listing;
	} parts[] = {
		{ "event systems:\n", TCMD_LIST_SYSTEMS },
		{ "\nevents:\n", TCMD_LIST_EVENTS },
		{ "\ntracers:\n", TCMD_LIST_TRACERS },
		{ "\noptions:\n", TCMD_LIST_OPTIONS },
		{ "", TCMD_LIST_COMPRESSION },
	};
	struct tcmd_error *err = NULL;

	for (size_t i = 0; !err && i < ARRAY_SIZE(parts); i++) {
		cleanup_free char *text = NULL;

		err = tcmd_kernel_list(parts[i].listing, NULL, &text);
		if (!err)
			printf("%s%s", parts[i].title, text);
	}
	return err;
}

static struct tcmd_error *print_list(enum tcmd_listing listing, const char *regex)
{
	cleanup_free char *text = NULL;
	struct tcmd_error *err = tcmd_kernel_list(listing, regex, &text);

	if (!err && !*text && listing == TCMD_LIST_BUFFERS)
		puts("No buffer instances defined");
	return err ?: kernel_print(text, strlen(text));
}

static struct tcmd_error *list(const struct args *args)
{
	const struct {
		bool wanted;
		enum tcmd_listing listing;
		const char *regex;
	} parts[] = {
		{ args->systems, TCMD_LIST_SYSTEMS },
		{ args->tracers, TCMD_LIST_TRACERS },
		{ args->options, TCMD_LIST_OPTIONS, args->option_regex },
		{ args->plugins, TCMD_LIST_PLUGINS },
		{ args->plugin_options, TCMD_LIST_PLUGIN_OPTIONS },
		{ args->functions, args->prototypes ? TCMD_LIST_PROTOTYPES : TCMD_LIST_FUNCTIONS,
		  args->function_regex },
		{ args->buffers, TCMD_LIST_BUFFERS },
		{ args->clocks, TCMD_LIST_CLOCKS },
		{ args->compression, TCMD_LIST_COMPRESSION },
	};
	struct tcmd_error *err = NULL;
	bool any = args->events || args->probes;

	if (!args->events && (args->format || args->filter || args->trigger))
		return cli_usage_error("-F, -l and -R need -e");
	if (args->full && !args->format)
		return cli_usage_error("--full needs -F");
	if (args->prototypes && !args->functions)
		return cli_usage_error("--proto needs -f");
	if (args->events)
		err = kernel_for_each(TCMD_LIST_EVENTS, args->event_regex, describe_event, args);
	if (!err && args->probes)
		err = tcmd_kernel_list_probes(args->probe_pattern, print_probe, NULL);
	for (size_t i = 0; !err && i < ARRAY_SIZE(parts); i++) {
		any |= parts[i].wanted;
		err = parts[i].wanted ? print_list(parts[i].listing, parts[i].regex) : NULL;
	}
	return any ? err : list_overview();
}

static int run_list(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};

	return cli_finish(cli_parse(command, argc, argv, &args, NULL) ?: list(&args));
}

static int run_options(const struct cli_command *command, int argc, char **argv)
{
	return cli_finish(cli_parse(command, argc, argv, NULL, NULL) ?:
				  print_list(TCMD_LIST_PLUGIN_OPTIONS, NULL));
}

CLI_COMMAND(list, .name = "list", .group = CLI_GROUP_KERNEL,
	    .summary = "list the kernel's events, tracers and functions", .usage = "[OPTION]...",
	    .example = "trace-cmd list -e sched_switch -F", .options = options, .run = run_list);

CLI_COMMAND(options, .name = "options", .group = CLI_GROUP_OTHER,
	    .summary = "list the options of report's plug-ins", .usage = "",
	    .example = "trace-cmd options", .options = (const struct cli_option[]){ {} },
	    .run = run_options);

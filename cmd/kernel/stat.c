// SPDX-License-Identifier: MIT
#include "kernel/common.h"

struct args {
	struct cli_words buffers;
	bool top, options;
};

static const struct cli_option options[] = {
	{ 'B', NULL, "NAME", "this buffer, instead of the top one",
	  CLI_LIST(struct args, buffers) },
	{ 't', NULL, NULL, "the top buffer as well", CLI_FLAG(struct args, top) },
	{ 'o', NULL, NULL, "show every tracing option", CLI_FLAG(struct args, options) },
	{},
};

static struct tcmd_error *print_status(const char *buffer, bool with_options)
{
	cleanup_free char *text = NULL;
	struct tcmd_error *err = tcmd_kernel_status(buffer, with_options, &text);

	return err ?: kernel_print(text, strlen(text)) ?: kernel_print("\n", 1);
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, NULL);

	if (!err && (args.top || !args.buffers.count))
		err = print_status("", args.options);
	for (size_t i = 0; !err && i < args.buffers.count; i++)
		err = print_status(args.buffers.items[i], args.options);
	free((void *)args.buffers.items);
	return cli_finish(err);
}

CLI_COMMAND(stat, .name = "stat", .group = CLI_GROUP_KERNEL, .summary = "show what is being traced",
	    .usage = "[OPTION]...", .example = "trace-cmd stat", .options = options, .run = run);

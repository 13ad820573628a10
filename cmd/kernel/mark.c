// SPDX-License-Identifier: MIT
#include "kernel/common.h"

struct args {
	const char *buffer;
};

static const struct cli_option options[] = {
	{ 'B', NULL, "NAME", "this buffer, instead of the top one",
	  CLI_STRING(struct args, buffer) },
	{},
};

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = { .buffer = "" };
	struct cli_words words = {};
	cleanup_free char *text = NULL;
	struct tcmd_error *err =
		cli_parse(command, argc, argv, &args, &words) ?: kernel_join_words(&words, &text);

	if (!err && !words.count)
		err = cli_usage_error("give the marker's text");
	return cli_finish(err ?: tcmd_kernel_mark(args.buffer, text));
}

CLI_COMMAND(mark, .name = "mark", .group = CLI_GROUP_KERNEL,
	    .summary = "write a marker into the trace", .usage = "[-B NAME] TEXT...",
	    .example = "trace-cmd mark warm-up is over", .options = options,
	    .max_operands = CLI_ANY_OPERANDS, .runs_command = true, .run = run);

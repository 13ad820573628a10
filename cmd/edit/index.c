// SPDX-License-Identifier: MIT
#include <tracereel/reader.h>

#include "cli/cli.h"

struct args {
	const char *input;
};

static const struct cli_option options[] = {
	{ 'i', "input", "FILE", "the trace to index (trace.dat)", CLI_TRACE(struct args, input) },
	{},
};

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct cli_words operands;
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);

	if (!err && (args.input || !operands.count))
		err = tcmd_index(args.input ?: "trace.dat", &cli_observer);
	for (size_t i = 0; !err && i < operands.count; i++)
		err = tcmd_index(operands.items[i], &cli_observer);
	return cli_finish(err);
}

CLI_COMMAND(index, .name = "index", .group = CLI_GROUP_EDIT,
	    .summary = "add an index, for fast filters and time windows", .usage = "[FILE]...",
	    .example = "trace-cmd index trace.dat", .options = options,
	    .max_operands = CLI_ANY_OPERANDS, .run = run);

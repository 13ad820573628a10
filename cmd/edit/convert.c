// SPDX-License-Identifier: MIT
#include "options/storage.h"

struct args {
	const char *input;
	const char *output;
	struct storage_args storage;
};

static const struct cli_option options[] = {
	{ 'i', "input", "FILE", "the trace to read (trace.dat)", CLI_STRING(struct args, input) },
	{ 'o', "output", "FILE", "the trace to write", CLI_STRING(struct args, output) },
	{ CLI_INCLUDE(storage_options, struct args, storage) },
	{},
};

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = { .input = "trace.dat" };
	struct cli_words operands;
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);

	err = err ?: take_file_operand(&operands, &args.output);
	if (!err && !args.output)
		err = cli_usage_error("name the output with -o");
	return cli_finish(
		err ?: tcmd_convert(args.input, args.output, storage_opts(&args.storage)));
}

CLI_COMMAND(convert, .name = "convert", .group = CLI_GROUP_EDIT,
	    .summary = "change a trace's version, compression or layout",
	    .usage = "[OPTION]... -o OUTPUT",
	    .example = "trace-cmd convert -i trace.dat -o old.dat --file-version 6",
	    .options = options, .max_operands = 1, .run = run);

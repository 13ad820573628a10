// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "options/storage.h"

struct args {
	const char *input;
	const char *output;
	struct storage_args storage;
};

static const struct cli_option options[] = {
	{ 'i', "input", "FILE", "the damaged trace (trace.dat)", CLI_TRACE(struct args, input) },
	{ 'o', "output", "FILE", "the clean trace to write", CLI_STRING(struct args, output) },
	{ CLI_INCLUDE(storage_options, struct args, storage) },
	{},
};

static struct tcmd_error *recover(struct args *args)
{
	struct tcmd_verdict verdict = { .size = sizeof(verdict) };

	if (!args->output)
		return cli_usage_error("name the output with -o");

	struct tcmd_error *err = tcmd_recover(args->input ?: "trace.dat", args->output,
					      storage_opts(&args->storage), &verdict);

	if (!err)
		cli_info("%s holds %" PRIu64 " events%s", args->output, verdict.events,
			 verdict.damage ? "" : "; no damage was found");
	return err;
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct cli_words operands;
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);

	err = err ?: take_file_operand(&operands, &args.input);
	return cli_finish(err ?: recover(&args));
}

CLI_COMMAND(recover, .name = "recover", .group = CLI_GROUP_EDIT,
	    .summary = "write a clean trace from a damaged one", .usage = "-i INPUT -o OUTPUT",
	    .example = "trace-cmd recover -i trace.dat -o clean.dat", .options = options,
	    .max_operands = 1, .run = run);

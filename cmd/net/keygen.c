// SPDX-License-Identifier: MIT
#include "cli/cli.h"
#include "private/net.h"

struct args {
	const char *output;
};

static const struct cli_option options[] = {
	{ 'o', "output", "FILE", "the key file, which must not exist",
	  CLI_STRING(struct args, output) },
	{},
};

static struct tcmd_error *generate(const struct args *args, const struct cli_words *operands)
{
	if (operands->count + !!args->output != 1)
		return cli_usage_error("name one file for the key");
	return tcmd_key_generate(args->output ?: operands->items[0]);
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct cli_words operands;

	return cli_finish(cli_parse(command, argc, argv, &args, &operands) ?:
				  generate(&args, &operands));
}

CLI_COMMAND(keygen, .name = "keygen", .group = CLI_GROUP_NETWORK,
	    .summary = "make a shared key for --key", .usage = "FILE",
	    .example = "trace-cmd keygen fleet.key", .options = options, .max_operands = 1,
	    .run = run);

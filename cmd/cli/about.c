// SPDX-License-Identifier: MIT
/* The help and version commands. */
#include "cli/options.h"

static int run_help(const struct cli_command *command, int argc, char **argv)
{
	struct cli_words operands;
	struct tcmd_error *err = cli_parse(command, argc, argv, NULL, &operands);

	if (err)
		return cli_finish(err);
	if (operands.count == 0) {
		cli_print_commands();
		return cli_finish(NULL);
	}

	const struct cli_command *subject = cli_find_command(operands.items[0]);

	if (!subject)
		return cli_finish(cli_unknown_command(operands.items[0]));
	cli_print_help(subject, true);
	return cli_finish(NULL);
}

CLI_COMMAND(help, .name = "help", .group = CLI_GROUP_OTHER,
	    .summary = "list the commands, or one command's options", .usage = "[COMMAND]",
	    .example = "trace-cmd help report", .max_operands = 1, .run = run_help);

static int run_version(const struct cli_command *command, int argc, char **argv)
{
	struct tcmd_error *err = cli_parse(command, argc, argv, NULL, NULL);

	if (!err)
		cli_print_version();
	return cli_finish(err);
}

CLI_COMMAND(version, .name = "version", .group = CLI_GROUP_OTHER, .summary = "print the version",
	    .example = "trace-cmd version", .run = run_version);

// SPDX-License-Identifier: MIT
#include "cli/options.h"
#include "privilege.h"

int main(int argc, char **argv)
{
	struct tcmd_error *err = privilege_settle(argc < 2 ? "" : argv[1]);

	if (err)
		return cli_finish(err);

	/* Programs probe for trace-cmd by running it bare and reading the banner. */
	if (argc < 2) {
		cli_print_commands();
		return cli_finish(NULL) ?: CLI_EXIT_USAGE;
	}

	const char *name = argv[1];

	if (str_equal(name, "-h") || str_equal(name, "--help"))
		name = "help";
	else if (str_equal(name, "--version"))
		name = "version";

	const struct cli_command *command = cli_find_command(name);

	if (!command)
		return cli_finish(cli_unknown_command(name));
	return command->run(command, argc - 1, argv + 1);
}

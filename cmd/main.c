// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/privilege.h"

/* Otherwise a trace file could take a closed stream's number, and messages would land in it. */
static struct tcmd_error *occupy_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		/* Read-only, so that output to a closed stream still fails. */
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
			return tcmd_error_from_errno(errno, "cannot open /dev/null");
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct tcmd_error *err = occupy_standard_streams() ?: privilege_settle(argv[argc > 0]);

	if (err)
		return cli_finish(err);
	/* A write past a limit on a file's size then fails as on a full disk, in any thread. */
	signal(SIGXFSZ, SIG_IGN);

	/* Programs probe for trace-cmd by running it bare and reading the banner. */
	if (argc < 2) {
		cli_print_overview();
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

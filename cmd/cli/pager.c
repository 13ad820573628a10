// SPDX-License-Identifier: MIT
#include "cli/pager.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"

/* Return: 0 or an errno value. A chosen @command is for the shell; NULL runs less. */
static int spawn_pager(const char *command, int input_fd, pid_t *ret)
{
	char *chosen[] = { "/bin/sh", "-c", (char *)command, NULL };
	char *fallback[] = { "less", NULL };
	char **argv = command ? chosen : fallback;
	posix_spawn_file_actions_t actions;
	int errnum = posix_spawn_file_actions_init(&actions);

	if (errnum)
		return errnum;
	/* Leave if it fits a screen, pass colours, and keep the text on screen afterwards. */
	setenv("LESS", "FRX", 0);
	errnum = posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO) ?:
			 posix_spawnp(ret, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return errnum;
}

int pager_start(struct pager *pager)
{
	const char *command = getenv("TRACE_CMD_PAGER") ?: getenv("PAGER");
	bool declined = command && (!*command || str_equal(command, "cat"));
	int ends[2];

	if (declined || !isatty(STDOUT_FILENO) || pipe2(ends, O_CLOEXEC))
		return STDOUT_FILENO;

	int errnum = spawn_pager(command, ends[0], &pager->pid);

	close(ends[0]);
	if (errnum) {
		close(ends[1]);
		pager->pid = 0;
		return STDOUT_FILENO;
	}
	/* The pager has the terminal now: Ctrl-C is its key, and we end when it does. */
	signal(SIGINT, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	pager->fd = ends[1];
	return pager->fd;
}

struct tcmd_error *pager_finish(struct pager *pager, struct tcmd_error *err)
{
	int status = 0;

	if (!pager->pid)
		return err;
	close(pager->fd);
	while (waitpid(pager->pid, &status, 0) < 0 && errno == EINTR)
		;
	pager->pid = 0;
	if (err && tcmd_error_errno(err) != EPIPE)
		return err;
	tcmd_error_destroy(err);
	/* These two are the shell's words for a command that it could not run. */
	if (WIFEXITED(status) && (WEXITSTATUS(status) == 126 || WEXITSTATUS(status) == 127))
		return tcmd_error_create(TCMD_ERROR_OTHER, "cannot run the pager; try --no-pager");
	return NULL;
}

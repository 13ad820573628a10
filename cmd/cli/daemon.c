/* SPDX-License-Identifier: MIT */
#include "cli/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "cli/cli.h"

static int await_child(pid_t child, int ready_fd)
{
	char byte;
	int status;

	if (TEMP_FAILURE_RETRY(read(ready_fd, &byte, 1)) == 1)
		return CLI_EXIT_OK;
	if (waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
		return CLI_EXIT_FAILURE;
	return WEXITSTATUS(status);
}

struct tcmd_error *daemon_fork(struct daemon *daemon)
{
	int ready[2];

	if (pipe2(ready, O_CLOEXEC))
		return tcmd_error_from_errno(errno, "cannot go to the background");

	pid_t child = fork();

	if (child < 0)
		return tcmd_error_from_errno(errno, "cannot go to the background");
	close(ready[child ? 1 : 0]);
	if (child)
		_exit(await_child(child, ready[0]));
	setsid();
	daemon->ready_fd = ready[1];
	return NULL;
}

static bool write_pid(const char *path)
{
	cleanup_close int fd =
		open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);

	return fd >= 0 && dprintf(fd, "%d\n", getpid()) > 0;
}

void daemon_ready(struct daemon *daemon)
{
	cleanup_close int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	daemon->wrote_pid = write_pid(daemon->pid_path);
	if (!daemon->wrote_pid)
		cli_warning("cannot write %s: %s; the pid is %d", daemon->pid_path, strerror(errno),
			    getpid());
	fflush(NULL);
	for (int fd = STDIN_FILENO; nothing >= 0 && fd <= STDERR_FILENO; fd++)
		dup2(nothing, fd);
	TEMP_FAILURE_RETRY(write(daemon->ready_fd, "", 1));
	close(daemon->ready_fd);
}

void daemon_end(struct daemon *daemon)
{
	cleanup_close int fd =
		daemon->wrote_pid ? open(daemon->pid_path, O_RDONLY | O_CLOEXEC) : -1;
	char text[16] = "";

	if (fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 && strtol(text, NULL, 10) == getpid())
		unlink(daemon->pid_path);
}

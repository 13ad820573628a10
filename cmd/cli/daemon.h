/* SPDX-License-Identifier: MIT */
/* Going to the background only once the work has really begun. */
#ifndef CLI_DAEMON_H
#define CLI_DAEMON_H

#include <tracereel/base.h>

/* Set @pid_path, and zero the rest. */
struct daemon {
	const char *pid_path;
	int ready_fd;
	bool wrote_pid;
};

/*
 * Returns in a child. The parent exits with 0 at daemon_ready(), or as the child
 * does if that ends first, so errors still reach whoever started it.
 */
struct tcmd_error *daemon_fork(struct daemon *daemon);

/* Writes the pid file, lets go of the terminal and releases the parent. */
void daemon_ready(struct daemon *daemon);

/* Removes the pid file, if it is still ours. */
void daemon_end(struct daemon *daemon);

#endif

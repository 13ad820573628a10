/* SPDX-License-Identifier: MIT */
/*
 * The command that runs under a trace. It is forked first and held, so that its
 * pid can be filtered on before it does anything. It never inherits rights that
 * came from a setuid bit, and starts with default signal handling.
 */
#ifndef TRACEFS_WORKLOAD_H
#define TRACEFS_WORKLOAD_H

#include <sys/types.h>

struct tcmd_error;

struct workload {
	pid_t pid; /* 0: none, or reaped. The caller may waitpid() for it and then zero this. */
	int gate; /* private */
};

/*
 * Forks @argv, held. Fails at once if the program is missing or not executable.
 * @user, a name or NULL, needs real root.
 */
struct tcmd_error *workload_spawn(char *const *argv, const char *user, struct workload *ret);

/* Lets it run, and returns once it has called exec, with the error if that failed. */
struct tcmd_error *workload_release(struct workload *workload);

/* Waits for its end. @status is as from waitpid(). */
struct tcmd_error *workload_wait(struct workload *workload, int *status);

/* Ends and reaps a command that was never released; leaves any other alone. */
void workload_abandon(struct workload *workload);

#endif

/* SPDX-License-Identifier: MIT */
/* Showing long output on a terminal through the user's pager. */
#ifndef CLI_PAGER_H
#define CLI_PAGER_H

#include <sys/types.h>

#include <tracereel/base.h>

/* All zeros is no pager. */
struct pager {
	pid_t pid;
	int fd;
};

/* Return: the descriptor to write to; standard output if that is no terminal or no pager runs. */
int pager_start(struct pager *pager);

/* Waits for the user to leave the pager. Passes @err on, unless leaving early caused it. */
struct tcmd_error *pager_finish(struct pager *pager, struct tcmd_error *err);

#endif

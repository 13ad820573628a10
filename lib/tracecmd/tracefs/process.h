/* SPDX-License-Identifier: MIT */
/* For forked children that do not exec at once. */
#ifndef TRACEFS_PROCESS_H
#define TRACEFS_PROCESS_H

#include <sys/syscall.h>
#include <unistd.h>

/* An inherited descriptor would hold the parent's locks, pipes and kernel buffers open. */
static inline void process_close_all_but(int kept_fd)
{
	long limit = sysconf(_SC_OPEN_MAX);

#ifdef SYS_close_range
	if (syscall(SYS_close_range, kept_fd + 1, ~0U, 0) == 0)
		limit = kept_fd;
#endif
	for (int fd = 0; fd < limit; fd++)
		if (fd != kept_fd)
			close(fd);
}

#endif

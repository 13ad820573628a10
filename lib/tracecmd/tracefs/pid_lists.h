/* SPDX-License-Identifier: MIT */
/* A buffer's lists of the tasks to trace and to leave out. Events and functions each have both. */
#ifndef TRACEFS_PID_LISTS_H
#define TRACEFS_PID_LISTS_H

#include "tracefs/setup.h"

/* Adds the kernel's @pids to the lists called @list: "pid" or "notrace_pid". */
struct tcmd_error *target_add_pids(struct session *session, const struct target *target,
				   const char *list, const struct names *pids);

/* Adds more to the "pid" lists, which the call above has journalled. */
struct tcmd_error *target_extend_pids(const struct session *session, const struct target *target,
				      const struct names *pids);

#endif

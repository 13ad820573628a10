/* SPDX-License-Identifier: MIT */
/* Which CPUs a recorder's work runs on. Threads and processes inherit it from their creator. */
#ifndef RECORD_PLACEMENT_H
#define RECORD_PLACEMENT_H

#include "base/cpus.h"

/* All zero at first. */
struct placement {
	pid_t thread; /* that was moved, or 0 */
	struct cpus before;
};

/*
 * Confines the calling thread to the CPUs in @list. For NULL, it only takes the thread
 * off isolated and nohz_full CPUs, if there is any other that it may use.
 */
struct tcmd_error *placement_enter(struct placement *placement, const char *list);

/* Gives the thread its CPUs back. Any thread may call it, and more than once. */
void placement_leave(struct placement *placement);
#define cleanup_placement __attribute__((cleanup(placement_leave)))

#endif

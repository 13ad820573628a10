/* SPDX-License-Identifier: MIT */
/*
 * Tracing knows a task only by its pid in the kernel's first pid namespace. In a container, and
 * under WSL2, that is not the pid that the user or /proc gives.
 */
#ifndef TRACEFS_PIDS_H
#define TRACEFS_PIDS_H

#include <sys/types.h>

#include "tracefs/journal.h"
#include "tracefs/names.h"

bool pids_need_translation(void);

/*
 * Adds to @out the kernel's pid for each of this process's @pids. A task must exist to have one.
 * In a namespace this makes a buffer for a moment, which @journal covers.
 */
struct tcmd_error *pids_translate(struct journal *journal, const struct names *pids,
				  struct names *out);

/* The same, but tasks that have ended are left out. */
struct tcmd_error *pids_translate_running(struct journal *journal, const struct names *pids,
					  struct names *out);

/* The same, but they give 0, so that the two lists stay in step. */
struct tcmd_error *pids_translate_each(struct journal *journal, const struct names *pids,
				       struct names *out);

/* The same for tasks that the user chose, who is told what the trace will call them. */
struct tcmd_error *pids_translate_chosen(struct journal *journal,
					 const struct tcmd_observer *observer,
					 const struct names *pids, struct names *out);

/* Our own number for the thread that /proc, which may be an outer namespace's, lists as @listed. */
pid_t pids_own_thread(pid_t listed);

#endif

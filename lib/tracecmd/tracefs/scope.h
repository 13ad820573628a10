/* SPDX-License-Identifier: MIT */
/*
 * A scope is the processes and cgroups that a buffer traces. The kernel has only a list of threads,
 * to which it adds what they start. A scope fills that list, and adds those who enter from outside.
 */
#ifndef TRACEFS_SCOPE_H
#define TRACEFS_SCOPE_H

#include "tracefs/setup.h"

struct scope;

/* Finds what @target's settings name, and leaves its scope NULL if that is nothing. Reads only. */
struct tcmd_error *scope_create(struct session *session, struct target *target);
void scope_destroy(struct scope *scope);

/* The pids of the processes that were named. */
const struct names *scope_processes(const struct scope *scope);

/* Limits @target, which must be following forks by now, to its scope. */
struct tcmd_error *scope_apply(struct session *session, const struct target *target);

/*
 * Adds to the kernel's list the threads that it lacks, and if there are any sets *@wrote. @found
 * gets the pids of all that are new since the last look, even if the kernel had them.
 */
struct tcmd_error *scope_update(struct session *session, const struct target *target,
				struct names *found, bool *wrote);

/* Warns of each process that -P takes only some threads of. */
struct tcmd_error *scope_check_pids(const struct session *session);

#endif

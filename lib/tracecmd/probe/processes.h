/* SPDX-License-Identifier: MIT */
/* Which process a thread belongs to, which no event says. */
#ifndef PROBE_PROCESSES_H
#define PROBE_PROCESSES_H

#include <sys/types.h>

#include "base/error.h"

struct processes;

/* Threads that have ended are known only if their buffer has the option record-tgid. */
struct tcmd_error *processes_create(struct processes **ret);
void processes_destroy(struct processes *processes);

/* Thread-safe. A thread that nothing is known of counts as a process. */
pid_t processes_find(struct processes *processes, pid_t thread);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Uprobes in a setuid program. The kernel opens a uprobe's file with root's rights, and
 * writes at the given offsets in every process that maps it, root's too. So the real user
 * gets only the starts of functions, in files that they can read.
 *
 * Both calls do nothing while the real and the effective user are the same.
 */
#ifndef PROBE_SETUID_H
#define PROBE_SETUID_H

#include "base/error.h"
#include "base/vec.h"

struct held_files {
	VEC(int) fds;
};

void held_files_deinit(struct held_files *files);

/* Refuses a line for dynamic_events that defines a uprobe. */
struct tcmd_error *setuid_check_definition(const char *line);

/*
 * Opens *@path as the real user, and replaces it by a name that leads to that very file
 * as long as @files live. The user could otherwise swap it once its symbols were read.
 */
struct tcmd_error *setuid_hold_file(struct held_files *files, char **path);

#endif

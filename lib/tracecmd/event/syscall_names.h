/* SPDX-License-Identifier: MIT */
/*
 * What the numbers in raw_syscalls events mean on the traced machine. A 64-bit kernel has a second
 * table for 32-bit ("compat") tasks, and the events do not say which one a number is from.
 */
#ifndef EVENT_SYSCALL_NAMES_H
#define EVENT_SYSCALL_NAMES_H

#include "event/catalog.h"

/*
 * The name in the kernel's headers, such as "futex", which is static; NULL if the number or the
 * architecture is unknown. @is_compat means nothing to a 32-bit kernel. Takes constant time.
 */
const char *syscall_name(const struct tcmd_catalog *catalog, int64_t number, bool is_compat);

struct exec_change {
	bool was_compat; /* up to and including the entry */
	bool is_compat; /* from the exit on */
};

/*
 * Whether an entry and an exit with different numbers are one execve() or execveat(). On x86-64 a
 * successful one returns with the number that execve has in the new program's table, and so shows
 * the table before and after. Other architectures keep the entry's number, and show nothing.
 */
bool syscall_is_renumbered_exec(const struct tcmd_catalog *catalog, int64_t entry_number,
				int64_t exit_number, struct exec_change *ret);

#endif

/* SPDX-License-Identifier: MIT */
/* Files that show the kernel's addresses, which kernel.kptr_restrict=2 hides even from root. */
#ifndef TRACEFS_ADDRESSES_H
#define TRACEFS_ADDRESSES_H

#include "tracefs/journal.h"

/*
 * Lowers a setting of 2 to 1, which shows them to root alone, until journal_undo() goes back to
 * the length that this returns. Files of /proc look at it only when they are opened.
 */
size_t addresses_show(struct journal *journal);

/* Opens @path, of /proc, for reading. */
struct tcmd_error *addresses_open(struct journal *journal, const char *path, int *ret_fd);

#endif

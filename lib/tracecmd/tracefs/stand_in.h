/* SPDX-License-Identifier: MIT */
/*
 * A directory that passes for an empty tracefs. Before libtracefs writes out a
 * synthetic event it looks in /proc/mounts for the real one, and mounts it if it
 * can, whatever directory it was told to use. Only a change of root stops that.
 */
#ifndef TRACEFS_STAND_IN_H
#define TRACEFS_STAND_IN_H

#include "base/error.h"

/* Makes one among the temporary files, and gives its path. */
struct tcmd_error *stand_in_create(char **ret_dir);

/* Deletes it and frees @dir. Accepts NULL. */
void stand_in_destroy(char *dir);

/* Makes it all that libtracefs sees, as far as we may. For a forked child: there is no way back. */
void stand_in_enter(char *dir);

#endif

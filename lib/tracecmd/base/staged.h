/* SPDX-License-Identifier: MIT */
/*
 * A file that replaces its destination only once it is whole. Until then it has
 * no name, where the file system allows, so that not even a kill leaves it
 * behind. A destination that is no regular file, such as a pipe or a device, is
 * written directly.
 */
#ifndef BASE_STAGED_H
#define BASE_STAGED_H

#include "base/cleanup.h"

struct staged {
	int fd; /* write here */
	char *path;
	bool replaces;
	char *temporary; /* NULL while @fd has no name of its own */
	int stream_fd; /* the destination, if @fd is a spool for it; else -1 */
};

struct tcmd_error *staged_create(const char *path, struct staged **ret);

/* For a writer that seeks. A pipe gets the whole file at the commit, from a spool in $TMPDIR. */
struct tcmd_error *staged_create_seekable(const char *path, struct staged **ret);

/* Without a commit, this leaves the destination as it was. */
void staged_destroy(struct staged *file);
DEFINE_CLEANUP(struct staged *, staged_destroy)

struct tcmd_error *staged_commit(struct staged *file);

#endif

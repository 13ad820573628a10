/* SPDX-License-Identifier: MIT */
/*
 * A file that replaces its destination only once it is whole. A destination that
 * is no regular file, such as a pipe or a device, is written directly.
 */
#ifndef BASE_STAGED_H
#define BASE_STAGED_H

#include "base/cleanup.h"

struct staged {
	int fd; /* write here */
	char *path;
	char *temporary; /* NULL if there is none */
};

struct tcmd_error *staged_create(const char *path, struct staged **ret);

/* Without a commit, this leaves the destination as it was. */
void staged_destroy(struct staged *file);
DEFINE_CLEANUP(struct staged *, staged_destroy)

struct tcmd_error *staged_commit(struct staged *file);

#endif

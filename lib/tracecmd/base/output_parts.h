/* SPDX-License-Identifier: MIT */
/* What the files behind base/output_file.h share. */
#ifndef BASE_OUTPUT_PARTS_H
#define BASE_OUTPUT_PARTS_H

#include <sys/stat.h>

#include "base/buf.h"
#include "base/output_file.h"

/* The folder of @path, ending in a slash. */
const char *output_folder_of(const char *path, struct buf *out);

/* Who became root to run us. A setuid installation opens files as its caller anyway. */
bool output_find_caller(uid_t *user, gid_t *group);

/* As stat(), but "-" is standard input. */
int output_stat_input(const char *path, struct stat *ret);

#endif

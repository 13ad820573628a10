/* SPDX-License-Identifier: MIT */
/* The names of a recording's files, and moving files to them without losing another. */
#ifndef RECORD_FILE_NAMES_H
#define RECORD_FILE_NAMES_H

#include "base/error.h"

/* Follows a symbolic link, and refuses what is there already unless it is a regular file. */
struct tcmd_error *file_names_resolve(const char *output, char **ret);

/* An unused name for a working file of @output: in @dir, or beside it for NULL. */
struct tcmd_error *file_names_scratch_name(const char *output, const char *dir, char **ret);

/* Fails if no file can be made beside @output. */
struct tcmd_error *file_names_check_writable(const char *output);

/* Opens @path and, while the result is open, marks the file as one that is being recorded. */
struct tcmd_error *file_names_mark_in_use(const char *path, int *ret_fd);

/* Fails if @output has that mark. */
struct tcmd_error *file_names_check_unused(const char *output);

/* The highest N of the files named OUTPUT.N, or 0. */
unsigned long file_names_last_piece(const char *output);

/*
 * Gives an existing @output the name OUTPUT.old too, or instead where links are
 * impossible. Fails if it is being recorded.
 */
struct tcmd_error *file_names_keep_old(const char *output);

/* Renames, or copies to another file system. On failure @from stays and @to is untouched. */
struct tcmd_error *file_names_move(const char *from, const char *to);

#endif

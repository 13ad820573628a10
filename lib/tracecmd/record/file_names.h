/* SPDX-License-Identifier: MIT */
/* The numbered pieces of a recording, and moving a finished file to its name. */
#ifndef RECORD_FILE_NAMES_H
#define RECORD_FILE_NAMES_H

#include "base/error.h"

/* The highest N of the files named OUTPUT.N, or 0. */
unsigned long file_names_last_piece(const char *output);

/* Renames, or copies to another file system. On failure @from stays and @to is untouched. */
struct tcmd_error *file_names_move(const char *from, const char *to);

#endif

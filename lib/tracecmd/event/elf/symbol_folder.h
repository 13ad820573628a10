/* SPDX-License-Identifier: MIT */
/* Naming, after the recording, the frames of programs that were stripped. */
#ifndef EVENT_ELF_SYMBOL_FOLDER_H
#define EVENT_ELF_SYMBOL_FOLDER_H

#include "base/error.h"
#include "event/user_symbols.h"

/*
 * Names the frames of @table that have only a file, from the programs, libraries and debug files
 * anywhere below @folder that have that file's build id. @folder may be one such file.
 * @observer, which may be NULL, is told of the files that stay without names.
 */
struct tcmd_error *symbol_folder_apply(const char *folder, struct user_symbols *table,
				       const struct tcmd_observer *observer);

#endif

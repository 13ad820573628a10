/* SPDX-License-Identifier: MIT */
/*
 * The programs and libraries that processes have mapped. A path means what it does to the
 * process, and the process and the file may soon be gone, so a newly mapped file is opened at
 * once and held for a while. It is read only if a stack leads into it.
 *
 * All opening is with the caller's rights, which must not be borrowed ones. Not thread-safe.
 */
#ifndef RECORD_CODE_FILES_H
#define RECORD_CODE_FILES_H

#include <pthread.h>
#include <sys/stat.h>

#include "base/map.h"
#include "event/elf/functions.h"
#include "record/unwind_table.h"

#define MAX_HELD_FILES 128 /* each with two descriptors */
#define MAX_VIEWERS 4

/* As the kernel describes a mapping's file. */
struct code_identity {
	const char *path;
	dev_t device;
	uint64_t inode;
};

/* Where to look for a file: a mapping of it, and the processes that may share its owner's root. */
struct code_view {
	uint32_t pids[MAX_VIEWERS]; /* the owner and its ancestors, as /proc knows them; then 0 */
	uint64_t start, end;
};

/* Shared by all that map it. */
struct code_file {
	struct code_identity identity;
	char *name; /* the path's last part; "[anon]" for code that was made at run time */
	struct elf_file elf; /* only for its segments and build id, once a call below has read it */

	/* Private. */
	struct code_file *next;
	struct stat first_seen; /* all zero until it has been opened */
	int fd, root_fd; /* -1 unless it is held */
	uint64_t expiry_ns;
	bool has_functions, has_table;
	uint64_t retry_ns; /* it could not be opened, and is not looked for until then */
	struct elf_functions functions;
	struct unwind_table *table;
};

/* All zero is empty. Running out of memory only loses names, so nothing here fails. */
struct code_files {
	struct map latest; /* by a hash of the identity */
	struct code_file *first;
	struct code_file *held[MAX_HELD_FILES];
	size_t next_held;
};

void code_files_deinit(struct code_files *files);

/* Opens nothing. Return: NULL without memory, as the next does. */
struct code_file *code_files_find(struct code_files *files, const struct code_identity *identity);

/* For a mapping that was just made. A file that was rewritten in place counts as another. */
struct code_file *code_files_find_mapped(struct code_files *files,
					 const struct code_identity *identity,
					 const struct code_view *view);

/* Holds @file unless its path leads to it from our own root too. */
void code_files_hold_if_foreign(struct code_files *files, struct code_file *file,
				const struct code_view *view);

/* Lets go of what has been held for long, which would keep a file system from being unmounted. */
void code_files_expire(struct code_files *files);

/*
 * These read the file on first use. They find nothing if it is gone or has changed.
 * Symbols can take seconds, so meanwhile the first releases @lock, under which all the other
 * calls are made. Only one thread at a time may ask for functions.
 */
const struct elf_functions *code_file_functions(struct code_file *file,
						const struct code_view *view,
						pthread_mutex_t *lock);
struct unwind_table *code_file_unwind_table(struct code_file *file, const struct code_view *view);

static inline bool code_file_is_anonymous(const struct code_file *file)
{
	return !*file->identity.path;
}

#endif

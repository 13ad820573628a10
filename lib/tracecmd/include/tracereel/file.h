/* SPDX-License-Identifier: MIT */
/*
 * Writing what is derived from traces, such as a report, by the rules of the
 * library's own outputs. Documentation/files.md states them.
 *
 * Threads: a file belongs to one thread at a time.
 */
#ifndef TRACEREEL_FILE_H
#define TRACEREEL_FILE_H

#include <tracereel/base.h>

TCMD_BEGIN_DECLS

struct tcmd_file;

struct tcmd_file_opts {
	size_t size;
	const struct tcmd_observer *observer; /* hears of a trace that is replaced */
	const char *const *inputs; /* the paths it is made from; with none, it is private */
	size_t input_count;
};

/**
 * tcmd_file_create - begin a file that gets the name @path at tcmd_file_commit()
 * @path: "-" is standard output, which like a pipe or a device is written at once
 * @opts: may be NULL
 */
TCMD_API struct tcmd_error *tcmd_file_create(const char *path, const struct tcmd_file_opts *opts,
					     struct tcmd_file **ret);

/** tcmd_file_fd - where to write, until the commit; the descriptor stays the file's */
TCMD_API int tcmd_file_fd(const struct tcmd_file *file);

/** tcmd_file_commit - put the file in its place, once */
TCMD_API struct tcmd_error *tcmd_file_commit(struct tcmd_file *file);

/** tcmd_file_close - release @file, which may be NULL; without a commit nothing is replaced */
TCMD_API void tcmd_file_close(struct tcmd_file *file);

/** tcmd_folder_create - make the folder @path, unless it exists, with the owner that files get */
TCMD_API struct tcmd_error *tcmd_folder_create(const char *path);

TCMD_END_DECLS

#endif

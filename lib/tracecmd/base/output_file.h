/* SPDX-License-Identifier: MIT */
/*
 * The rules for every file that is written: where a name leads, the mode and the
 * owner, and what becomes of the file that is replaced. Documentation/files.md
 * states them for users. A file that is whole before it gets its name needs only
 * base/staged.h, which applies them.
 */
#ifndef BASE_OUTPUT_FILE_H
#define BASE_OUTPUT_FILE_H

#include "base/error.h"

/* Fails if $TRACE_CMD_FILE_MODE is set to what is no mode. */
struct tcmd_error *output_check_mode(void);

/* Where a name leads. */
struct output_target {
	char *path; /* with symbolic links followed, unless it is a stream */
	bool is_stream; /* a descriptor, pipe, device or kernel file: written, never replaced */
	int descriptor; /* the caller's own that the name stands for, or -1 */
};

/* On failure too, @ret is to be deinitialised. */
struct tcmd_error *output_resolve(const char *name, struct output_target *ret);
void output_target_deinit(struct output_target *target);
#define cleanup_output_target __attribute__((cleanup(output_target_deinit)))

struct tcmd_error *output_open_stream(const struct output_target *target, int *ret_fd);

/*
 * For a recording, which stays valid while it grows and so needs a regular file.
 * Fails if none can be made there, or if that file is being recorded.
 */
struct tcmd_error *output_resolve_recording(const char *name, char **ret_path);

/* What an output is made from. "-" is standard input. */
struct output_inputs {
	const char *const *paths;
	size_t count;
};

/* Fails if writing to @name would destroy one of @inputs, or a file that is being recorded. */
struct tcmd_error *output_check(const char *name, struct output_inputs inputs);

/* Whether there are @inputs, and everyone may read them and whatever is at @path. */
bool output_may_be_public(const char *path, struct output_inputs inputs);

/*
 * Open a new file for reading and writing, with its mode and owner: under the name @path, which
 * must be free, or with no name in the folder of @path. Return: -1 with errno on failure.
 */
int output_create(const char *path, bool is_public);
int output_create_nameless(const char *path, bool is_public);

/* Gives the new file @fd the mode and owner of @original_fd, which it stands in for. */
void output_inherit(int fd, int original_fd);

/* A private file with no name in $TMPDIR, to hold @what. */
struct tcmd_error *output_create_spool(const char *what, int *ret_fd);
const char *output_spool_folder(void);

/* An unused name for a working file of @path: in @folder, or beside it for NULL. */
struct tcmd_error *output_scratch_name(const char *path, const char *folder, char **ret);

/* While the readable @fd is open, no output replaces its file. */
void output_mark_recording(int fd);

/*
 * Call one of these just before renaming a file to @path. What is there gets the name
 * PATH.old too, or instead where links are impossible, and @observer is told.
 *
 * A recording takes the place of an earlier PATH.old, as it does in upstream. An edit, whose new
 * file is @fd, moves that to PATH.older; unless it @writes_trace, it keeps nothing but traces.
 */
struct tcmd_error *output_keep_for_recording(const char *path,
					     const struct tcmd_observer *observer);
struct tcmd_error *output_keep_for_edit(const char *path, int fd, bool writes_trace,
					const struct tcmd_observer *observer);

/* Makes the names in the folder of @path survive a power cut, as far as the file system lets us. */
void output_sync_folder(const char *path);

#endif

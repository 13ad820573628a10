/* SPDX-License-Identifier: MIT */
/*
 * The journal holds, for each change to the kernel, the step that undoes it. A
 * step is on file before its change is made, so three parties can replay it,
 * newest first: its owner on the way out; the guardian, a child that sleeps
 * until the owner dies; and, if both were killed, the next run.
 *
 * The owner holds an exclusive flock() on the file, so getting a shared one
 * proves it dead. Journals live in a directory that only the effective user can
 * write, chosen with no help from the environment, and a step can only name a
 * tracing file. Both matter when the program is setuid.
 */
#ifndef TRACEFS_JOURNAL_H
#define TRACEFS_JOURNAL_H

#include "base/error.h"

struct journal;

enum undo_op {
	UNDO_VALUE = 'V', /* write @text, unless the setting is already that */
	UNDO_LIST = 'L', /* replace the file's contents with the lines of @text */
	UNDO_APPEND = 'A', /* append the lines of @text */
	UNDO_INSTANCE = 'I', /* remove the instance @path */
};

struct undo_step {
	enum undo_op op;
	const char *path;
	const char *text;
	bool transient; /* undone even when the set-up is kept */
};

/* Starts a journal and its guardian. With nowhere to keep a file it warns, and works in memory. */
struct tcmd_error *journal_open(const struct tcmd_observer *observer, struct journal **ret);

/* Undoes every step, dismisses the guardian and frees. Accepts NULL. */
struct tcmd_error *journal_close(struct journal *journal);

/* These two accept a NULL @journal, for changes that are meant to stay. */
struct tcmd_error *journal_add(struct journal *journal, const struct undo_step *step);
/* Drops the newest step, because the kernel refused its change. */
void journal_cancel(struct journal *journal);

size_t journal_length(const struct journal *journal);

/* Undoes all but the first @kept steps now, going on after a failure. */
struct tcmd_error *journal_undo(struct journal *journal, size_t kept);

/* Lets the changes so far stay: drops all but the transient steps. */
struct tcmd_error *journal_commit(struct journal *journal);

/* Undoes the journals of dead processes, and says so. */
void journal_recover(const struct tcmd_observer *observer);

/* Performs one step. What has already been undone, or has vanished, is no error. */
struct tcmd_error *undo_step_run(const struct undo_step *step);

#endif

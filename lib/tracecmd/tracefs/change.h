/* SPDX-License-Identifier: MIT */
/*
 * Changes to tracing files, each journalled before it is made. What is already
 * so is neither written nor journalled. With a NULL journal a change just stays.
 */
#ifndef TRACEFS_CHANGE_H
#define TRACEFS_CHANGE_H

#include "tracefs/ftrace.h"
#include "tracefs/journal.h"

/* Journals the present setting, for a file that the kernel or the caller is about to change. */
struct tcmd_error *change_remember(struct journal *journal, const char *path);

struct tcmd_error *change_value(struct journal *journal, const char *path, const char *value);
struct tcmd_error *change_number(struct journal *journal, const char *path, uint64_t value);

/* As change_value(), but a kernel without the file is left alone. */
struct tcmd_error *change_optional(struct journal *journal, const char *path, const char *value);

/* Journals a list of pids or functions, for a caller that will add to it. */
struct tcmd_error *change_remember_list(struct journal *journal, const char *path, bool transient);

/* Adds a name or glob to a function list that has been remembered. */
struct tcmd_error *change_add_function(const char *path, const char *filter);

/* Appends @line, which appending @undo_line takes back. */
struct tcmd_error *change_append(struct journal *journal, const char *path, const char *line,
				 const char *undo_line);

/* Sets each CPU's size, remembering sizes that differ. */
struct tcmd_error *change_buffer_size(struct journal *journal, const char *instance, uint64_t kib);

struct tcmd_error *change_create_instance(struct journal *journal, const char *name);

/* Deletes an instance, with its histograms. This cannot be undone. */
struct tcmd_error *change_remove_instance(const char *name);

/* Switches "SYSTEM:EVENT" names that are now in the other state. */
struct tcmd_error *change_events(struct journal *journal, const char *instance,
				 const struct names *events, bool enable);

/* Adds a trigger to an event's trigger file or a function filter; with a leading !, removes it. */
struct tcmd_error *change_trigger(struct journal *journal, const char *path, const char *trigger);

/* Empties a list of functions, if the kernel has it. Function triggers go too. */
struct tcmd_error *change_clear_list(struct journal *journal, const char *path);

/* Lifts the event and function filters called @list, "pid" or "notrace_pid", where they exist. */
struct tcmd_error *change_clear_pids(struct journal *journal, const char *instance,
				     const char *list);

/* Removes the triggers of @events; histograms only if @histograms. */
struct tcmd_error *change_clear_triggers(struct journal *journal, const char *instance,
					 const struct names *events, bool histograms);

/* Whether a function filter such as "vfs_read:traceoff" is a trigger. */
bool change_is_function_trigger(const char *filter);

/* The events that are on, leaving out those that set_event lists only for their triggers. */
struct tcmd_error *change_enabled_events(const char *instance, struct names *events);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Noticing what others do to the tracing of a recording. A watch has no thread and never wakes
 * anyone: the kernel queues a note of each write to a tracing file, and a check reads the queue.
 */
#ifndef TRACEFS_WATCH_H
#define TRACEFS_WATCH_H

#include "tracefs/setup.h"

struct watch;

/* Takes the present settings of @session's buffers, switched on, for the right ones. */
struct tcmd_error *watch_create(const struct session *session, struct watch **ret);
void watch_destroy(struct watch *watch);

/* What has been written so far was the session's own doing. */
void watch_forget_writes(struct watch *watch);

/* Likewise what has been written to @target's lists of the tasks to trace. */
struct tcmd_error *watch_accept_pids(struct watch *watch, const struct target *target);

/* Compares the settings, and tells the observer of changes. Checks that come too soon do nothing. */
struct tcmd_error *watch_check(struct watch *watch);

/* The last check is in two parts, so that little delays the session's turning tracing off. */
struct tcmd_error *watch_check_switches(struct watch *watch);
struct tcmd_error *watch_finish(struct watch *watch);

/* Stores new changes in @meta, and moves the events that others have enabled to @added_events. */
struct tcmd_error *watch_save(struct watch *watch, struct dat_meta *meta,
			      struct names *added_events, bool *changed);

/* Adds a paragraph on each change, for the statistics. */
void watch_describe(const struct watch *watch, struct buf *text);

#endif

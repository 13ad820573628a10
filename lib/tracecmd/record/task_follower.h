/* SPDX-License-Identifier: MIT */
/*
 * Following who every task is during a recording: those that are there, from /proc, and those that
 * come, from the kernel's news. A thread of its own sleeps until much news has gathered.
 */
#ifndef RECORD_TASK_FOLLOWER_H
#define RECORD_TASK_FOLLOWER_H

#include "trace-dat/meta/meta.h"
#include "tracefs/session.h"

struct task_follower;

/* Leaves *@ret NULL, and tells @observer why, where tasks cannot be followed. */
struct tcmd_error *task_follower_create(const struct session *session,
					const struct tcmd_observer *observer,
					struct task_follower **ret);

/* The rest accept NULL. */
void task_follower_destroy(struct task_follower *follower);

/* Makes the thread. */
struct tcmd_error *task_follower_start(struct task_follower *follower);

/* If there is anything new, stores all in @meta and sets *@changed; a long list, if it may, later. */
struct tcmd_error *task_follower_save(struct task_follower *follower, bool may_wait,
				      struct dat_meta *meta, bool *changed);

/* Lets it drop the tasks that ended more than @age_ns ago. */
void task_follower_forget(struct task_follower *follower, uint64_t age_ns);

/* The last save. The kernel is let go of in the background. */
struct tcmd_error *task_follower_finish(struct task_follower *follower, struct dat_meta *meta);

#endif

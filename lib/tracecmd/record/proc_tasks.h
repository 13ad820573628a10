/* SPDX-License-Identifier: MIT */
/* What /proc and the cgroup file system show of running tasks. Not thread-safe. */
#ifndef RECORD_PROC_TASKS_H
#define RECORD_PROC_TASKS_H

#include "base/buf.h"
#include "event/task_log.h"

struct proc_tasks {
	bool has_cgroups; /* of version 2, whose paths we can see from the kernel's root */
	bool has_cgroup_ids; /* and perf's are among them */
	int first_ns_fd,
		own_ns_fd; /* cgroup namespaces, if ours is not the kernel's first; or -1 */
	int root_fd; /* of the hierarchy, or -1 */
	bool has_sought_root;
	struct buf status, cgroup, name; /* what facts point into */
};

void proc_tasks_init(struct proc_tasks *proc);
void proc_tasks_deinit(struct proc_tasks *proc);

/* The texts last until the next call. Return: false if the task has gone. */
bool proc_tasks_read(struct proc_tasks *proc, int32_t pid, struct task_facts *ret);

/* Tells @log of every task that there is, as seen at @ts. */
void proc_tasks_meet_all(struct proc_tasks *proc, struct task_log *log, uint64_t ts);

/* The path of the cgroup that perf gives as @id, until the next call; NULL if that is unknown. */
const char *proc_tasks_cgroup_path(struct proc_tasks *proc, uint64_t id);

#endif

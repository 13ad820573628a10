/* SPDX-License-Identifier: MIT */
/* The running machine's processes and cgroups, as lists of the ids that this process knows. */
#ifndef TRACEFS_TASKS_H
#define TRACEFS_TASKS_H

#include <sys/types.h>

#include "tracefs/names.h"

/* Whether the ids in /proc are those of our own pid namespace. */
bool tasks_proc_is_ours(void);

/* Adds the threads that the process of the thread @id has now. NOT_FOUND if it has ended. */
struct tcmd_error *tasks_of_process(pid_t id, struct names *threads);

/* Adds the pid of every process. */
struct tcmd_error *tasks_list_processes(struct names *processes);

/* The process of a running @thread, or 0. */
pid_t tasks_process_of(pid_t thread);

/* Adds the processes that @wanted, a pid or a name, stands for. To find none is an error. */
struct tcmd_error *tasks_find_processes(const char *wanted, struct names *processes);

/* The directory of a cgroup, given as that or as /proc/PID/cgroup shows it. */
struct tcmd_error *tasks_find_cgroup(const char *path, char **ret_dir);

/*
 * Adds the threads in the cgroup at @dir and below it; one that has gone has none. Unless
 * @notes_fd is -1, that inotify queue is first told to watch each directory.
 */
struct tcmd_error *tasks_of_cgroup(const char *dir, int notes_fd, struct names *threads);

/* Empties the queue. Return: whether a task may have entered one of those cgroups. */
bool tasks_read_cgroup_notes(int notes_fd);

#endif

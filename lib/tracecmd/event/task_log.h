/* SPDX-License-Identifier: MIT */
/*
 * The identities of a machine's tasks, as they are learnt. Times are the trace's raw ones, and come
 * in order. All zeros is an empty log. A lack of memory is noted in the list.
 */
#ifndef EVENT_TASK_LOG_H
#define EVENT_TASK_LOG_H

#include "trace-dat/meta/identities.h"

#define KTHREADD_PID 2

/* What /proc shows of a task. Each 0 and NULL is unknown. */
struct task_facts {
	int32_t pid, tgid, ppid, ns_pid;
	bool is_nested; /* in a pid namespace other than the kernel's first */
	const char *cgroup, *name;
};

/* A time that is known to lie between two. */
struct time_bounds {
	uint64_t earliest_ts, latest_ts;
};

struct task_log {
	uint64_t birth_margin; /* how much too late the time of a birth may be */
	struct dat_identities list;
	struct map latest; /* by pid: its last entry, and what is in doubt about it */
	VEC(int32_t) unsure; /* the pids of which /proc may tell more; the caller empties it */
	bool has_changed; /* the caller clears it */
};

void task_log_deinit(struct task_log *log);

/* The entry of the task that has @pid now, until the log next changes; or NULL. */
const struct dat_identity *task_log_find(const struct task_log *log, int32_t pid);

/* Adds a task that is seen to be there at @ts, unless it is known. */
void task_log_meet(struct task_log *log, const struct task_facts *facts, uint64_t ts);

void task_log_birth(struct task_log *log, int32_t pid, int32_t maker, int32_t maker_tgid,
		    uint64_t clone_flags, uint64_t ts);
/* A birth of which nothing more is known. */
void task_log_bare_birth(struct task_log *log, int32_t pid, uint64_t ts);
/* The task that has @pid now, and so far if it is not known, is of the process @tgid. */
void task_log_set_process(struct task_log *log, int32_t pid, int32_t tgid);
void task_log_exit(struct task_log *log, int32_t pid, uint64_t ts);
void task_log_move(struct task_log *log, int32_t pid, const char *path, struct time_bounds when);
void task_log_rename(struct task_log *log, int32_t tgid, const char *name, bool is_exec);

/* Whether it is worth finding the cgroup of @pid, for task_log_complete(). */
bool task_log_doubts_cgroup(const struct task_log *log, int32_t pid);

/* Fills in what was unknown or in doubt in the entry that starts at @from_ts, if it is the last. */
void task_log_complete(struct task_log *log, const struct task_facts *facts, uint64_t from_ts);

/* News has been missed, so nothing that is known holds past @ts. */
void task_log_lose_track(struct task_log *log, uint64_t ts);

/* Drops the entries that end by @ts, and the first @extra of the others that have an end. */
void task_log_forget(struct task_log *log, uint64_t ts, size_t extra);

#endif

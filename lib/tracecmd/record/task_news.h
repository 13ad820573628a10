/* SPDX-License-Identifier: MIT */
/*
 * The kernel's news of tasks that are born, renamed, moved to another cgroup or gone. It comes from
 * three tracepoints by way of perf, so it changes no tracing file and is no part of the trace.
 */
#ifndef RECORD_TASK_NEWS_H
#define RECORD_TASK_NEWS_H

#include "base/cleanup.h"
#include "base/error.h"

enum news_kind {
	NEWS_BIRTH,
	NEWS_EXIT,
	NEWS_MOVE,
	NEWS_NAME, /* of a process */
	NEWS_EXEC, /* likewise */
	NEWS_CGROUP, /* one has been made */
	NEWS_LOSS, /* one at each end of a time that may lack some news */
};

struct news {
	uint64_t time_ns; /* on CLOCK_MONOTONIC */
	enum news_kind kind;
	int32_t pid;
	int32_t maker, maker_tgid; /* of a birth */
	uint64_t clone_flags; /* those that the kernel is too narrow to show are set */
	uint64_t cgroup_id; /* of an exit, a move or a new cgroup; 0 if unknown */
	char *text; /* a name or a cgroup's path; else NULL */
};

struct task_news;

#define TASK_NEWS_FDS_PER_CPU 3

/* @has_cgroup_ids: perf's cgroups are those of version 2. */
struct tcmd_error *task_news_open(unsigned int cpu_count, bool has_cgroup_ids,
				  struct task_news **ret);

/* Waits for the kernel to let go of each tracepoint, which takes a while. Accepts NULL. */
void task_news_close(struct task_news *news);
DEFINE_CLEANUP(struct task_news *, task_news_close)

/* Readable once each time that so much has come that it should be gathered. */
int task_news_fd(const struct task_news *news);

/* Gathers all that has happened by now. Return: whether there is anything. */
bool task_news_gather(struct task_news *news);

/* Steps through that, in order of time. The item lasts until the next call. NULL at the end. */
const struct news *task_news_next(struct task_news *news);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Answers drawn from a whole trace. Each call reads the rest of a cursor, which
 * should be opened with gaps so that losses are known, and then writes to @fd.
 * If the cursor passed over damage, the result is written all the same, and the
 * error returned. @opts may be NULL.
 *
 * Threads: as for the cursor.
 */
#ifndef TRACEREEL_ANALYSIS_H
#define TRACEREEL_ANALYSIS_H

#include <tracereel/base.h>

TCMD_BEGIN_DECLS

struct tcmd_cursor;

struct tcmd_summary_opts {
	size_t size;
	unsigned int top; /* how many event types and tasks to list; 0: 10 in text, all in JSON */
	bool json;
};

/** tcmd_summary - the time span, machine, events by type and CPU, busiest tasks and losses */
TCMD_API struct tcmd_error *tcmd_summary(struct tcmd_cursor *cursor,
					 const struct tcmd_summary_opts *opts, int fd);

struct tcmd_latency_opts {
	size_t size;
	const char *kinds; /* some of "wakeup,syscall,irq,softirq,block"; NULL for all */
	const char *tasks; /* only these pids or task names, separated by commas */
	unsigned int top; /* rows in each table; 0: 10 in text, all in JSON */
	unsigned int worst; /* how many wake-ups to explain; default 3 */
	bool json;
};

/** tcmd_latency - percentiles of each kind of latency, and the causes of the worst wake-ups */
TCMD_API struct tcmd_error *tcmd_latency(struct tcmd_cursor *cursor,
					 const struct tcmd_latency_opts *opts, int fd);

struct tcmd_hist_opts {
	size_t size;
	bool merge_tasks;
};

/** tcmd_hist - the most frequent events and functions, with the call chains that led to them */
TCMD_API struct tcmd_error *tcmd_hist(struct tcmd_cursor *cursor, const struct tcmd_hist_opts *opts,
				      int fd);

struct tcmd_profile_opts {
	size_t size;
	/* Event pairs to time, besides those stored in the file; ends with NULL; may be NULL. */
	const char *const *hooks;
	bool global_irqs; /* charge interrupts to their CPU, not to the task that they interrupt */
	bool by_comm; /* add up the tasks that share a name */
};

/** tcmd_profile - where each task spent its time: asleep, waiting, in calls and in interrupts */
TCMD_API struct tcmd_error *tcmd_profile(struct tcmd_cursor *cursor,
					 const struct tcmd_profile_opts *opts, int fd);

TCMD_END_DECLS

#endif

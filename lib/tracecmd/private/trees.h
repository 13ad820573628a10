/* SPDX-License-Identifier: MIT */
/* The two analyses that draw call trees. Each reads the rest of a cursor, and writes to @fd. */
#ifndef PRIVATE_TREES_H
#define PRIVATE_TREES_H

#include <tracereel/cursor.h>

struct tcmd_hist_opts {
	size_t size;
	bool merge_tasks;
};

/** tcmd_hist - the most frequent events and functions, with the call chains that led to them */
struct tcmd_error *tcmd_hist(struct tcmd_cursor *cursor, const struct tcmd_hist_opts *opts, int fd);

struct tcmd_profile_opts {
	size_t size;
	/* Event pairs to time, besides those stored in the file; ends with NULL; may be NULL. */
	const char *const *hooks;
	bool global_irqs; /* charge interrupts to their CPU, not to the task that they interrupt */
	bool by_comm; /* add up the tasks that share a name */
};

/** tcmd_profile - where each task spent its time: asleep, waiting, in calls and in interrupts */
struct tcmd_error *tcmd_profile(struct tcmd_cursor *cursor, const struct tcmd_profile_opts *opts,
				int fd);

#endif

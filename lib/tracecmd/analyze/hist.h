/* SPDX-License-Identifier: MIT */
/* How often each task hit each event and function, and from where. */
#ifndef ANALYZE_HIST_H
#define ANALYZE_HIST_H

#include "analyze/call_tree.h"
#include "analyze/sched.h"

struct hist_entry {
	struct task_id task;
	const struct tcmd_event *event;
	uint64_t function; /* 0 for an event that is not a call */
	uint64_t count;
	uint32_t callers; /* a tree of the forest */
	size_t order; /* of first appearance */
};

/* Start from all zeros, but for merge_tasks. */
struct hist {
	bool merge_tasks;
	uint64_t total;
	struct hist_entry **entries; /* most frequent first, ending with NULL; counts may be 0 */
	struct call_forest forest;

	struct catalog_list catalogs;
	struct map entry_map, contexts, last_calls, call_stacks, function_starts, call_fields;
};

/* Reads @cursor to its end, and leaves its error to the caller. */
struct tcmd_error *hist_gather(struct hist *hist, struct tcmd_cursor *cursor);
void hist_deinit(struct hist *hist);

#endif

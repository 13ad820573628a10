/* SPDX-License-Identifier: MIT */
/* Where each task's time went: spans between pairs of events, and counts of the others. */
#ifndef ANALYZE_PROFILE_PROFILE_H
#define ANALYZE_PROFILE_PROFILE_H

#include "analyze/call_tree.h"
#include "analyze/profile/pairs.h"
#include "analyze/sched.h"

/* In the order in which they are listed. */
enum owner_kind {
	OWNER_GLOBAL,
	OWNER_CPU,
	OWNER_TASK,
	OWNER_GROUP, /* the tasks of one name */
};

struct profile_owner {
	enum owner_kind kind;
	struct task_id task; /* a CPU's number is in pid */
	size_t order; /* of first appearance */
};

struct profile_entry {
	const struct profile_owner *owner;
	const struct tcmd_event *event; /* the one that starts the span */
	uint64_t value; /* which state, function, call or interrupt */
	bool is_timed;
	struct time_tally tally;
	uint32_t stacks; /* a tree of the forest */
};

/* Start from all zeros. */
struct profile {
	struct profile_entry **entries; /* grouped by owner, ending with NULL */
	struct call_forest forest;
	uint64_t left_out; /* spans that crossed lost events */

	struct tcmd_profile_opts opts;
	struct tcmd_cursor *cursor;
	struct catalog_list catalogs;
	struct pair_list pairs;
	struct map rules, owners, entry_map, open, contexts;
	uint64_t gaps;
};

/* Reads @cursor to its end, and leaves its error to the caller. */
struct tcmd_error *profile_gather(struct profile *profile, struct tcmd_cursor *cursor,
				  const struct tcmd_profile_opts *opts);
void profile_deinit(struct profile *profile);

#endif

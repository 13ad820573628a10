/* SPDX-License-Identifier: MIT */
/* The pairs of events that a profile times: the built-in ones, and the user's hooks. */
#ifndef ANALYZE_PROFILE_PAIRS_H
#define ANALYZE_PROFILE_PAIRS_H

#include "private/trees.h"

#include "analyze/catalogs.h"

struct event_pair {
	const struct tcmd_event *start, *end;
	const struct tcmd_field *start_match, *end_match;
	const struct tcmd_field *start_pid; /* NULL: the task that made the record */
	bool is_pinned; /* both happen on one CPU */
	bool is_global; /* they belong to no task */
};

struct pair_list {
	VEC(struct event_pair) all;
};

/* Release the list with vec_deinit(&list->all), even on failure. */
struct tcmd_error *pair_list_init(struct pair_list *list, const struct tcmd_cursor *cursor,
				  const struct catalog_list *catalogs,
				  const struct tcmd_profile_opts *opts);

#endif

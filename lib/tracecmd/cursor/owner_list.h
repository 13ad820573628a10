/* SPDX-License-Identifier: MIT */
/*
 * Names for the records of reused pids, as a list that a file can carry. A piece of a trace may
 * lack the events that show who had a pid, so it lists what the whole trace showed.
 */
#ifndef CURSOR_OWNER_LIST_H
#define CURSOR_OWNER_LIST_H

#include "base/arena.h"
#include "base/vec.h"
#include "cursor/owners.h"
#include "trace-dat/meta/meta.h"

struct listed_owner {
	int32_t pid;
	uint64_t from_ts; /* raw */
	struct owner_name name;
};

/* All zeros is an empty one. */
struct owner_list {
	VEC(struct listed_owner) owners;
	struct arena names;
	bool is_sorted;
};

void owner_list_deinit(struct owner_list *list);

/* Copies the name. */
struct tcmd_error *owner_list_add(struct owner_list *list, struct listed_owner owner);

/* Adds what @meta carries. */
struct tcmd_error *owner_list_load(struct owner_list *list, const struct dat_meta *meta);

/* Sorts by pid and time, joins the entries of a name that touch, and leaves no two that overlap. */
void owner_list_sort(struct owner_list *list);

/* Makes @meta carry what the sorted list says of the raw times @from_ts to @to_ts, and no more. */
struct tcmd_error *owner_list_store(const struct owner_list *list, uint64_t from_ts, uint64_t to_ts,
				    struct dat_meta *meta);

/* In a sorted list: the first owner of @pid that lasts beyond @raw_ts, or NULL. */
const struct listed_owner *owner_list_find(const struct owner_list *list, int32_t pid,
					   uint64_t raw_ts);

#endif

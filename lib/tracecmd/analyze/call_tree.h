/* SPDX-License-Identifier: MIT */
/* Call chains merged into trees, innermost frame first. All trees share one forest. */
#ifndef ANALYZE_CALL_TREE_H
#define ANALYZE_CALL_TREE_H

#include "analyze/catalogs.h"
#include "base/map.h"

/* Outer frames beyond this are left off. */
#define CALL_CHAIN_FRAMES 128

struct call_chain {
	unsigned int count;
	uint64_t frames[CALL_CHAIN_FRAMES];
};

/* How often something happened, and how long it took. */
struct time_tally {
	uint64_t count, total, min, max;
	uint64_t min_ts, max_ts;
};

void time_tally_add(struct time_tally *tally, uint64_t time, uint64_t ts);

/* Nodes refer to each other by index. Node 0 is never used, and stands for none. */
struct call_node {
	uint64_t address;
	uint32_t first_child, next_sibling;
	struct time_tally tally;
};

/* All zeros is an empty one. */
struct call_forest {
	VEC(struct call_node) nodes;
	struct map children; /* by parent and address */
	bool failed; /* memory ran out */
};

void call_forest_deinit(struct call_forest *forest);

/* Counts @chain in the tree at *@root, which is made if it is 0. */
void call_forest_add(struct call_forest *forest, uint32_t *root, const struct call_chain *chain,
		     uint64_t time, uint64_t ts);

/* Orders every node's children by their total time, then by their count. */
void call_forest_sort(struct call_forest *forest);

/* The frames of a kernel or user stack record. */
void call_chain_read(struct call_chain *chain, const struct tcmd_record *record);

#endif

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

/* The frames of a kernel or user stack record. */
void call_chain_read(struct call_chain *chain, const struct tcmd_record *record);

#endif

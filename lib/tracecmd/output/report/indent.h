/* SPDX-License-Identifier: MIT */
/*
 * The nesting of the function tracer's lines, guessed from each function's parent.
 *
 * Each CPU number remembers a list of names. A function's level is the first position that holds
 * its parent's name, and the function takes the next position. An unlisted parent starts again at
 * position 0.
 */
#ifndef OUTPUT_REPORT_INDENT_H
#define OUTPUT_REPORT_INDENT_H

#include "base/vec.h"
#include "event/catalog.h"

/* All zeros is the state before the first line. */
struct indents {
	VEC(struct call_chain) cpus;
	struct name_cache_entry *cache;
	bool failed; /* memory ran out */
};

uint16_t indents_level(struct indents *indents, const struct tcmd_catalog *catalog, uint32_t cpu,
		       uint64_t ip, uint64_t parent_ip);
void indents_deinit(struct indents *indents);

#endif

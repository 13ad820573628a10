/* SPDX-License-Identifier: MIT */
/* The call chains behind the rows of a table, merged into trees with the innermost frame first. */
#ifndef ANALYZE_CALLERS_H
#define ANALYZE_CALLERS_H

#include "analyze/group_by.h"
#include "analyze/table.h"
#include "model/model.h"

/* How often something happened, and how long it took. */
struct time_tally {
	uint64_t count, total, min, max;
	uint64_t min_ts, max_ts;
};

static inline struct time_tally time_tally_of(uint64_t time, uint64_t ts)
{
	return (struct time_tally){ 1, time, time, time, ts, ts };
}

void time_tally_add(struct time_tally *tally, struct time_tally more);

struct caller {
	struct {
		uint64_t callee; /* the address of a struct caller, or of what the tree is about */
		uint64_t name; /* interned */
		uint64_t address; /* 0 where all of a function's call sites count as one */
	} key;
	struct caller *first_caller, *next;
	struct time_tally tally;
};

/* Start from CALLERS(model). */
struct callers {
	struct model *model;
	struct group_by nodes;
};

#define CALLERS(model) ((struct callers){ model, GROUP_BY(struct caller) })

/* The root of the tree about @subject, which may be any address. NULL without memory. */
struct caller *callers_root(struct callers *callers, const void *subject);

/* Counts @tally for one caller of @callee, which may be NULL, and returns it. */
struct caller *callers_add(struct callers *callers, struct caller *callee, const char *name,
			   uint64_t address, struct time_tally tally);

/* Adds the frames of @stack from @first on. */
void callers_add_stack(struct callers *callers, struct caller *root, const struct stack *stack,
		       unsigned int first, bool by_address, struct time_tally tally);

/* clang-format off */
enum { CALLER_NODE, CALLER_CALLEE, CALLER_FUNCTION, CALLER_COUNT, CALLER_SHARE, CALLER_IS_BRANCH,
       CALLER_IS_LAST, CALLER_ADDRESS, CALLER_TIMES };
enum { TIMES_TOTAL, TIMES_MIN, TIMES_MIN_TS, TIMES_MAX, TIMES_MAX_TS };

#define CALLER_COLUMNS                                                \
	{ "node", TCMD_COLUMN_UNSIGNED },                             \
	{ "callee", TCMD_COLUMN_UNSIGNED },                           \
	{ "function", TCMD_COLUMN_TEXT },                             \
	{ "count", TCMD_COLUMN_UNSIGNED },                            \
	{ "share", TCMD_COLUMN_REAL },                                \
	{ "is_branch", TCMD_COLUMN_BOOL, .flags = COLUMN_TEXT_ONLY }, \
	{ "is_last", TCMD_COLUMN_BOOL, .flags = COLUMN_TEXT_ONLY }
/* A table of callers may go on with an address and these. */
#define TIMES_COLUMNS                      \
	{ "total", TCMD_COLUMN_DURATION }, \
	{ "min", TCMD_COLUMN_DURATION },   \
	{ "min_ts", TCMD_COLUMN_TIME },    \
	{ "max", TCMD_COLUMN_DURATION },   \
	{ "max_ts", TCMD_COLUMN_TIME }
/* clang-format on */

void time_tally_fill(const struct time_tally *tally, union tcmd_cell *cells);

/* A row for each caller of @subject, callees first. The first frames' shares are of @whole. */
void callers_add_rows(struct callers *callers, const void *subject, struct time_tally whole,
		      struct tcmd_rows *rows);

/*
 * For drawing: a run of frames that all their chains share is a plain list, and only choices
 * branch. Appends what stands before the lines of @row: for each branch above it a bar, or a blank
 * if that was the last, and @level_indent. A row in a run has its own branch's bar too.
 */
void callers_add_margin(struct buf *out, const struct tcmd_rows *rows, size_t row, size_t indent,
			const char *level_indent);

#endif

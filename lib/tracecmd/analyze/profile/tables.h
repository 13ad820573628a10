/* SPDX-License-Identifier: MIT */
/* The tables of a profile, and where each cell stands. */
#ifndef ANALYZE_PROFILE_TABLES_H
#define ANALYZE_PROFILE_TABLES_H

#include "analyze/task_groups.h"

extern const struct table_def profile_owners, profile_entries, profile_callers, profile_totals;

/* clang-format off */
enum { OWNER_KIND, OWNER_TASK_CELLS, OWNER_CPU_CELL = OWNER_TASK_CELLS + GROUP_CELLS };
enum { ENTRY_EVENT, ENTRY_VALUE, ENTRY_COUNT, ENTRY_TIMES };
/* clang-format on */

#endif

/* SPDX-License-Identifier: MIT */
/* Top's tables, whose columns depend on the query. */
#ifndef ANALYZE_TOP_TABLES_H
#define ANALYZE_TOP_TABLES_H

#include "analyze/top/counts.h"

extern const struct table_def *const top_tables[];

/* @gaps: at how many places events were lost. A lack of memory is noted in @result. */
void top_fill(struct tcmd_result *result, const struct counts *counts,
	      const struct task_groups *tasks, uint64_t gaps);

#endif

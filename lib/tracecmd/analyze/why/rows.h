/* SPDX-License-Identifier: MIT */
/* Turns an explanation into rows. */
#ifndef ANALYZE_WHY_ROWS_H
#define ANALYZE_WHY_ROWS_H

#include "analyze/analysis.h"
#include "analyze/why/walk.h"

/* Parts below @min_share of the whole are added up as "other". */
void rows_add_finding(const struct analysis_run *run, struct subjects *subjects,
		      const struct subject *subject, struct explanation *explanation,
		      double min_share);

#endif

/* SPDX-License-Identifier: MIT */
/* Puts incidents into their tables. */
#ifndef ANALYZE_LATENCY_INCIDENT_ROWS_H
#define ANALYZE_LATENCY_INCIDENT_ROWS_H

#include "analyze/analysis.h"
#include "analyze/latency/worst.h"

/* Under the last row of the kinds. @rank counts from 1. */
void incident_add_rows(const struct analysis_run *run, const struct model *model,
		       const struct incident *incident, size_t rank);

/* The first that is added is the moment that the answer ends with. */
void incident_add_finding(const struct analysis_run *run, const struct model *model,
			  const struct incident *incident);

#endif

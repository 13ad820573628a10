/* SPDX-License-Identifier: MIT */
/* The longest waits for a CPU, and what that CPU did instead. */
#ifndef ANALYZE_LATENCY_WORST_H
#define ANALYZE_LATENCY_WORST_H

#include "analyze/analysis.h"
#include "base/map.h"

/* Start from all zeros, but for the first two. */
struct worst_waits {
	struct model *model;
	unsigned int limit;
	VEC(struct wait) waits; /* the longest first */
	struct map histories; /* by machine and CPU */
};

void worst_waits_deinit(struct worst_waits *worst);

/* Every run must be noted, wanted or not. */
void worst_waits_note_run(struct worst_waits *worst, const struct thread_state *run);
void worst_waits_consider(struct worst_waits *worst, const struct thread_state *state);

void worst_waits_add_rows(const struct worst_waits *worst, const struct analysis_run *run);

#endif

/* SPDX-License-Identifier: MIT */
/* Turns on the events by which conditions are judged and explained. */
#ifndef RECORD_CONDITION_EVENTS_H
#define RECORD_CONDITION_EVENTS_H

#include "analyze/latency/conditions.h"
#include "tracefs/plan.h"

/* They go to the plan's latest buffer. @has_pairs: the recording names some. */
struct tcmd_error *plan_add_conditions(struct tcmd_plan *plan, const struct conditions *conditions,
				       bool has_pairs);

#endif

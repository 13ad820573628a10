/* SPDX-License-Identifier: MIT */
/* What a flight recorder waits for: "KIND[:NAME] > TIME", or a rule of the filter language. */
#ifndef ANALYZE_LATENCY_CONDITIONS_H
#define ANALYZE_LATENCY_CONDITIONS_H

#include "analyze/latency/kinds.h"
#include "base/vec.h"

struct condition {
	const char *text; /* borrowed */
	bool is_event; /* then the text is the rule, and the rest is unset */
	enum latency_kind kind;
	char *name; /* a pid, or a glob for a task's or a source's name; NULL for any */
	uint64_t limit_ns;
};

/* All zeros is an empty list. */
struct conditions {
	VEC(struct condition) all;
};

/* @texts ends with NULL. */
struct tcmd_error *conditions_parse(struct conditions *conditions, const char *const *texts);
void conditions_deinit(struct conditions *conditions);

/* Whether @latency is of the kind and name that @condition is about, whatever its length. */
bool condition_covers(const struct condition *condition, struct model *model,
		      const struct latency *latency);

#endif

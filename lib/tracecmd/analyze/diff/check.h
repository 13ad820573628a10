/* SPDX-License-Identifier: MIT */
/* Limits on what may change, such as "wakeup.p99 > +20%". */
#ifndef ANALYZE_DIFF_CHECK_H
#define ANALYZE_DIFF_CHECK_H

#include "analyze/diff/verdict.h"

enum limit_kind {
	LIMIT_ANY_REGRESSION,
	LIMIT_VALUE, /* on the figure after */
	LIMIT_DIFFERENCE,
	LIMIT_FRACTION,
};

struct check {
	const char *text; /* borrowed */
	uint64_t kind;
	char *name; /* or a glob; NULL for all of the kind together */
	enum metric metric;
	enum limit_kind limit_kind;
	double limit;
	bool is_upper, fails_at_limit;
};

/* The gravest last. */
enum outcome {
	OUTCOME_UNKNOWN,
	OUTCOME_PASSED,
	OUTCOME_NOISE, /* past the limit, by what may be chance */
	OUTCOME_FAILED,
};

extern const char *const outcome_names[];

struct finding {
	enum outcome outcome;
	const struct pair *pair; /* the worst that it covers, or NULL */
	enum metric metric;
};

/* Free ret->name, even on failure. */
struct tcmd_error *check_parse(const char *text, bool is_ns, struct check *ret);

struct finding check_apply(const struct check *check, const struct comparison *comparison);

/* Reads "20%" or "+12.5%" as a fraction. */
bool parse_percentage(const char *text, double *ret);

#endif

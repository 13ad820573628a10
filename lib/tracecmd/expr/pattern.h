/* SPDX-License-Identifier: MIT */
/* Regular expressions, and the EVENTS half of a rule. */
#ifndef EXPR_PATTERN_H
#define EXPR_PATTERN_H

#include <regex.h>

#include "base/error.h"

struct tcmd_event;

/*
 * Compiles a case-insensitive basic regular expression, found at byte @at of the
 * rule @text. Those that could take the C library unbounded time are refused.
 */
struct tcmd_error *filter_regex_create(const char *text, size_t at, const char *expression,
				       regex_t **ret);
void filter_regex_destroy(regex_t *regex);

/* A plain name, a regular expression or a glob. */
struct name_pattern {
	char *text; /* NULL matches every name */
	regex_t *regex; /* NULL for a plain name */
	bool is_glob; /* it also reads as one */
};

/* SYSTEM/EVENT, or a NAME that may be either. */
struct event_pattern {
	struct name_pattern system;
	struct name_pattern event;
	bool has_system;
};

/* Reads bytes [@from, @to) of @text. Call event_pattern_deinit() even on failure. */
struct tcmd_error *event_pattern_init(struct event_pattern *pattern, const char *text, size_t from,
				      size_t to);
void event_pattern_deinit(struct event_pattern *pattern);
bool event_pattern_matches(const struct event_pattern *pattern, const struct tcmd_event *event);

#endif

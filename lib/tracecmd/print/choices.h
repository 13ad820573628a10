/* SPDX-License-Identifier: MIT */
/* Reading the user's words about printing: event patterns and plug-in options. */
#ifndef PRINT_CHOICES_H
#define PRINT_CHOICES_H

#include <regex.h>

#include "base/vec.h"
#include "print/run.h"

/* Anchored, case-blind patterns. All zeros matches nothing. */
struct event_patterns {
	VEC(regex_t) regexes;
};

/* @texts ends with NULL, and may be NULL. */
struct tcmd_error *event_patterns_init(struct event_patterns *patterns, const char *const *texts);
void event_patterns_deinit(struct event_patterns *patterns);

/* Whether one matches the event's name, its system, or SYSTEM:NAME. */
bool event_patterns_match(const struct event_patterns *patterns, const struct tcmd_event *event);

/* Applies -O @options to @settings. With @others_allowed, an unknown one is a plug-in's. */
struct tcmd_error *rewrite_settings_init(struct rewrite_settings *settings,
					 const char *const *options, bool others_allowed);

#endif

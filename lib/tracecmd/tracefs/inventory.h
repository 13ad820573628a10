/* SPDX-License-Identifier: MIT */
/* What the running kernel offers, and what the user's names and patterns mean there. */
#ifndef TRACEFS_INVENTORY_H
#define TRACEFS_INVENTORY_H

#include "tracefs/names.h"

/* Adds every event, as "SYSTEM:EVENT". */
struct tcmd_error *inventory_events(struct names *events);

/* Whether @pattern, as -e takes it, selects the event "SYSTEM:EVENT". */
bool inventory_event_matches(const char *pattern, const char *event);

/* The error for a pattern that selects none of @events, with the nearest names. */
struct tcmd_error *inventory_unknown_event(const struct names *events, const char *pattern);

/* The "SYSTEM:EVENT" that a line for dynamic_events will create. */
struct tcmd_error *inventory_dynamic_event_name(const char *line, char **ret);

/* The line that removes that event again. */
struct tcmd_error *inventory_dynamic_event_removal(const char *line, char **ret);

/* Whether a function pattern is a regular expression, not a name or glob. */
bool inventory_is_regex(const char *pattern);

/*
 * Fails unless the filter PATTERN[:mod:MODULE] or PATTERN:TRIGGER selects a
 * function. @functions is a cache, empty at first: the list is slow to read.
 */
struct tcmd_error *inventory_check_function(struct names *functions, const char *filter);

/* Fails unless @instance can run @tracer, naming the config option of one that is not built. */
struct tcmd_error *inventory_check_tracer(const char *instance, const char *tracer);

/* Whether @tracer's result is the text of the worst case that it saw. */
bool inventory_is_latency_tracer(const char *tracer);

struct tcmd_error *inventory_check_clock(const char *clock);

/* Finds the file name and the value that "NAME" or "noNAME" stands for. */
struct tcmd_error *inventory_find_option(const char *option, const char **ret_name, bool *ret_on);

#endif

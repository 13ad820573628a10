/* SPDX-License-Identifier: MIT */
/*
 * Record filters.
 *
 * A filter is a set of rules in text form and belongs to no file: a cursor
 * compiles it against the formats of each trace it reads, and that is when a
 * wrong event or field name is reported. A record passes if it matches no
 * excluding rule and either matches an including rule or there is none.
 *
 * Threads: build a filter on one thread; afterwards any number may use it.
 */
#ifndef TRACEREEL_FILTER_H
#define TRACEREEL_FILTER_H

#include <tracereel/base.h>

TCMD_BEGIN_DECLS

struct tcmd_catalog;
struct tcmd_filter;

/** tcmd_filter_create - make a filter with no rules, which passes everything */
TCMD_API struct tcmd_error *tcmd_filter_create(struct tcmd_filter **ret);

/** tcmd_filter_destroy - free @filter, which may be NULL */
TCMD_API void tcmd_filter_destroy(struct tcmd_filter *filter);

/**
 * tcmd_filter_add - add a rule of the form EVENTS[:EXPRESSION]
 * @exclude: drop the records that match instead of keeping them
 *
 * Return: for bad syntax, an error that shows the rule with a caret.
 */
TCMD_API struct tcmd_error *tcmd_filter_add(struct tcmd_filter *filter, const char *rule,
					    bool exclude);

/**
 * tcmd_filter_add_pids - add a rule for the records of some tasks
 * @pids: numbers separated by commas
 *
 * A record matches if its common_pid, pid or next_pid field is one of @pids.
 */
TCMD_API struct tcmd_error *tcmd_filter_add_pids(struct tcmd_filter *filter, const char *pids,
						 bool exclude);

/**
 * tcmd_filter_add_comms - like tcmd_filter_add_pids(), by task name
 * @comms: names separated by commas, looked up among the trace's saved names
 */
TCMD_API struct tcmd_error *tcmd_filter_add_comms(struct tcmd_filter *filter, const char *comms,
						  bool exclude);

/** tcmd_filter_describe - write each rule as it applies to each event of @catalog, a line each */
TCMD_API struct tcmd_error *tcmd_filter_describe(const struct tcmd_filter *filter,
						 const struct tcmd_catalog *catalog, int fd);

TCMD_END_DECLS

#endif

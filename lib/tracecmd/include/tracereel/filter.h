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
 * tcmd_filter_add_process - pass only the records that concern a process, given by pid or name
 *
 * The processes and cgroups that are added limit what the other rules pass.
 */
TCMD_API struct tcmd_error *tcmd_filter_add_process(struct tcmd_filter *filter,
						    const char *process);

/** tcmd_filter_add_cgroup - the same for the tasks in a cgroup and in all below it */
TCMD_API struct tcmd_error *tcmd_filter_add_cgroup(struct tcmd_filter *filter, const char *path);

TCMD_END_DECLS

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Filters compiled against the formats of one trace.
 *
 * A matcher judges each record alone. What depends on neighbours, such as a
 * stack following its event, is the cursor's business; filter_verdict tells it
 * enough. A matcher does not change once compiled, so threads may share it,
 * and it does not refer to the tcmd_filter it came from.
 */
#ifndef EXPR_MATCH_H
#define EXPR_MATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tracereel/filter.h>

#include "base/cleanup.h"

struct tcmd_catalog;
struct filter_matcher;
struct identities;
struct tcmd_nearest;
struct tcmd_record;

enum filter_verdict {
	FILTER_PASS,
	FILTER_MISS, /* there are including rules, and none matched */
	FILTER_EXCLUDED, /* an excluding rule matched */
};

/*
 * Refuses rules that name an event, field or task which none of the @count
 * traces has, or that compare a field with the wrong type. Call it once, with
 * all inputs, before filter_compile().
 */
struct tcmd_error *filter_check(const struct tcmd_filter *filter,
				const struct tcmd_catalog *const *catalogs, size_t count);

/* Knows the tasks' names, of which the saved ones are not all. A rule on names needs one. */
struct filter_namer {
	/* As tasks_have_name(), for the names that are not saved. */
	bool (*has_name)(void *context, struct tcmd_nearest *nearest);
	/* The name of the task that has @pid at the time of @record, or "<...>". */
	const char *(*name_of)(void *context, const struct tcmd_record *record, int32_t pid);
	void *context;
};

/* filter_check(), with the names that @namer knows too. It may be NULL. */
struct tcmd_error *filter_check_with(const struct tcmd_filter *filter,
				     const struct tcmd_catalog *const *catalogs, size_t count,
				     const struct filter_namer *namer);

/* Makes rules on task names ask @namer, which is copied. */
void filter_matcher_use_namer(struct filter_matcher *matcher, const struct filter_namer *namer);

struct filter_traces {
	const struct tcmd_catalog *const *catalogs;
	struct identities *const *identities; /* one for each catalog */
	size_t count;
	const struct filter_namer *namer;
};

/*
 * Refuses a process or cgroup that none of the traces has. Sets *@ret_may_miss if the filter has
 * any, and a trace stores no identities.
 */
struct tcmd_error *filter_check_processes(const struct tcmd_filter *filter,
					  const struct filter_traces *traces, bool *ret_may_miss);

/* Whether a rule asks about a task's process, parent, cgroup or namespace pid. */
bool filter_needs_identities(const struct filter_matcher *matcher);

/* Makes those rules ask @identities, which must outlive the matcher, and not the catalog's. */
struct tcmd_error *filter_matcher_use_identities(struct filter_matcher *matcher,
						 struct identities *identities);

/* Whether the filter is limited to some processes and cgroups. */
bool filter_limits_tasks(const struct filter_matcher *matcher);

/* Whether it is not, or @pid is in them at @raw_ts. @record may be NULL if there is no namer. */
bool filter_keeps_task(const struct filter_matcher *matcher, int32_t pid, uint64_t raw_ts,
		       const struct tcmd_record *record);

/* Names that this trace lacks match nothing. @catalog must outlive the matcher. */
struct tcmd_error *filter_compile(const struct tcmd_filter *filter,
				  const struct tcmd_catalog *catalog, struct filter_matcher **ret);

void filter_matcher_destroy(struct filter_matcher *matcher);
DEFINE_CLEANUP(struct filter_matcher *, filter_matcher_destroy)

/* Reads the record's event, data, size, cpu, pid, raw_ts and comm. */
enum filter_verdict filter_match(const struct filter_matcher *matcher,
				 const struct tcmd_record *record);

/* False if no record with this event id can pass: chunks of only such ids may be skipped. */
bool filter_may_pass(const struct filter_matcher *matcher, unsigned int event_id);

/* Whether every record with this event id passes. */
bool filter_must_pass(const struct filter_matcher *matcher, unsigned int event_id);

#endif

/* SPDX-License-Identifier: MIT */
/* The rules that limit a filter to some processes and cgroups, as they apply to one trace. */
#ifndef EXPR_PROCESSES_H
#define EXPR_PROCESSES_H

#include "event/identities.h"
#include "expr/match.h"
#include "expr/rule.h"

/* All zeros is an empty one. */
struct process_set {
	VEC(const struct filter_rule *) rules;
	struct map pids; /* of the processes that numbers name */
	struct identities *identities;
	struct task_table *saved_names; /* NULL unless a rule has a name */
};

void process_set_deinit(struct process_set *set);

/* Sets the rule's text, and any pid, from what the user gave. */
struct tcmd_error *process_rule_parse(struct filter_rule *rule);

/* Call it after the last rule was added, and again to use another table. */
struct tcmd_error *process_set_bind(struct process_set *set, const struct tcmd_catalog *catalog,
				    struct identities *identities);

/* @record, which @namer is given, may be NULL if @namer has no calls. */
bool process_set_has(const struct process_set *set, int32_t pid, uint64_t raw_ts,
		     const struct filter_namer *namer, const struct tcmd_record *record);

#endif

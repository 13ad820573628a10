// SPDX-License-Identifier: MIT
/* Filters as their user builds them: lists of rules. */
#include "expr/rule.h"

#include <tracereel/filter.h>

#include "base/list.h"
#include "expr/processes.h"
#include "private/filter.h"
#include "private/parse.h"

struct filter_rule *filter_rule_hold(struct filter_rule *rule)
{
	__atomic_add_fetch(&rule->references, 1, __ATOMIC_RELAXED);
	return rule;
}

void filter_rule_release(struct filter_rule *rule)
{
	if (__atomic_sub_fetch(&rule->references, 1, __ATOMIC_ACQ_REL))
		return;
	vec_for_each(pattern, &rule->events)
		event_pattern_deinit(pattern);
	vec_for_each(node, &rule->nodes) {
		free(node->text);
		free(node->cpus);
		filter_regex_destroy(node->regex);
	}
	vec_deinit(&rule->events);
	vec_deinit(&rule->nodes);
	vec_deinit(&rule->pids);
	vec_deinit(&rule->comms);
	free(rule->text);
	free(rule);
}

bool filter_rule_selects(const struct filter_rule *rule, const struct tcmd_event *event)
{
	vec_for_each(pattern, &rule->events) {
		if (event_pattern_matches(pattern, event))
			return true;
	}
	return rule->kind != RULE_EXPRESSION;
}

/* Cuts the rule's text into its items. */
static struct tcmd_error *parse_task_list(struct filter_rule *rule)
{
	/* A name may hold spaces. */
	const char *separators = rule->kind == RULE_PIDS ? "," LIST_BLANKS : ",\n";

	for (char *rest = rule->text, *item; (item = list_next(&rest, separators));) {
		int64_t pid = 0;

		if (rule->kind == RULE_PIDS)
			TRY(error_wrap(tcmd_parse_int(item, 0, INT32_MAX, &pid), "bad pid"));
		if (rule->kind == RULE_PIDS ? !vec_push(&rule->pids, (int32_t)pid) :
					      !vec_push(&rule->comms, item))
			return error_nomem();
	}
	if (!rule->pids.count && !rule->comms.count)
		return error_new(INVALID, "the list of tasks is empty");
	return NULL;
}

static struct tcmd_error *add_rule(struct tcmd_filter *filter, enum rule_kind kind,
				   const char *text, bool exclude)
{
	cleanup_with(filter_rule_release) struct filter_rule *rule = malloc(sizeof(*rule));

	if (!rule)
		return error_nomem();
	*rule = (struct filter_rule){
		.references = 1, .kind = kind, .exclude = exclude, .text = strdup(text)
	};
	if (!rule->text)
		return error_nomem();
	if (filter_rule_limits(rule))
		TRY(process_rule_parse(rule));
	else
		TRY(kind == RULE_EXPRESSION ? filter_rule_parse(rule) : parse_task_list(rule));
	if (!vec_push(&filter->rules, rule))
		return error_nomem();
	rule = NULL;
	return NULL;
}

struct tcmd_error *tcmd_filter_create(struct tcmd_filter **ret)
{
	*ret = calloc(1, sizeof(**ret));
	return *ret ? NULL : error_nomem();
}

void tcmd_filter_destroy(struct tcmd_filter *filter)
{
	if (!filter)
		return;
	vec_for_each(rule, &filter->rules)
		filter_rule_release(*rule);
	vec_deinit(&filter->rules);
	free(filter);
}

struct tcmd_error *tcmd_filter_add(struct tcmd_filter *filter, const char *rule, bool exclude)
{
	return add_rule(filter, RULE_EXPRESSION, rule, exclude);
}

struct tcmd_error *tcmd_filter_add_pids(struct tcmd_filter *filter, const char *pids, bool exclude)
{
	return add_rule(filter, RULE_PIDS, pids, exclude);
}

struct tcmd_error *tcmd_filter_add_comms(struct tcmd_filter *filter, const char *comms,
					 bool exclude)
{
	return add_rule(filter, RULE_COMMS, comms, exclude);
}

struct tcmd_error *tcmd_filter_add_process(struct tcmd_filter *filter, const char *process)
{
	return add_rule(filter, RULE_PROCESS, process, false);
}

struct tcmd_error *tcmd_filter_add_cgroup(struct tcmd_filter *filter, const char *path)
{
	return add_rule(filter, RULE_CGROUP, path, false);
}

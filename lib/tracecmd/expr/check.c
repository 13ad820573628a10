// SPDX-License-Identifier: MIT
/* Finds the mistakes in a filter that only the traces' formats reveal. */

#include "base/list.h"
#include "expr/match.h"
#include "expr/value.h"
#include "event/tasks.h"
#include "private/parse.h"

struct traces {
	const struct tcmd_catalog *const *catalogs;
	size_t count;
};

/* The event after @previous in any of the traces, the first for NULL, and NULL at the end. */
static const struct tcmd_event *next_event(const struct traces *traces, size_t *trace,
					   const struct tcmd_event *previous)
{
	size_t index = previous ? previous->index + 1 : 0;

	for (; *trace < traces->count; ++*trace, index = 0) {
		if (index < traces->catalogs[*trace]->event_count)
			return &traces->catalogs[*trace]->events[index];
	}
	return NULL;
}

static struct tcmd_error *check_pattern(const struct event_pattern *pattern,
					const struct traces *traces)
{
	struct event_pattern system_only = { .system = pattern->system, .has_system = true };
	const struct tcmd_event *event = NULL;
	bool system_exists = false;

	for (size_t trace = 0; (event = next_event(traces, &trace, event));) {
		if (event_pattern_matches(pattern, event))
			return NULL;
		system_exists = system_exists || event_pattern_matches(&system_only, event);
	}

	bool blame_event = pattern->event.text && (system_exists || !pattern->system.text);
	const struct name_pattern *name = blame_event ? &pattern->event : &pattern->system;
	struct tcmd_nearest nearest = { .wanted = name->text };

	for (size_t trace = 0; (event = next_event(traces, &trace, event));) {
		if (blame_event && event_pattern_matches(&system_only, event))
			tcmd_nearest_offer(&nearest, event->name);
		if (!blame_event || !pattern->has_system)
			tcmd_nearest_offer(&nearest, event->system);
	}
	return error_new(INVALID, BAD_FILTER "the trace has no %s '%s'%s",
			 blame_event ? "event" : "system", name->text, tcmd_nearest_hint(&nearest));
}

static struct tcmd_error *unknown_field(const struct filter_rule *rule,
					const struct rule_node *node, const struct traces *traces)
{
	struct tcmd_nearest nearest = { .wanted = node->text };
	const struct tcmd_event *event = NULL;

	tcmd_nearest_offer(&nearest, "CPU");
	tcmd_nearest_offer(&nearest, "COMM");
	for (enum identity_fact fact = 0; fact < IDENTITY_FACTS; fact++)
		tcmd_nearest_offer(&nearest, identity_fact_names[fact]);
	for (size_t trace = 0; (event = next_event(traces, &trace, event));) {
		if (!filter_rule_selects(rule, event))
			continue;
		if (str_equal(event->name, node->text))
			return filter_error(rule->text, node->at,
					    "'%s' is an event, not a field; did you mean '%s/%s'?",
					    node->text, event->system, event->name);
		for (size_t i = 0; i < tcmd_event_field_count(event); i++)
			tcmd_nearest_offer(&nearest, tcmd_event_field(event, i)->name);
	}

	const struct rule_node *next = node + 1;
	bool is_right_operand = next < rule->nodes.items + rule->nodes.count &&
				(next->kind == TOKEN_EQ || next->kind == TOKEN_NE);

	return filter_error(rule->text, node->at, "no selected event has a field '%s'%s%s",
			    node->text, is_right_operand ? " (a string needs quotes)" : "",
			    tcmd_nearest_hint(&nearest));
}

/* Binds the rule to each of its events, only to collect its errors. */
static bool gather_reports(const struct filter_rule *rule, const struct tcmd_catalog *catalog,
			   struct node_report *reports)
{
	struct filter_program scratch;
	struct filter_binder binder;

	filter_program_init(&scratch, catalog);
	filter_binder_init(&binder, &scratch, rule, reports);
	for (size_t i = 0; i < catalog->event_count; i++) {
		if (!filter_rule_selects(rule, &catalog->events[i]))
			continue;
		if (rule->is_value)
			filter_bind_value(&binder, &catalog->events[i]);
		else
			filter_bind(&binder, &catalog->events[i]);
		scratch.ops.count = 0;
	}
	vec_deinit(&scratch.ops);
	return !scratch.failed;
}

static struct tcmd_error *check_expression(const struct filter_rule *rule,
					   const struct traces *traces)
{
	cleanup_free struct node_report *reports = calloc(rule->nodes.count, sizeof(*reports));

	for (size_t i = 0; i < traces->count; i++) {
		if (!reports || !gather_reports(rule, traces->catalogs[i], reports))
			return error_nomem();
	}
	for (size_t i = 0; i < rule->nodes.count; i++) {
		const struct rule_node *node = &rule->nodes.items[i];

		if (!reports[i].bound && reports[i].type_mismatch)
			return filter_error(rule->text, node->at, "%s", reports[i].type_mismatch);
		if (!reports[i].bound && node->kind == TOKEN_NAME)
			return unknown_field(rule, node, traces);
		if (reports[i].tested && !reports[i].tested_number)
			return filter_error(rule->text, node->at, "this needs a comparison");
	}
	return NULL;
}

static struct tcmd_error *check_comm(const char *comm, const struct traces *traces,
				     const struct filter_namer *namer)
{
	struct tcmd_nearest nearest = { .wanted = comm };
	bool found = false;

	for (size_t trace = 0; trace < traces->count && !found; trace++) {
		struct task_table *tasks;

		TRY(tasks_create(traces->catalogs[trace], &tasks));
		found = tasks_have_name(tasks, &nearest);
		tasks_destroy(tasks);
	}
	if (found || (namer && namer->has_name(namer->context, &nearest)))
		return NULL;
	return tasks_refuse_name(&nearest);
}

struct tcmd_error *filter_check(const struct tcmd_filter *filter,
				const struct tcmd_catalog *const *catalogs, size_t count)
{
	return filter_check_with(filter, catalogs, count, NULL);
}

struct tcmd_error *filter_check_with(const struct tcmd_filter *filter,
				     const struct tcmd_catalog *const *catalogs, size_t count,
				     const struct filter_namer *namer)
{
	struct traces traces = { catalogs, count };

	if (!count)
		return NULL;
	vec_for_each(each, &filter->rules) {
		const struct filter_rule *rule = *each;

		vec_for_each(pattern, &rule->events)
			TRY(check_pattern(pattern, &traces));
		if (rule->nodes.count)
			TRY(check_expression(rule, &traces));
		vec_for_each(comm, &rule->comms)
			TRY(check_comm(*comm, &traces, namer));
	}
	return NULL;
}

// SPDX-License-Identifier: MIT
/* A filter's rules, compiled for every event of one trace. */
#include "expr/match.h"

#include <tracereel/event.h>

#include "base/list.h"
#include "expr/processes.h"
#include "expr/program.h"

/* Indexes of ops. */
struct event_tests {
	uint32_t include;
	uint32_t exclude;
};

/* The fields by which a record concerns a task. */
static const char *const pid_names[] = { "next_pid", "pid", "common_pid" };

struct pid_fields {
	const struct tcmd_field *of[ARRAY_SIZE(pid_names)]; /* NULL where the event has none */
};

/* Tasks chosen by name. Which pids those are may change with time, so they are not compiled. */
typedef VEC(const char *) comm_list;

struct filter_matcher {
	struct filter_program program;
	VEC(struct filter_rule *) rules; /* held, since ops point into them */
	struct pid_set included_pids, excluded_pids;
	comm_list included_comms, excluded_comms;
	struct process_set processes;
	struct pid_fields *pid_fields; /* by event index; NULL unless a rule chooses tasks */
	struct filter_namer namer; /* may be all zeros */
	bool has_including_rule;
	struct event_tests *by_index;
};

void filter_matcher_destroy(struct filter_matcher *matcher)
{
	if (!matcher)
		return;
	vec_for_each(rule, &matcher->rules)
		filter_rule_release(*rule);
	vec_deinit(&matcher->rules);
	vec_deinit(&matcher->program.ops);
	vec_deinit(&matcher->included_pids.pids);
	vec_deinit(&matcher->excluded_pids.pids);
	vec_deinit(&matcher->included_comms);
	vec_deinit(&matcher->excluded_comms);
	process_set_deinit(&matcher->processes);
	free(matcher->pid_fields);
	free(matcher->by_index);
	free(matcher);
}

static void add_test(struct filter_matcher *matcher, size_t event_index, bool exclude, uint32_t op)
{
	struct event_tests *tests = &matcher->by_index[event_index];
	uint32_t *test = exclude ? &tests->exclude : &tests->include;

	/* Nesting to the right lets the compiler turn a long chain into a loop. */
	*test = filter_emit_or(&matcher->program, op, *test);
}

static void compile_expression(struct filter_matcher *matcher, const struct filter_rule *rule)
{
	const struct tcmd_catalog *catalog = matcher->program.catalog;
	struct filter_binder binder;

	filter_binder_init(&binder, &matcher->program, rule, NULL);
	for (size_t i = 0; i < catalog->event_count; i++) {
		if (filter_rule_selects(rule, &catalog->events[i]))
			add_test(matcher, i, rule->exclude,
				 filter_bind(&binder, &catalog->events[i]));
	}
}

static struct tcmd_error *find_pid_fields(struct filter_matcher *matcher)
{
	const struct tcmd_catalog *catalog = matcher->program.catalog;

	matcher->pid_fields = calloc(catalog->event_count + 1, sizeof(*matcher->pid_fields));
	if (!matcher->pid_fields)
		return error_nomem();
	for (size_t i = 0; i < catalog->event_count; i++) {
		for (size_t n = 0; n < ARRAY_SIZE(pid_names); n++) {
			const struct tcmd_field *field =
				tcmd_event_find_field(&catalog->events[i], pid_names[n]);

			if (field && field_is_number(field))
				matcher->pid_fields[i].of[n] = field;
		}
	}
	return NULL;
}

static struct tcmd_error *gather_tasks(struct filter_matcher *matcher,
				       const struct filter_rule *rule)
{
	struct pid_set *set = rule->exclude ? &matcher->excluded_pids : &matcher->included_pids;
	comm_list *names = rule->exclude ? &matcher->excluded_comms : &matcher->included_comms;

	if (!matcher->pid_fields)
		TRY(find_pid_fields(matcher));
	if (filter_rule_limits(rule))
		return vec_push(&matcher->processes.rules, rule) ? NULL : error_nomem();
	vec_for_each(pid, &rule->pids)
		if (!vec_push(&set->pids, *pid))
			return error_nomem();
	vec_for_each(comm, &rule->comms)
		if (!vec_push(names, *comm))
			return error_nomem();
	return NULL;
}

static void compile_pids(struct filter_matcher *matcher, struct pid_set *set, bool exclude)
{
	const struct tcmd_catalog *catalog = matcher->program.catalog;

	if (!set->pids.count)
		return;
	qsort(set->pids.items, set->pids.count, sizeof(int32_t), filter_compare_pids);
	for (size_t i = 0; i < catalog->event_count; i++) {
		for (size_t n = 0; n < ARRAY_SIZE(pid_names); n++) {
			struct filter_op op = { OP_IN_PIDS, .set = set };

			op.field = matcher->pid_fields[i].of[n];
			if (op.field)
				add_test(matcher, i, exclude, filter_emit(&matcher->program, op));
		}
	}
}

static struct tcmd_error *compile_rules(struct filter_matcher *matcher,
					const struct tcmd_filter *filter)
{
	vec_for_each(each, &filter->rules) {
		struct filter_rule *rule = *each;

		if (!vec_push(&matcher->rules, rule))
			return error_nomem();
		filter_rule_hold(rule);
		matcher->has_including_rule |= !rule->exclude && !filter_rule_limits(rule);
		if (rule->kind == RULE_EXPRESSION)
			compile_expression(matcher, rule);
		else
			TRY(gather_tasks(matcher, rule));
	}
	compile_pids(matcher, &matcher->included_pids, false);
	compile_pids(matcher, &matcher->excluded_pids, true);
	return matcher->program.failed ? error_nomem() : NULL;
}

bool filter_limits_tasks(const struct filter_matcher *matcher)
{
	return matcher->processes.rules.count;
}

bool filter_needs_identities(const struct filter_matcher *matcher)
{
	return filter_limits_tasks(matcher) || matcher->program.needs_identities;
}

struct tcmd_error *filter_matcher_use_identities(struct filter_matcher *matcher,
						 struct identities *identities)
{
	matcher->program.identities = identities;
	return process_set_bind(&matcher->processes, matcher->program.catalog, identities);
}

struct tcmd_error *filter_compile(const struct tcmd_filter *filter,
				  const struct tcmd_catalog *catalog, struct filter_matcher **ret)
{
	cleanup_with(filter_matcher_destroy) struct filter_matcher *matcher =
		calloc(1, sizeof(*matcher));

	if (!matcher)
		return error_nomem();
	filter_program_init(&matcher->program, catalog);
	matcher->by_index = calloc(catalog->event_count + 1, sizeof(*matcher->by_index));
	if (!matcher->by_index)
		return error_nomem();
	TRY(compile_rules(matcher, filter));
	if (filter_needs_identities(matcher))
		TRY(filter_matcher_use_identities(matcher, catalog_identities(catalog)));
	*ret = take_ptr(matcher);
	return NULL;
}

void filter_matcher_use_namer(struct filter_matcher *matcher, const struct filter_namer *namer)
{
	matcher->namer = *namer;
}

static bool has_task(const comm_list *set, const struct filter_namer *namer,
		     const struct tcmd_record *record, int32_t pid)
{
	const char *name = namer->name_of ? namer->name_of(namer->context, record, pid) : NULL;

	if (!name)
		return false;
	vec_for_each(comm, set)
		if (str_is_item(name, *comm))
			return true;
	return false;
}

static bool concerns(const struct filter_matcher *matcher, const comm_list *set,
		     const struct tcmd_record *record)
{
	for (size_t n = 0; set->count && record->event && n < ARRAY_SIZE(pid_names); n++) {
		const struct tcmd_field *field = matcher->pid_fields[record->event->index].of[n];

		if (field && has_task(set, &matcher->namer, record,
				      (int32_t)field_number(field, record->data, record->size)))
			return true;
	}
	return false;
}

bool filter_keeps_task(const struct filter_matcher *matcher, int32_t pid, uint64_t raw_ts,
		       const struct tcmd_record *record)
{
	return !filter_limits_tasks(matcher) ||
	       process_set_has(&matcher->processes, pid, raw_ts, &matcher->namer, record);
}

static bool concerns_processes(const struct filter_matcher *matcher,
			       const struct tcmd_record *record)
{
	for (size_t n = 0; record->event && n < ARRAY_SIZE(pid_names); n++) {
		const struct tcmd_field *field = matcher->pid_fields[record->event->index].of[n];

		if (field && filter_keeps_task(matcher, (int32_t)record_number(record, field),
					       record->raw_ts, record))
			return true;
	}
	return false;
}

static bool test_holds(const struct filter_matcher *matcher, uint32_t test,
		       const struct tcmd_record *record)
{
	return test <= OP_TRUE ? test == OP_TRUE : filter_run(&matcher->program, test, record) != 0;
}

/* An event without a format matches no rule. */
static struct event_tests tests_of(const struct filter_matcher *matcher,
				   const struct tcmd_event *event)
{
	return event ? matcher->by_index[event->index] : (struct event_tests){};
}

enum filter_verdict filter_match(const struct filter_matcher *matcher,
				 const struct tcmd_record *record)
{
	struct event_tests tests = tests_of(matcher, record->event);

	if (test_holds(matcher, tests.exclude, record) ||
	    concerns(matcher, &matcher->excluded_comms, record))
		return FILTER_EXCLUDED;
	if (matcher->has_including_rule && !test_holds(matcher, tests.include, record) &&
	    !concerns(matcher, &matcher->included_comms, record))
		return FILTER_MISS;
	return likely(!filter_limits_tasks(matcher)) || concerns_processes(matcher, record) ?
		       FILTER_PASS :
		       FILTER_MISS;
}

bool filter_may_pass(const struct filter_matcher *matcher, unsigned int event_id)
{
	struct event_tests tests =
		tests_of(matcher, catalog_event_by_id(matcher->program.catalog, event_id));

	return tests.exclude != OP_TRUE &&
	       (!matcher->has_including_rule || tests.include != OP_FALSE ||
		matcher->included_comms.count);
}

bool filter_must_pass(const struct filter_matcher *matcher, unsigned int event_id)
{
	struct event_tests tests =
		tests_of(matcher, catalog_event_by_id(matcher->program.catalog, event_id));

	return tests.exclude == OP_FALSE && !matcher->excluded_comms.count &&
	       !filter_limits_tasks(matcher) &&
	       (!matcher->has_including_rule || tests.include == OP_TRUE);
}

// SPDX-License-Identifier: MIT
/* Matching a plan against the running kernel, before anything is changed. */
#include <signal.h>

#include "tracefs/inventory.h"
#include "tracefs/module_patterns.h"
#include "tracefs/pids.h"
#include "tracefs/scope.h"
#include "tracefs/setup.h"
#include "tracefs/sql.h"

struct checker {
	struct session *session;
	struct names events; /* the kernel's, and those that the plan will create */
	struct names functions;
};

static struct tcmd_error *check_combinations(const struct session *session)
{
	const struct tcmd_plan *plan = session->plan;
	bool has_pids = plan->only_command;

	for (size_t i = 0; i < plan->nr_buffers; i++) {
		const struct plan_buffer *buffer = &plan->buffers[i];

		has_pids |= plan_buffer_chooses_tasks(buffer) || buffer->excluded_pids.count;
		if (buffer->negated && session->opts.mode != SESSION_SET)
			return error_new(INVALID, "-v -B deletes a buffer, which only `set` does");
		if (buffer->negated && buffer->configured)
			return error_new(INVALID, "the buffer '%s' is both deleted and set up",
					 buffer->name);
		if (buffer->function_stacks && !buffer->functions.count && !buffer->module)
			return error_new(INVALID,
					 "--func-stack needs -l: a stack for every function "
					 "can lock the machine up");
	}
	if (session->opts.mode == SESSION_START && !plan->on_top && plan_is_empty(plan))
		return error_new(INVALID, "nothing to trace: give an event (-e) or a tracer (-p)");
	if (plan->only_command && !session->opts.has_command)
		return error_new(INVALID, "-F needs a command to run");
	if (plan->children && !has_pids && session->opts.mode != SESSION_SET)
		return error_new(INVALID, "-c needs -F or -P");
	return NULL;
}

static struct tcmd_error *expect_event(struct checker *checker, const char *event)
{
	/* The kernel would merge the two definitions, and undoing ours would remove both. */
	if (names_has(&checker->events, event))
		return error_new(BUSY, "the event %s already exists", event);
	return names_add(&checker->events, event);
}

/* The kernel opens a uprobe's file with our rights, which under setuid exceed the user's. */
static struct tcmd_error *check_probed_file(const char *line)
{
	const char *target = line + strcspn(line, " \t");

	target += strspn(target, " \t");

	cleanup_free char *path = strndup(target, strcspn(target, " \t"));
	char *offset = path ? strrchr(path, ':') : NULL;

	if (!path)
		return error_nomem();
	if (!offset || !strchr(path, '/'))
		return NULL;
	*offset = '\0';
	return access(path, R_OK) < 0 ? error_from_errno(errno, "probe %s", path) : NULL;
}

static struct tcmd_error *list_events(struct checker *checker)
{
	const struct tcmd_plan *plan = checker->session->plan;

	TRY(inventory_events(&checker->events));
	TRY(names_add_all(&checker->session->known_events, &checker->events));
	names_sort(&checker->session->known_events);
	if (plan->dynamic_events.count && !ftrace_exists("dynamic_events"))
		return error_new(
			UNSUPPORTED,
			"this kernel has no dynamic events: it needs CONFIG_KPROBE_EVENTS");
	names_each(line, &plan->dynamic_events) {
		cleanup_free char *event = NULL;

		TRY(inventory_dynamic_event_name(line, &event));
		TRY(check_probed_file(line));
		TRY(expect_event(checker, event));
	}
	for (size_t i = 0; i < plan->nr_buffers; i++) {
		names_each(spec, &plan->buffers[i].sql) {
			struct sql_spec sql = sql_parse_spec(spec);

			if (sql.joins)
				TRY(expect_event(checker, sql.event));
		}
	}
	return NULL;
}

static struct tcmd_error *check_trigger(const char *trigger)
{
	cleanup_names struct names commands = {};
	const char *start = trigger + (trigger[0] == '!');
	cleanup_free char *command = strndup(start, strcspn(start, ": \t"));

	if (!command)
		return error_nomem();
	TRY(names_split(&commands,
			"traceon traceoff snapshot stacktrace enable_event "
			"disable_event enable_hist disable_hist hist",
			" "));
	return names_has(&commands, command) ? NULL : names_unknown(&commands, "trigger", command);
}

static struct tcmd_error *select_events(struct checker *checker, struct target *target,
					const struct plan_event *asked)
{
	struct selection *selection = vec_add(&target->selections);

	if (!selection)
		return error_nomem();
	selection->asked = asked;
	if (strstr(asked->pattern, MODULE_INFIX))
		TRY(module_select_events(&checker->events, asked, checker->session->opts.observer,
					 &selection->events));
	else
		names_each(event, &checker->events)
			if (inventory_event_matches(asked->pattern, event))
				TRY(names_add(&selection->events, event));
	if (asked->triggers.count && !asked->filter && str_equal(asked->pattern, MARKER_EVENT))
		TRY(names_add(&selection->events, MARKER_EVENT));
	if (!selection->events.count && !checker->session->plan->ignore_missing)
		return inventory_unknown_event(&checker->events, asked->pattern);
	names_each(trigger, &asked->triggers)
		TRY(check_trigger(trigger));
	return NULL;
}

static bool selects(const struct selection *selection, const char *event)
{
	const char *pattern = selection->asked->pattern;

	return strstr(pattern, MODULE_INFIX) ? names_has(&selection->events, event) :
					       inventory_event_matches(pattern, event);
}

/* The patterns that the kernel is to keep until their module is loaded. */
static struct tcmd_error *sort_out_waiting(const struct session *session, struct target *target)
{
	vec_for_each(selection, &target->selections) {
		const struct plan_event *asked = selection->asked;

		if (!selection->events.count || !strstr(selection->events.at[0], MODULE_INFIX))
			continue;
		if (asked->negated && session->opts.mode != SESSION_SET)
			return error_new(NOT_FOUND, "-v -e %s needs the module to be loaded",
					 asked->pattern);
		TRY(names_add_all(asked->negated ? &target->disabled : &target->enabled,
				  &selection->events));
	}
	return NULL;
}

/* Where patterns overlap, the later one decides. */
static struct tcmd_error *sort_out_events(struct checker *checker, struct target *target)
{
	TRY(sort_out_waiting(checker->session, target));
	names_each(event, &checker->events) {
		struct names *list = NULL;

		names_each(spec, &target->asked->sql)
			if (str_has_prefix(event, "synthetic:") &&
			    str_equal(sql_parse_spec(spec).event, event))
				list = &target->enabled;
		vec_for_each(selection, &target->selections)
			if (!selection->asked->untouched && selects(selection, event))
				list = selection->asked->negated ? &target->disabled :
								   &target->enabled;
		if (list)
			TRY(names_add(list, event));
	}
	return NULL;
}

static struct tcmd_error *check_functions(struct checker *checker, const struct names *asked,
					  const char *module, struct names *filters)
{
	names_each(pattern, asked) {
		bool add_module = module && !strchr(pattern, ':');

		TRY(names_addf(filters, "%s%s%s", pattern, add_module ? ":mod:" : "",
			       add_module ? module : ""));

		const char *filter = filters->at[filters->count - 1];

		if (!module_filter_waits(filter, checker->session->opts.observer))
			TRY(inventory_check_function(&checker->functions, filter));
	}
	return NULL;
}

static struct tcmd_error *check_function_filters(struct checker *checker, struct target *target)
{
	const struct plan_buffer *asked = target->asked;
	const struct names everything = { .at = (char *[]){ "*" }, .count = 1 };
	bool whole_module = asked->module && !asked->functions.count && !asked->notrace.count;

	TRY(check_functions(checker, whole_module ? &everything : &asked->functions, asked->module,
			    &target->functions));
	TRY(check_functions(checker, &asked->notrace, asked->module, &target->notrace));
	if (asked->graph_functions.count || asked->graph_depth)
		TRY(inventory_check_tracer("", "function_graph"));
	names_each(pattern, &asked->graph_functions) {
		if (inventory_is_regex(pattern))
			return error_new(INVALID, "-g takes a name or a glob, which '%s' is not",
					 pattern);
		TRY(inventory_check_function(&checker->functions, pattern));
	}
	return NULL;
}

static struct tcmd_error *check_settings(const struct session *session, struct target *target)
{
	const struct plan_buffer *asked = target->asked, *settings = target->settings;
	const char *name;
	bool on;

	if (asked->tracer)
		TRY(inventory_check_tracer("", asked->tracer));
	if (asked->clock || session->plan->buffers[0].clock)
		TRY(inventory_check_clock(asked->clock ?: session->plan->buffers[0].clock));
	names_each(option, &asked->options)
		TRY(inventory_find_option(option, &name, &on));
	if (asked->cpumask || settings->cpumask)
		TRY(ftrace_format_cpumask(asked->cpumask ?: settings->cpumask, &target->cpumask));
	if ((asked->subbuf_kib || settings->subbuf_kib) && !ftrace_exists("buffer_subbuf_size_kb"))
		return error_new(UNSUPPORTED, "--subbuf-size needs kernel 6.8 or later");
	/* In a pid namespace this is an error, which translating them will give. */
	names_each(pid, &asked->pids)
		if (kill((pid_t)strtol(pid, NULL, 10), 0) < 0 && errno == ESRCH &&
		    !pids_need_translation())
			notice_warning(session->opts.observer, "no process has the pid %s", pid);
	return NULL;
}

static struct tcmd_error *check_target(struct checker *checker, struct target *target)
{
	if (target->asked->probes.count)
		return error_new(UNSUPPORTED, "this command takes no probes");
	TRY(check_settings(checker->session, target));
	TRY(scope_create(checker->session, target));
	vec_for_each(asked, &target->asked->events)
		TRY(select_events(checker, target, asked));
	TRY(sort_out_events(checker, target));
	return check_function_filters(checker, target);
}

static struct tcmd_error *check_all(struct checker *checker)
{
	const struct session *session = checker->session;

	TRY(check_combinations(session));
	if (session->opts.mode != SESSION_EXTRACT)
		TRY(list_events(checker));
	for (size_t i = 0; i < session->plan->nr_buffers; i++)
		if (session->plan->buffers[i].negated)
			TRY(ftrace_require_instance(session->plan->buffers[i].name, W_OK));
	vec_for_each(target, &session->targets)
		TRY(check_target(checker, target));
	return scope_check_pids(session);
}

struct tcmd_error *session_check(struct session *session)
{
	struct checker checker = { .session = session };
	struct tcmd_error *err = check_all(&checker);

	names_free(&checker.events);
	names_free(&checker.functions);
	return err;
}

// SPDX-License-Identifier: MIT
/* Setting up one buffer's tracer, its function filters and its options. */
#include <tracefs.h>

#include "tracefs/inventory.h"
#include "tracefs/setup.h"

DEFINE_CLEANUP(struct tracefs_instance *, tracefs_instance_free)

/* The kernel knows only globs, so libtracefs expands a regular expression. */
static struct tcmd_error *add_regex(const char *instance_name, bool notrace, const char *filter)
{
	cleanup_with(tracefs_instance_free) struct tracefs_instance *instance =
		*instance_name ? tracefs_instance_alloc(NULL, instance_name) : NULL;
	const char *module = strstr(filter, ":mod:");
	cleanup_free char *regex = strndup(filter, module ? (size_t)(module - filter) : SIZE_MAX);

	if (!regex || (*instance_name && !instance))
		return error_nomem();
	if ((notrace ? tracefs_function_notrace : tracefs_function_filter)(
		    instance, regex, module ? module + strlen(":mod:") : NULL, 0))
		return error_from_errno(errno, "filter the functions '%s'", filter);
	return NULL;
}

/* @wipe says to empty the list even if there is nothing to put in it. */
static struct tcmd_error *set_functions(struct session *session, const char *instance,
					const char *file, const struct names *filters, bool wipe)
{
	const char *path = instance_path(instance, "%s", file);

	if (wipe || (filters->count && !session->plan->on_top))
		TRY(change_clear_list(session->journal, path));
	if (!filters->count)
		return NULL;
	TRY(change_remember_list(session->journal, path, false));
	names_each(filter, filters) {
		if (inventory_is_regex(filter + (filter[0] == '!')))
			TRY(add_regex(instance, str_equal(file, "set_ftrace_notrace"), filter));
		else if (change_is_function_trigger(filter))
			TRY(change_trigger(session->journal, path, filter));
		else
			TRY(change_add_function(path, filter));
	}
	return NULL;
}

static bool is_graph_tracer(const char *tracer)
{
	return tracer && str_equal(tracer, "function_graph");
}

static bool runs_foreign_graph(const struct session *session, const char *instance)
{
	vec_for_each(target, &session->targets)
		if (str_equal(target->instance, instance))
			return false;
	return ftrace_value_is(instance_path(instance, "current_tracer"), "function_graph");
}

static struct tcmd_error *find_foreign_graph(const struct session *session, bool *ret)
{
	cleanup_names struct names instances = {};

	TRY(names_add(&instances, ""));
	TRY(ftrace_list_instances(&instances));
	*ret = false;
	names_each(instance, &instances)
		*ret = *ret || runs_foreign_graph(session, instance);
	return NULL;
}

static struct tcmd_error *warn_of_graph_limits(const struct session *session)
{
	cleanup_names struct names limits = {};

	TRY(ftrace_read_lines("set_graph_function", &limits));
	TRY(ftrace_read_lines("set_graph_notrace", &limits));
	if (limits.count || !ftrace_value_is("max_graph_depth", "0"))
		notice_warning(session->opts.observer,
			       "function_graph runs in another buffer, and its limits on functions "
			       "and depth bind this trace too; `trace-cmd stat` shows them");
	return NULL;
}

/* The graph's own list also hides what a function calls, but it takes only plain globs. */
static struct tcmd_error *take_graph_notrace(struct target *target, struct names *taken)
{
	struct names *filters = &target->notrace;
	size_t kept = 0;

	names_each(filter, filters)
		if (!inventory_is_regex(filter) && !strchr(filter, ':'))
			TRY(names_add(taken, filter));
	names_each(filter, filters) {
		if (names_has(taken, filter))
			free(filter);
		else
			filters->at[kept++] = filter;
	}
	filters->count = kept;
	return NULL;
}

struct tcmd_error *session_set_graph(struct session *session)
{
	cleanup_names struct names functions = {}, notrace = {};
	bool wipe = false, shared;
	struct target *graph = NULL;
	size_t nr_graphs = 0;
	const char *depth = NULL;

	vec_for_each(target, &session->targets) {
		TRY(names_add_all(&functions, &target->asked->graph_functions));
		depth = target->asked->graph_depth ?: depth;
		if (is_graph_tracer(target->asked->tracer) && !nr_graphs++)
			graph = target;
		wipe |= session->opts.mode == SESSION_START && !*target->instance;
	}
	TRY(find_foreign_graph(session, &shared));
	if (shared && (functions.count || depth) && session->opts.mode == SESSION_RECORD &&
	    !session->plan->force)
		return error_new(BUSY, "function_graph runs in another buffer, which -g and "
				       "--max-graph-depth would bind too; --force allows that");
	if (shared && graph && !functions.count && !depth)
		TRY(warn_of_graph_limits(session));
	if (!shared && nr_graphs == 1)
		TRY(take_graph_notrace(graph, &notrace));
	wipe = session_starts_clean(session) && (wipe || graph) && !shared;
	TRY(set_functions(session, "", "set_graph_function", &functions, wipe));
	TRY(set_functions(session, "", "set_graph_notrace", &notrace, wipe));
	if (depth || wipe)
		TRY(change_optional(session->journal, "max_graph_depth", depth ?: "0"));
	return NULL;
}

static struct tcmd_error *set_option(struct session *session, const struct target *target,
				     const char *option)
{
	const char *name;
	bool on;

	TRY(inventory_find_option(option, &name, &on));

	const char *own = instance_path(target->instance, "options/%s", name);

	if (ftrace_exists(own))
		return change_number(session->journal, own, on);
	if (target->busy_reason)
		return error_new(UNSUPPORTED, "only the top buffer has the option %s", name);
	return change_number(session->journal, instance_path("", "options/%s", name), on);
}

static struct tcmd_error *set_options(struct session *session, const struct target *target)
{
	if (target->settings != target->asked)
		names_each(option, &target->settings->options)
			TRY(set_option(session, target, option));
	names_each(option, &target->asked->options)
		TRY(set_option(session, target, option));
	if (session->plan->no_ftrace)
		TRY(change_optional(session->journal,
				    instance_path(target->instance, "options/function-trace"),
				    "0"));
	if (target->asked->function_stacks)
		TRY(set_option(session, target, "func_stack_trace"));
	return NULL;
}

/* An earlier -d, -D or --func-stack would silence this tracer, or lock the machine up. */
static struct tcmd_error *reset_function_switches(struct session *session, const char *instance)
{
	TRY(change_optional(session->journal, instance_path(instance, "options/func_stack_trace"),
			    "0"));
	if (session->plan->no_ftrace)
		return NULL;
	TRY(change_optional(session->journal, instance_path(instance, "options/function-trace"),
			    "1"));
	return change_optional(session->journal, FTRACE_ENABLED_SYSCTL, "1");
}

struct tcmd_error *target_set_tracer(struct session *session, const struct target *target)
{
	const char *instance = target->instance, *tracer = target->asked->tracer;
	const char *path = instance_path(instance, "current_tracer");
	bool clean = session_starts_clean(session);
	bool runs = tracer && !str_equal(tracer, "nop");
	/* A recording spares filters that cannot affect it, as they are slow to put back. */
	bool wipe = clean && (runs || session->opts.mode == SESSION_START);

	if (session->opts.mode == SESSION_EXTRACT)
		return set_options(session, target);
	if (clean)
		TRY(change_value(session->journal, path, "nop"));
	if (clean && runs)
		TRY(reset_function_switches(session, instance));
	TRY(set_functions(session, instance, "set_ftrace_filter", &target->functions, wipe));
	TRY(set_functions(session, instance, "set_ftrace_notrace", &target->notrace, wipe));
	TRY(set_options(session, target));
	if (!tracer)
		return NULL;
	if (inventory_is_latency_tracer(tracer))
		TRY(change_optional(session->journal,
				    instance_path(instance, "tracing_max_latency"), "0"));
	return change_value(session->journal, path, tracer);
}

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

/* These settings exist once, in the top directory, and bind every function_graph tracer. */
static struct tcmd_error *set_graph(struct session *session, const struct target *target, bool wipe)
{
	const struct plan_buffer *asked = target->asked;
	bool top_is_theirs =
		*target->instance && ftrace_value_is("current_tracer", "function_graph");

	if (top_is_theirs && target->busy_reason &&
	    (asked->graph_functions.count || asked->graph_depth))
		return error_new(BUSY, "-g and --max-graph-depth would bind that tracer too");
	wipe = wipe && !top_is_theirs;
	TRY(set_functions(session, "", "set_graph_function", &asked->graph_functions, wipe));
	if (asked->graph_depth || wipe)
		TRY(change_optional(session->journal, "max_graph_depth",
				    asked->graph_depth ?: "0"));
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
	TRY(set_graph(session, target,
		      wipe && (!*instance || (runs && str_equal(tracer, "function_graph")))));
	TRY(set_options(session, target));
	if (!tracer)
		return NULL;
	if (inventory_is_latency_tracer(tracer))
		TRY(change_optional(session->journal,
				    instance_path(instance, "tracing_max_latency"), "0"));
	return change_value(session->journal, path, tracer);
}

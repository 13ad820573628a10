// SPDX-License-Identifier: MIT
/*
 * The one executor of plans. What the kernel might still refuse comes first, and
 * what discards a buffer's contents comes last, so a refusal costs nothing.
 */
#include <stdio.h>

#include "tracefs/empty.h"
#include "tracefs/inventory.h"
#include "tracefs/pid_lists.h"
#include "tracefs/pids.h"
#include "tracefs/scope.h"
#include "tracefs/setup.h"
#include "tracefs/sql.h"

static struct tcmd_error *create_dynamic_event(struct session *session, const char *line)
{
	cleanup_free char *removal = NULL;

	TRY(inventory_dynamic_event_removal(line, &removal));
	return change_append(session->journal, "dynamic_events", line, removal);
}

/* Compiled only now, since a statement may name the events that the plan has just created. */
static struct tcmd_error *add_sql(struct session *session, struct target *target, const char *text)
{
	struct sql_spec spec = sql_parse_spec(text);
	cleanup_with(sql_program_destroy) struct sql_program *program = NULL;

	TRY(sql_compile(spec.statement,
			&(struct tcmd_sql_opts){ .name = strchr(spec.event, ':') + 1 }, &program));
	if (program->definition)
		TRY(create_dynamic_event(session, program->definition));
	for (size_t i = 0; i < program->events.count; i++)
		TRY(target_add_trigger(target, program->events.at[i], program->triggers.at[i]));
	if (program->events.count == 2)
		target->triggers.items[target->triggers.count - 2].starts_join = true;
	return NULL;
}

static struct tcmd_error *gather_triggers(struct session *session, struct target *target)
{
	names_each(text, &target->asked->sql)
		TRY(add_sql(session, target, text));
	vec_for_each(selection, &target->selections)
		names_each(event, &selection->events)
			names_each(text, &selection->asked->triggers)
				TRY(target_add_trigger(target, event, text));
	return NULL;
}

static struct tcmd_error *create_instance(struct session *session, struct target *target)
{
	const char *instance = target->instance;

	if (ftrace_exists(instance_path(instance, "tracing_on")))
		return NULL;
	TRY(change_create_instance(session->journal, instance));
	TRY(claim_instance(instance, &target->claim_fd));
	if (!target->busy_reason)
		return NULL;
	/* A new instance inherits the options of the top buffer, which are someone else's. */
	TRY(change_optional(NULL, instance_path(instance, "options/stacktrace"), "0"));
	return change_optional(NULL, instance_path(instance, "options/userstacktrace"), "0");
}

static struct tcmd_error *prepare(struct session *session, struct target *target)
{
	TRY(create_instance(session, target));
	if (target->asked->tracer)
		TRY(inventory_check_tracer(target->instance, target->asked->tracer));
	TRY(gather_triggers(session, target));
	if (session->opts.mode == SESSION_RECORD || session->opts.mode == SESSION_START)
		TRY(target_switch(session, target, false));
	return target_set_filters(session, target);
}

static struct tcmd_error *translate_pids(struct session *session, struct target *target)
{
	const struct plan_buffer *asked = target->asked;

	TRY(pids_translate_chosen(session->journal, session->opts.observer,
				  &target_task_settings(target)->pids, &target->pids));
	return pids_translate(session->journal, &asked->excluded_pids, &target->excluded_pids);
}

static struct tcmd_error *set_pids(struct session *session, const struct target *target)
{
	const char *instance = target->instance;
	/* The kernel cannot follow new threads without following new processes. */
	bool children = session->plan->children || target->scope;
	bool clean = session_starts_clean(session);
	const struct names *pids = &target->pids;
	bool replaces = !session->plan->on_top &&
			(pids->count || target->scope || session->plan->only_command);

	if (clean || replaces)
		TRY(change_clear_pids(session->journal, instance, "pid"));
	if (clean)
		TRY(change_clear_pids(session->journal, instance, "notrace_pid"));
	if (children && !ftrace_exists(instance_path(instance, "options/event-fork")))
		return error_new(UNSUPPORTED, "%s needs kernel 4.7 or later",
				 target->scope ? "following a process or cgroup" : "-c");
	if (children || clean) {
		TRY(change_optional(session->journal, instance_path(instance, "options/event-fork"),
				    children ? "1" : "0"));
		TRY(change_optional(session->journal,
				    instance_path(instance, "options/function-fork"),
				    children ? "1" : "0"));
	}
	TRY(target_add_pids(session, target, "notrace_pid", &target->excluded_pids));
	TRY(target_add_pids(session, target, "pid", pids));
	return target->scope ? scope_apply(session, target) : NULL;
}

static struct tcmd_error *set_sizes(struct session *session, const struct target *target)
{
	uint64_t size_kib = target->asked->size_kib ?: target->settings->size_kib;
	uint64_t subbuf_kib = target->asked->subbuf_kib ?: target->settings->subbuf_kib;
	const char *size_path = instance_path(target->instance, "buffer_size_kb");

	if (subbuf_kib) {
		/* The size is rounded to whole sub-buffers, so it changes with them. */
		if (!ftrace_value_is(size_path, "X"))
			TRY(change_remember(session->journal, size_path));
		TRY(change_number(session->journal,
				  instance_path(target->instance, "buffer_subbuf_size_kb"),
				  subbuf_kib));
	}
	return size_kib ? change_buffer_size(session->journal, target->instance, size_kib) : NULL;
}

/* Times from two CPUs can only be subtracted on a clock that they share. */
static const char *choose_clock(const struct session *session, const struct target *target)
{
	const char *clock = target->asked->clock ?: session->plan->buffers[0].clock;

	if (clock || !ftrace_value_is(instance_path(target->instance, "trace_clock"), "local"))
		return clock;
	vec_for_each(trigger, &target->triggers)
		if (strstr(trigger->text, "common_timestamp"))
			return "global";
	return NULL;
}

static struct tcmd_error *configure(struct session *session, struct target *target)
{
	const struct target *first = session->targets.items;
	const char *clock = choose_clock(session, target);
	cleanup_free char *first_clock = NULL;

	/* A new instance is on "local" even where the kernel has moved its top buffer off that. */
	if (!clock && target != first && session_starts_clean(session))
		TRY(ftrace_read_value(instance_path(first->instance, "trace_clock"), &first_clock));
	clock = clock ?: first_clock;
	TRY(set_sizes(session, target));
	if (target->cpumask)
		TRY(change_value(session->journal,
				 instance_path(target->instance, "tracing_cpumask"),
				 target->cpumask));
	TRY(set_pids(session, target));
	TRY(target_set_events(session, target));
	if (clock)
		TRY(change_value(session->journal, instance_path(target->instance, "trace_clock"),
				 clock));
	TRY(target_set_tracer(session, target));
	if (session_starts_clean(session))
		TRY(empty_buffers(target->instance));
	return NULL;
}

/* A kernel from before sub-buffers could be sized uses pages. */
static struct tcmd_error *read_subbuf_size(const char *instance, size_t *ret_bytes)
{
	const char *path = instance_path(instance, "buffer_subbuf_size_kb");
	cleanup_free char *kib = NULL;

	*ret_bytes = (size_t)sysconf(_SC_PAGESIZE);
	if (!ftrace_exists(path))
		return NULL;
	TRY(ftrace_read_value(path, &kib));
	*ret_bytes = strtoul(kib, NULL, 10) * KIB;
	return NULL;
}

static struct tcmd_error *describe(const struct session *session, struct target *target)
{
	const char *instance = target->instance, *asked_tracer = target->asked->tracer;

	if (asprintf(&target->dir, "%s%s%s", ftrace_dir(), *instance ? "/instances/" : "",
		     instance) < 0) {
		target->dir = NULL;
		return error_nomem();
	}
	TRY(ftrace_read_value(instance_path(instance, "trace_clock"), &target->clock));
	TRY(ftrace_read_value(instance_path(instance, "current_tracer"), &target->tracer));
	if (asked_tracer && !str_equal(asked_tracer, target->tracer) &&
	    inventory_is_latency_tracer(asked_tracer))
		return error_new(NOT_FOUND, "there is no %s trace: the present tracer is %s",
				 asked_tracer, target->tracer);

	const char *extracted_tracer = session->opts.mode == SESSION_EXTRACT ? target->tracer : "";

	target->shown = (struct session_buffer){
		.name = target->asked->name,
		.dir = target->dir,
		.clock = target->clock,
		.tracer = target->tracer,
		.latency = inventory_is_latency_tracer(asked_tracer ?: extracted_tracer),
	};
	if (target->busy_reason)
		notice_warning(session->opts.observer,
			       "%s%s is in use (%s), so this recording uses a private one; "
			       "its markers go to %s/trace_marker",
			       *target->asked->name ? "the buffer " : "the top buffer",
			       target->asked->name, target->busy_reason, target->dir);
	return read_subbuf_size(instance, &target->shown.subbuf_bytes);
}

/* Says why a stand-in was tried, if its limits are what failed. */
static struct tcmd_error *explain(const struct target *target, struct tcmd_error *err)
{
	if (!err || !target->busy_reason ||
	    (tcmd_error_kind(err) != TCMD_ERROR_UNSUPPORTED &&
	     tcmd_error_kind(err) != TCMD_ERROR_BUSY))
		return err;

	cleanup_error struct tcmd_error *cause = err;

	return error_new(
		BUSY,
		"%s%s is in use (%s), and %s; --force takes it over, and `trace-cmd reset` "
		"frees it",
		*target->asked->name ? "the buffer " : "the top buffer", target->asked->name,
		target->busy_reason, tcmd_error_message(cause));
}

static struct tcmd_error *disable_ftrace(struct session *session)
{
	cleanup_error struct tcmd_error *err =
		change_optional(session->journal, FTRACE_ENABLED_SYSCTL, "0");

	if (!err || tcmd_error_errno(err) != EOPNOTSUPP)
		return take_ptr(err);
	notice_warning(session->opts.observer,
		       "this kernel cannot turn function tracing off for all its users, so -D acts "
		       "as -d");
	return NULL;
}

static struct tcmd_error *set_machine_wide(struct session *session)
{
	const struct tcmd_plan *plan = session->plan;

	TRY(session_set_graph(session));
	if (plan->cmdlines_size)
		TRY(change_value(session->journal, "saved_cmdlines_size", plan->cmdlines_size));
	return plan->no_ftrace ? disable_ftrace(session) : NULL;
}

struct tcmd_error *session_set_up(struct session *session)
{
	const struct tcmd_plan *plan = session->plan;

	if (session->opts.mode == SESSION_EXTRACT) {
		vec_for_each(target, &session->targets)
			TRY(describe(session, target) ?: target_set_tracer(session, target));
		return NULL;
	}
	vec_for_each(target, &session->targets)
		TRY(translate_pids(session, target));
	names_each(line, &plan->dynamic_events)
		TRY(create_dynamic_event(session, line));
	/* They go with their events. */
	names_each(line, &plan->further_places)
		TRY(ftrace_append("dynamic_events", line));
	vec_for_each(target, &session->targets)
		TRY(explain(target, prepare(session, target)));
	if (session_starts_clean(session))
		TRY(session_rehearse_triggers(session));
	TRY(set_machine_wide(session));
	vec_for_each(target, &session->targets)
		TRY(explain(target, configure(session, target)) ?: describe(session, target));
	for (size_t i = 0; i < plan->nr_buffers; i++)
		if (plan->buffers[i].negated)
			TRY(change_remove_instance(plan->buffers[i].name));
	return NULL;
}

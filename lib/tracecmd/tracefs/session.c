// SPDX-License-Identifier: MIT
/* The life of a session. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "tracefs/modules.h"
#include "tracefs/pid_lists.h"
#include "tracefs/pids.h"
#include "tracefs/scope.h"
#include "tracefs/setup.h"
#include "tracefs/watch.h"

static void target_deinit(struct target *target)
{
	vec_for_each(selection, &target->selections)
		names_free(&selection->events);
	vec_deinit(&target->selections);
	vec_for_each(trigger, &target->triggers) {
		free(trigger->event);
		free(trigger->text);
	}
	vec_deinit(&target->triggers);
	names_free(&target->enabled);
	names_free(&target->disabled);
	names_free(&target->functions);
	names_free(&target->notrace);
	names_free(&target->pids);
	names_free(&target->excluded_pids);
	scope_destroy(target->scope);
	free(target->saved_latency);
	free(target->instance);
	free(target->busy_reason);
	free(target->dir);
	free(target->clock);
	free(target->tracer);
	free(target->cpumask);
	if (target->claim_fd >= 0) {
		/* Closing alone would leave the claim with any child that was forked meanwhile. */
		flock(target->claim_fd, LOCK_UN);
		close(target->claim_fd);
	}
}

struct tcmd_error *session_close(struct session *session)
{
	if (!session)
		return NULL;

	struct tcmd_error *err = journal_close(session->journal);

	watch_destroy(session->watch);
	modules_destroy(session->modules);
	buf_deinit(&session->late_pids);
	close_at_exit(&session->cgroup_notes_fd);
	names_free(&session->known_events);
	names_free(&session->traced_events);
	names_free(&session->typed_modules);
	pthread_mutex_destroy(&session->lock);
	vec_for_each(target, &session->targets)
		target_deinit(target);
	vec_deinit(&session->targets);
	map_for_each(entry, &session->task_names)
		free(entry->ptr);
	map_deinit(&session->task_names);
	tcmd_plan_destroy(session->plan);
	free(session);
	return err;
}

static bool includes_top(const struct session *session)
{
	const struct tcmd_plan *plan = session->plan;
	const struct plan_buffer *top = &plan->buffers[0];

	if (session->opts.with_top || (plan->nr_buffers == 1 && !session->opts.all_instances))
		return true;
	switch (session->opts.mode) {
	case SESSION_EXTRACT:
		return false;
	case SESSION_SET:
		return top->configured;
	default:
		return plan_buffer_is_used(top);
	}
}

static struct tcmd_error *add_targets(struct session *session)
{
	struct tcmd_plan *plan = session->plan;
	bool with_top = includes_top(session);

	if (session->opts.all_instances) {
		cleanup_names struct names instances = {};

		TRY(ftrace_list_instances(&instances));
		names_each(name, &instances)
			TRY(tcmd_plan_add(plan, TCMD_PLAN_BUFFER, name));
	}
	for (size_t i = with_top ? 0 : 1; i < plan->nr_buffers; i++) {
		const struct plan_buffer *asked = &plan->buffers[i];

		if (asked->negated)
			continue;
		if (!vec_push(
			    &session->targets,
			    (struct target){
				    .asked = asked,
				    /* In `-P 1 -B name -e sched`, the pid can only be meant for name. */
				    .settings = with_top ? asked : &plan->buffers[0],
				    .claim_fd = -1,
			    }) ||
		    !(session->targets.items[session->targets.count - 1].instance =
			      strdup(asked->name)))
			return error_nomem();
	}
	return NULL;
}

static struct tcmd_error *open_session(struct session *session, const struct tcmd_plan *plan)
{
	TRY(ftrace_require(W_OK));
	journal_recover(session->opts.observer);
	TRY(plan_copy(plan, &session->plan));
	TRY(ftrace_count_cpus(&session->nr_cpus));
	TRY(add_targets(session));
	TRY(session_check(session));
	vec_for_each(target, &session->targets)
		TRY(session_claim(session, target));
	return NULL;
}

struct tcmd_error *session_open(const struct tcmd_plan *plan, const struct session_opts *opts,
				struct session **ret)
{
	struct session *session = calloc(1, sizeof(*session));

	if (!session)
		return error_nomem();
	session->opts = *opts;
	session->cgroup_notes_fd = -1;
	pthread_mutex_init(&session->lock, NULL);

	struct tcmd_error *err = open_session(session, plan);

	if (err)
		return error_first(err, session_close(session));
	*ret = session;
	return NULL;
}

struct tcmd_error *session_apply(struct session *session)
{
	TRY(journal_open(session->opts.observer, &session->journal));

	struct tcmd_error *err = session_set_up(session);

	return err ? error_first(err, journal_undo(session->journal, 0)) : NULL;
}

size_t session_nr_buffers(const struct session *session)
{
	return session->targets.count;
}

const struct session_buffer *session_buffer(const struct session *session, size_t index)
{
	return &session->targets.items[index].shown;
}

unsigned int session_nr_cpus(const struct session *session)
{
	return session->nr_cpus;
}

static struct tcmd_error *add_pids(struct session *session, const char *list,
				   const struct names *pids)
{
	vec_for_each(target, &session->targets)
		TRY(target_add_pids(session, target, list, pids));
	return NULL;
}

struct tcmd_error *session_hide_threads(struct session *session, const struct names *pids)
{
	return add_pids(session, "notrace_pid", pids);
}

struct tcmd_error *session_trace_command(struct session *session, pid_t pid)
{
	cleanup_names struct names ours = {}, kernels = {};

	if (!session->plan->only_command)
		return NULL;
	TRY(names_addf(&ours, "%d", pid));
	TRY(pids_translate_chosen(session->journal, session->opts.observer, &ours, &kernels));
	return add_pids(session, "pid", &kernels);
}

pid_t session_traced_pid(struct session *session, pid_t pid)
{
	cleanup_names struct names ours = {}, kernels = {};
	cleanup_error struct tcmd_error *err =
		names_addf(&ours, "%d", pid) ?: pids_translate(session->journal, &ours, &kernels);

	return err ? 0 : (pid_t)strtol(kernels.at[0], NULL, 10);
}

struct tcmd_error *session_chosen_processes(const struct session *session, struct names *pids)
{
	cleanup_names struct names all = {};

	vec_for_each(target, &session->targets) {
		TRY(names_add_all(&all, &target_task_settings(target)->pids));
		if (target->scope)
			TRY(names_add_all(&all, scope_processes(target->scope)));
	}
	names_each(pid, &all)
		if (!names_has(pids, pid))
			TRY(names_add(pids, pid));
	return NULL;
}

static struct tcmd_error *switch_all(struct session *session, bool on)
{
	struct tcmd_error *err = NULL;

	if (session->opts.mode == SESSION_SET)
		return NULL;
	vec_for_each(target, &session->targets)
		err = error_first(err, target_switch(session, target, on));
	session->stopped = !on;
	return err;
}

struct tcmd_error *session_arm(struct session *session)
{
	if (session->armed)
		return NULL;
	TRY(session_add_triggers(session));
	session->armed = true;
	return session->opts.mode == SESSION_RECORD ? watch_create(session, &session->watch) : NULL;
}

struct tcmd_error *session_start(struct session *session)
{
	enum session_mode mode = session->opts.mode;

	TRY(session_arm(session));
	TRY(switch_all(session, true));
	if (session->watch)
		watch_forget_writes(session->watch);
	if (mode == SESSION_START || mode == SESSION_SET || session->plan->keep)
		return journal_commit(session->journal);
	return NULL;
}

struct tcmd_error *session_stop(struct session *session)
{
	pthread_mutex_lock(&session->lock);

	struct tcmd_error *err = session->watch ? watch_check_switches(session->watch) : NULL;

	err = error_first(err, switch_all(session, false));
	if (session->watch)
		err = error_first(err, watch_finish(session->watch));
	pthread_mutex_unlock(&session->lock);
	return err;
}

bool session_lost_latency(const struct session *session, size_t buffer)
{
	const struct target *target = &session->targets.items[buffer];

	return target->saved_latency &&
	       (ftrace_value_is(instance_path(target->instance, "tracing_max_latency"), "0") ||
		!ftrace_value_is(instance_path(target->instance, "current_tracer"),
				 target->tracer));
}

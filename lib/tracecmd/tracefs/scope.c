// SPDX-License-Identifier: MIT
#include "tracefs/scope.h"

#include <stdio.h>
#include <sys/inotify.h>

#include "tracefs/pid_lists.h"
#include "tracefs/pids.h"
#include "tracefs/tasks.h"

/* An empty list would let every task through. This pid is above the highest that there can be. */
#define NO_TASK "4194304"
/* A cgroup that tasks never stop entering must not hold the caller for ever. */
#define MAX_ROUNDS 8

struct scope {
	struct names processes, cgroup_dirs;
	struct names seen; /* sorted: its threads at the last look, by our own ids */
};

void scope_destroy(struct scope *scope)
{
	if (!scope)
		return;
	names_free(&scope->processes);
	names_free(&scope->cgroup_dirs);
	names_free(&scope->seen);
	free(scope);
}

const struct names *scope_processes(const struct scope *scope)
{
	return &scope->processes;
}

static struct tcmd_error *add_cgroup(struct session *session, struct scope *scope, const char *path)
{
	cleanup_names struct names threads = {};
	cleanup_free char *dir = NULL;

	TRY(tasks_find_cgroup(path, &dir));
	TRY(names_add(&scope->cgroup_dirs, dir));
	if (session->opts.mode == SESSION_RECORD) {
		if (!session->follows_cgroups)
			session->cgroup_notes_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
		session->follows_cgroups = true;
		return NULL;
	}
	TRY(tasks_of_cgroup(dir, -1, &threads));
	if (!threads.count)
		return error_new(
			NOT_FOUND,
			"the cgroup '%s' has no tasks, and only a recording can wait for some",
			path);
	notice_info(session->opts.observer,
		    "tasks that enter %s from outside will not be traced; a recording follows them",
		    path);
	return NULL;
}

struct tcmd_error *scope_create(struct session *session, struct target *target)
{
	const struct plan_buffer *asked = target_task_settings(target);

	if (!plan_buffer_has_scope(asked))
		return NULL;
	if (!(target->scope = calloc(1, sizeof(*target->scope))))
		return error_nomem();
	names_each(wanted, &asked->processes)
		TRY(tasks_find_processes(wanted, &target->scope->processes));
	names_each(path, &asked->cgroups)
		TRY(add_cgroup(session, target->scope, path));
	return NULL;
}

static struct tcmd_error *list_threads(const struct session *session, const struct scope *scope,
				       struct names *threads)
{
	names_each(process, &scope->processes) {
		cleanup_error struct tcmd_error *err =
			tasks_of_process((pid_t)strtol(process, NULL, 10), threads);

		if (err && tcmd_error_kind(err) != TCMD_ERROR_NOT_FOUND)
			return take_ptr(err);
	}
	names_each(dir, &scope->cgroup_dirs)
		TRY(tasks_of_cgroup(dir, session->cgroup_notes_fd, threads));
	names_sort(threads);
	return NULL;
}

static struct tcmd_error *add_absent(struct names *out, const struct names *all,
				     const struct names *sorted)
{
	names_each(name, all)
		if (!names_has_sorted(sorted, name))
			TRY(names_add(out, name));
	return NULL;
}

/* Adds the kernel's pids for the threads that the scope has gained since the last look. */
static struct tcmd_error *find_new(struct session *session, struct scope *scope, struct names *pids)
{
	cleanup_names struct names threads = {}, fresh = {};

	TRY(list_threads(session, scope, &threads));
	TRY(add_absent(&fresh, &threads, &scope->seen));
	names_free(&scope->seen);
	scope->seen = threads;
	threads = (struct names){};
	return pids_translate_running(session->journal, &fresh, pids);
}

/*
 * A write replaces the kernel's list with a longer copy, which lacks a thread that was started
 * meanwhile. So a look follows each write.
 */
struct tcmd_error *scope_update(struct session *session, const struct target *target,
				struct names *found, bool *wrote)
{
	for (int round = 0; round < MAX_ROUNDS; round++) {
		cleanup_names struct names pids = {}, listed = {}, missing = {};

		TRY(find_new(session, target->scope, &pids));
		TRY(names_add_all(found, &pids));
		if (pids.count)
			TRY(ftrace_read_lines(instance_path(target->instance, "set_event_pid"),
					      &listed));
		names_sort(&listed);
		TRY(add_absent(&missing, &pids, &listed));
		if (!missing.count)
			break;
		TRY(target_extend_pids(session, target, &missing));
		*wrote = true;
	}
	return NULL;
}

struct tcmd_error *scope_apply(struct session *session, const struct target *target)
{
	cleanup_names struct names pids = {};

	TRY(find_new(session, target->scope, &pids));
	if (pids.count)
		return target_add_pids(session, target, "pid", &pids) ?:
			       scope_update(session, target, &pids, &(bool){ false });
	TRY(names_add(&pids, NO_TASK));
	return error_wrap(target_add_pids(session, target, "pid", &pids),
			  "there is no task to trace yet");
}

static struct tcmd_error *check_pid(const struct session *session, const struct names *chosen,
				    const char *pid, struct names *told)
{
	cleanup_names struct names threads = {}, others = {};
	pid_t process = tasks_process_of((pid_t)strtol(pid, NULL, 10));
	char name[16];

	snprintf(name, sizeof(name), "%d", process);
	if (!process || names_has(told, name))
		return NULL;
	TRY(names_add(told, name));
	tcmd_error_destroy(tasks_of_process(process, &threads));
	TRY(add_absent(&others, &threads, chosen));
	if (others.count)
		notice_warning(session->opts.observer,
			       "-P %s leaves out %zu other thread%s of its process; "
			       "--process %d traces them all",
			       pid, others.count, others.count == 1 ? "" : "s", process);
	return NULL;
}

struct tcmd_error *scope_check_pids(const struct session *session)
{
	cleanup_names struct names chosen = {}, told = {};

	vec_for_each(target, &session->targets) {
		TRY(names_add_all(&chosen, &target_task_settings(target)->pids));
		if (target->scope)
			TRY(names_add_all(&told, &target->scope->processes));
	}
	names_sort(&chosen);
	if (chosen.count && tasks_proc_is_ours())
		names_each(pid, &chosen)
			TRY(check_pid(session, &chosen, pid, &told));
	return NULL;
}

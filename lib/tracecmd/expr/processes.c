// SPDX-License-Identifier: MIT
#include "expr/processes.h"

#include <stdio.h>

#include "base/buf.h"
#include "base/list.h"
#include "event/tasks.h"
#include "private/parse.h"

/* The kernel cuts a task's name to this length. */
#define COMM_LENGTH 15

void process_set_deinit(struct process_set *set)
{
	vec_deinit(&set->rules);
	map_deinit(&set->pids);
	tasks_destroy(set->saved_names);
}

/* As /proc/PID/cgroup shows it, which is without the mount point. */
static struct tcmd_error *parse_cgroup(struct filter_rule *rule)
{
	static const char *const mounts[] = { "/sys/fs/cgroup/unified", "/sys/fs/cgroup" };
	cleanup_buf struct buf path = {};
	char *rest = str_trim(rule->text);

	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
		if (cgroup_is_within(rest, mounts[i])) {
			rest += strlen(mounts[i]);
			break;
		}
	}
	rest += str_has_prefix(rest, "0::/") ? strlen("0::") : 0;
	for (char *part; (part = strsep(&rest, "/"));) {
		if (*part)
			buf_printf(&path, "/%s", part);
	}
	TRY(buf_error(&path));
	free(rule->text);
	rule->text = strdup(path.len ? buf_str(&path) : "/");
	return rule->text ? NULL : error_nomem();
}

struct tcmd_error *process_rule_parse(struct filter_rule *rule)
{
	char *text = str_trim(rule->text);
	int64_t pid = 0;

	if (!*text)
		return error_new(INVALID, "the name of the %s is empty",
				 rule->kind == RULE_CGROUP ? "cgroup" : "process");
	if (rule->kind == RULE_CGROUP)
		return parse_cgroup(rule);
	memmove(rule->text, text, strlen(text) + 1);
	if (!rule->text[strspn(rule->text, "0123456789")])
		TRY(error_wrap(tcmd_parse_int(rule->text, 1, INT32_MAX, &pid), "bad pid"));
	rule->process = (int32_t)pid;
	return NULL;
}

/* A pid that is only ever another process's thread stands for that process. */
static int32_t process_meant_by(struct identities *identities, int32_t pid)
{
	struct identity each;
	int32_t process = pid;

	for (size_t at = 0; identities_next(identities, &at, &each);) {
		if (each.tgid == pid)
			return pid;
		if (each.pid == pid && each.tgid)
			process = each.tgid;
	}
	return process;
}

struct tcmd_error *process_set_bind(struct process_set *set, const struct tcmd_catalog *catalog,
				    struct identities *identities)
{
	set->identities = identities;
	map_deinit(&set->pids);
	vec_for_each(each, &set->rules) {
		const struct filter_rule *rule = *each;

		if (rule->process &&
		    !map_put(&set->pids, (uint32_t)process_meant_by(identities, rule->process)))
			return error_nomem();
		if (rule->kind == RULE_PROCESS && !rule->process && !set->saved_names)
			TRY(tasks_create(catalog, &set->saved_names));
	}
	return NULL;
}

static bool is_called(const char *name, const char *wanted)
{
	return str_is_item(name, wanted) ||
	       (strlen(name) == COMM_LENGTH && str_has_prefix(wanted, name));
}

static const char *process_name(const struct process_set *set, int32_t process, uint64_t raw_ts,
				const struct filter_namer *namer, const struct tcmd_record *record)
{
	const char *name = identities_process_name(set->identities, process, raw_ts);

	if (!name && namer->name_of)
		name = namer->name_of(namer->context, record, process);
	return name ?: tasks_name(set->saved_names, process)->text;
}

bool process_set_has(const struct process_set *set, int32_t pid, uint64_t raw_ts,
		     const struct filter_namer *namer, const struct tcmd_record *record)
{
	struct identity task;

	if (pid <= 0)
		return false;
	identities_find(set->identities, pid, raw_ts, &task);

	/* A task whose process is unknown is chosen by its own pid or name. */
	int32_t process = task.tgid ?: pid;

	if (map_find(&set->pids, (uint32_t)process))
		return true;

	const char *name =
		set->saved_names ? process_name(set, process, raw_ts, namer, record) : NULL;

	vec_for_each(each, &set->rules) {
		const struct filter_rule *rule = *each;

		if (rule->kind == RULE_CGROUP ?
			    task.cgroup && cgroup_is_within(task.cgroup, rule->text) :
			    name && !rule->process && is_called(name, rule->text))
			return true;
	}
	return false;
}

static struct tcmd_error *check_cgroup(const char *path, const struct filter_traces *traces)
{
	struct tcmd_nearest nearest = { .wanted = path };
	const char *offered = NULL;
	struct identity each;

	for (size_t i = 0; i < traces->count; i++) {
		for (size_t at = 0; identities_next(traces->identities[i], &at, &each);) {
			if (!each.cgroup || each.cgroup == offered)
				continue;
			if (cgroup_is_within(each.cgroup, path))
				return NULL;
			tcmd_nearest_offer(&nearest, offered = each.cgroup);
		}
	}
	if (!offered)
		return error_new(NOT_FOUND, "the trace does not say which cgroup any task is in");
	return error_new(INVALID, "no task of the trace is in the cgroup '%s'%s", path,
			 *tcmd_nearest_hint(&nearest) ?
				 tcmd_nearest_hint(&nearest) :
				 "; 'trace-cmd summary --by cgroup' lists them");
}

static struct tcmd_error *seek_process(const struct filter_rule *rule,
				       const struct tcmd_catalog *catalog,
				       struct identities *identities, struct tcmd_nearest *nearest,
				       bool *found)
{
	cleanup_with(tasks_destroy) struct task_table *saved = NULL;
	struct identity each;

	for (size_t at = 0; !*found && identities_next(identities, &at, &each);) {
		*found = rule->process ? each.pid == rule->process || each.tgid == rule->process :
					 each.name && is_called(each.name, rule->text);
		if (each.name && !rule->process)
			tcmd_nearest_offer(nearest, each.name);
	}
	if (*found || rule->process)
		return NULL;
	TRY(tasks_create(catalog, &saved));
	tasks_for_each(name, saved) {
		identities_find(identities, name->pid, DAT_TO_THE_END - 1, &each);
		if (each.tgid && (each.tgid != each.pid || each.name))
			continue;
		*found |= is_called(name->text, rule->text);
		tcmd_nearest_offer(nearest, name->text);
	}
	return NULL;
}

static struct tcmd_error *check_process(const struct filter_rule *rule,
					const struct filter_traces *traces, bool are_all_stored)
{
	struct tcmd_nearest nearest = { .wanted = rule->text };
	bool found = rule->process && !are_all_stored;
	char comm[COMM_LENGTH + 1];

	for (size_t i = 0; !found && i < traces->count; i++)
		TRY(seek_process(rule, traces->catalogs[i], traces->identities[i], &nearest,
				 &found));
	if (found)
		return NULL;
	if (rule->process)
		return error_new(INVALID, "the trace has no process %d", rule->process);
	snprintf(comm, sizeof(comm), "%.*s", COMM_LENGTH, rule->text);
	nearest.wanted = comm;
	if (!are_all_stored && traces->namer->has_name(traces->namer->context, &nearest))
		return NULL;
	return error_new(INVALID, "the trace has no process called '%s'%s", rule->text,
			 tcmd_nearest_hint(&nearest));
}

struct tcmd_error *filter_check_processes(const struct tcmd_filter *filter,
					  const struct filter_traces *traces, bool *ret_may_miss)
{
	bool are_all_stored = true;

	for (size_t i = 0; i < traces->count; i++) {
		/* Its tasks are yet to come. */
		if (identities_are_live(traces->identities[i]))
			return NULL;
		are_all_stored &= !catalog_lacks_identities(traces->catalogs[i]);
	}
	vec_for_each(each, &filter->rules) {
		const struct filter_rule *rule = *each;

		if (rule->kind == RULE_CGROUP)
			TRY(check_cgroup(rule->text, traces));
		if (rule->kind == RULE_PROCESS)
			TRY(check_process(rule, traces, are_all_stored));
		*ret_may_miss |= filter_rule_limits(rule) && !are_all_stored;
	}
	return NULL;
}

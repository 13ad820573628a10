// SPDX-License-Identifier: MIT
#include "analyze/task_groups.h"

#include <stdio.h>

#include "cursor/cursor.h"
#include "cursor/wide.h"
#include "event/identities.h"

/* No pid and no cgroup has this number. */
#define IDLE_TASKS UINT32_MAX

const char *const grouping_names[GROUPINGS] = { "thread", "process", "cgroup" };

struct group {
	struct {
		uint32_t machine;
		uint32_t which; /* a process's pid or a cgroup's number; 0 if unknown */
		uint64_t reuse; /* how many earlier processes had that pid */
	} key;
	const struct task *member, *leader;
	const char *name; /* of a process, in case its leader is never seen */
	struct group *latest; /* in the first process of a pid: the one that has it now */
	uint32_t number; /* from 1 */
	uint32_t size;
};

struct tcmd_error *task_groups_init(struct task_groups *groups, const struct analysis_run *run,
				    struct model *model)
{
	const char *by = analysis_option(run, "by") ?: grouping_names[BY_THREAD];

	*groups = (struct task_groups){ BY_THREAD, model, GROUP_BY(struct group),
					SLAB_OF(struct group *) };
	while (!str_equal(by, grouping_names[groups->by])) {
		if (++groups->by == GROUPINGS)
			return error_new(INVALID, "by takes thread, process or cgroup, not '%s'",
					 by);
	}

	const struct tcmd_reader *reader = run->cursor->readers[0];

	if (groups->by != BY_THREAD && reader->file && catalog_lacks_identities(reader->catalog))
		notice_warning(reader->opts.observer,
			       "processes and cgroups were not recorded, so a thread counts as "
			       "unknown unless the events show where it belongs");
	result_set_grouping(run->result, groups->by);
	return groups->by == BY_PROCESS ? cursor_search_identities(run->cursor) : NULL;
}

void task_groups_deinit(struct task_groups *groups)
{
	group_by_deinit(&groups->groups);
	slab_deinit(&groups->members);
}

static struct group *get_group(struct task_groups *groups, const struct task *task, uint32_t which,
			       uint64_t reuse)
{
	struct group *group = group_by_get(
		&groups->groups, &(struct group){ { task->machine->index, which, reuse } });

	if (group && !group->number) {
		group->number = (uint32_t)groups->groups.groups.count;
		group->member = task;
		group->latest = group;
	}
	return group;
}

/* A pid that has a new leader is a new process. */
static struct group *join_process(struct task_groups *groups, const struct task *task,
				  struct group *first)
{
	const struct task *leader =
		task->tgid == task->pid ? task : model_find_task(task->machine, task->tgid);
	struct group *group = first->latest;

	if (leader && leader != group->leader && leader->first_ts > group->member->first_ts &&
	    (group->leader || leader->was_born))
		group = get_group(groups, task, first->key.which, group->key.reuse + 1);
	if (!group)
		return NULL;
	group->leader = group->leader ?: leader;
	group->name = group->name ?: model_process_name(groups->model, task);
	return first->latest = group;
}

uint32_t task_groups_find(struct task_groups *groups, const struct task *task)
{
	uint32_t which = !task->pid		  ? IDLE_TASKS :
			 groups->by == BY_PROCESS ? (uint32_t)task->tgid :
						    task->cgroup;
	struct group **known = slab_reach(&groups->members, task->id);

	if (known && (!*known || (*known)->key.which != which)) {
		*known = get_group(groups, task, which, 0);
		if (*known && groups->by == BY_PROCESS && task->pid && task->tgid)
			*known = join_process(groups, task, *known);
		if (*known)
			(*known)->size++;
	}
	if (known && *known)
		return (*known)->number - 1;
	model_fail(groups->model);
	return 0;
}

/* NULL only after a lack of memory. */
static const struct group *group_at(const struct task_groups *groups, uint32_t number)
{
	return number < groups->groups.groups.count ? slab_at(&groups->groups.groups, number) :
						      NULL;
}

const struct task *task_group_member(const struct task_groups *groups, uint32_t number)
{
	const struct group *group = group_at(groups, number);

	return group ? group->member : model_task(groups->model, number);
}

uint32_t task_group_size(const struct task_groups *groups, uint32_t number)
{
	const struct group *group = group_at(groups, number);

	return group ? group->size : 1;
}

void table_set_group(struct tcmd_rows *rows, union tcmd_cell *cells,
		     const struct task_groups *groups, uint32_t number)
{
	const struct group *group = group_at(groups, number);
	const struct task *task = task_group_member(groups, number);

	if (!group || !task->pid) {
		table_set_task(rows, cells, task);
		cells[GROUP_CGROUP].text = task->pid ? NULL : cells[TASK_COMM].text;
		return;
	}
	cells[TASK_MACHINE].text = table_text(rows, task->machine->name);
	if (!group->key.which)
		return;
	if (groups->by == BY_CGROUP) {
		cells[GROUP_CGROUP].text =
			table_text(rows, machine_cgroup(task->machine, group->key.which));
		return;
	}
	cells[TASK_PID].integer = group->key.which;
	cells[TASK_COMM].text = table_text(rows, group->leader ? group->leader->name : group->name);
}

void table_set_identity(struct tcmd_rows *rows, union tcmd_cell *cells, const struct task *task)
{
	cells++->integer = task->tgid ?: UNKNOWN_INTEGER;
	cells++->integer = task->ppid ?: UNKNOWN_INTEGER;
	cells++->integer = task->ns_pid ?: UNKNOWN_INTEGER;
	cells->text = table_text(rows, task_cgroup(task));
}

struct human_text humanize_group(const struct tcmd_rows *rows, const union tcmd_cell *cells)
{
	enum grouping by = rows->result->by;
	const char *name = cells[by == BY_CGROUP ? GROUP_CGROUP : TASK_COMM].text;
	cleanup_buf struct buf safe = {};
	struct human_text words;

	if (name && by != BY_CGROUP)
		return humanize_task(name, cells[TASK_PID].integer);
	if (name)
		quote_printable(&safe, name, strlen(name));
	else
		buf_printf(&safe, "unknown %s", grouping_names[by]);
	/* The end of a path is what tells it from its neighbours. */
	size_t excess = safe.len < sizeof(words.text) ? 0 : safe.len - sizeof(words.text) + 4;

	snprintf(words.text, sizeof(words.text), "%s%s", excess ? "..." : "",
		 buf_str(&safe) + excess);
	return words;
}

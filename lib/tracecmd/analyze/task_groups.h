/* SPDX-License-Identifier: MIT */
/*
 * The option "by=thread|process|cgroup": which tasks share a row.
 *
 *	TRY(task_groups_init(&groups, run, model));	before the first record
 *	key = task_group(&groups, state->task);		as each thing is counted
 *	table_set_group(rows, cells, &groups, key);	into GROUP_COLUMNS, at the end
 *
 * On each machine, the tasks whose process or cgroup is unknown are one group, with unknown cells.
 * The idle tasks are a group of their own.
 */
#ifndef ANALYZE_TASK_GROUPS_H
#define ANALYZE_TASK_GROUPS_H

#include "analyze/analysis.h"
#include "analyze/group_by.h"
#include "analyze/humanize.h"

/* clang-format off */
/* TASK_COLUMNS and one more. By process, the pid and the name are the process's. */
#define GROUP_COLUMNS                                                           \
	MACHINE_COLUMN,                                                         \
	{ "pid", TCMD_COLUMN_INTEGER, NULL, COLUMN_NOT_BY_CGROUP },             \
	{ "comm", TCMD_COLUMN_TEXT, "TASK", COLUMN_TASK | COLUMN_NOT_BY_CGROUP }, \
	{ "cgroup", TCMD_COLUMN_TEXT, "CGROUP", COLUMN_NOT_BY_THREAD | COLUMN_NOT_BY_PROCESS }
/* clang-format on */

/* clang-format off */
/* What table_set_identity() fills. Only a result by thread has them. */
#define IDENTITY_COLUMNS                                                                   \
	{ "tgid", TCMD_COLUMN_INTEGER, NULL, COLUMN_NOT_BY_PROCESS | COLUMN_NOT_BY_CGROUP },   \
	{ "ppid", TCMD_COLUMN_INTEGER, NULL, COLUMN_NOT_BY_PROCESS | COLUMN_NOT_BY_CGROUP },   \
	{ "ns_pid", TCMD_COLUMN_INTEGER, NULL, COLUMN_NOT_BY_PROCESS | COLUMN_NOT_BY_CGROUP }, \
	{ "cgroup", TCMD_COLUMN_TEXT, NULL, COLUMN_NOT_BY_PROCESS | COLUMN_NOT_BY_CGROUP }
/* clang-format on */

enum {
	GROUP_CGROUP = TASK_CELLS,
	GROUP_CELLS,
};

/* All zeros may be given to task_groups_deinit(). */
struct task_groups {
	enum grouping by;
	struct model *model;
	struct group_by groups;
	struct slab members; /* by task id */
};

/* Reads the option, which the analysis must list as "by=", and tells the result of it. */
struct tcmd_error *task_groups_init(struct task_groups *groups, const struct analysis_run *run,
				    struct model *model);
void task_groups_deinit(struct task_groups *groups);

uint32_t task_groups_find(struct task_groups *groups, const struct task *task);

/*
 * The group that @task is in now: a small number, fit to index a slab, which by thread is the
 * task's id. Ask first while the task lives. A lack of memory stops the model.
 */
static inline uint32_t task_group(struct task_groups *groups, const struct task *task)
{
	return groups->by == BY_THREAD ? task->id : task_groups_find(groups, task);
}

/* The first task that was found in group @number. */
const struct task *task_group_member(const struct task_groups *groups, uint32_t number);

/* How many times a task has been found in group @number after it was in none, or in another. */
uint32_t task_group_size(const struct task_groups *groups, uint32_t number);

/* Fills GROUP_CELLS cells. */
void table_set_group(struct tcmd_rows *rows, union tcmd_cell *cells,
		     const struct task_groups *groups, uint32_t number);

void table_set_identity(struct tcmd_rows *rows, union tcmd_cell *cells, const struct task *task);

/* What a group's cells name, for prose: COMM-PID, a path, or "unknown process" and the like. */
struct human_text humanize_group(const struct tcmd_rows *rows, const union tcmd_cell *cells);

extern const char *const grouping_names[GROUPINGS];

#endif

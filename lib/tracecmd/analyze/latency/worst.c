// SPDX-License-Identifier: MIT
#include "analyze/latency/worst.h"

#include "analyze/group_by.h"
#include "analyze/latency/tables.h"
#include "analyze/selection.h"

/* How many runs back a CPU can say what it ran. */
#define HISTORY_RUNS 1024
#define MAX_CULPRITS 5

/* Tasks change their names, so each has the one that it had then. */
struct named_task {
	const struct task *task;
	const char *name;
};

struct run {
	struct named_task who;
	struct window when;
	int prio;
};

struct history {
	uint64_t count;
	struct run runs[HISTORY_RUNS]; /* a ring */
};

struct culprit {
	uint64_t key; /* its task's id */
	struct named_task who;
	int prio;
	uint64_t time;
};

struct wait {
	struct thread_state state;
	struct wakeup wakeup;
	const char *name, *waker_name;
	struct culprit culprits[MAX_CULPRITS];
	unsigned int culprit_count;
};

void worst_waits_deinit(struct worst_waits *worst)
{
	map_for_each(entry, &worst->histories)
		free(entry->ptr);
	map_deinit(&worst->histories);
	vec_deinit(&worst->waits);
}

static uint64_t history_key(const struct thread_state *state)
{
	return (uint64_t)state->task->machine->index << 32 | state->cpu;
}

static struct run run_of(const struct thread_state *state)
{
	return (struct run){ { state->task, state->task->name },
			     { state->earliest_ts, state->interval.end_ts },
			     state->prio };
}

void worst_waits_note_run(struct worst_waits *worst, const struct thread_state *run)
{
	struct map_entry *entry = map_find(&worst->histories, history_key(run));

	if (unlikely(!entry)) {
		entry = map_put(&worst->histories, history_key(run));
		if (entry)
			entry->ptr = calloc(1, sizeof(struct history));
	}
	if (!entry || !entry->ptr)
		return model_fail(worst->model);

	struct history *history = entry->ptr;

	history->runs[history->count++ % HISTORY_RUNS] = run_of(run);
}

/* Runs come latest first. Return: false once they are too early to matter. */
static bool blame(struct worst_waits *worst, struct group_by *culprits, const struct wait *wait,
		  struct run run)
{
	const struct interval *interval = &wait->state.interval;
	uint64_t from_ts = MAX(run.when.from_ts, interval->start_ts);
	uint64_t to_ts = MIN(run.when.to_ts, interval->end_ts), key = run.who.task->id;

	if (from_ts >= to_ts || run.who.task == wait->state.task)
		return run.when.to_ts > interval->start_ts && run.when.from_ts <= interval->end_ts;

	struct culprit *culprit = group_by_get(culprits, &key);

	if (!culprit) {
		model_fail(worst->model);
		return false;
	}
	if (!culprit->time)
		*culprit = (struct culprit){ key, run.who, run.prio };
	culprit->time += to_ts - from_ts;
	return true;
}

static int compare_culprits(const void *a, const void *b)
{
	return descending(((const struct culprit *)a)->time, ((const struct culprit *)b)->time);
}

static void find_culprits(struct worst_waits *worst, struct wait *wait)
{
	__attribute__((cleanup(group_by_deinit))) struct group_by culprits =
		GROUP_BY(struct culprit);
	const struct map_entry *entry = map_find(&worst->histories, history_key(&wait->state));
	const struct history *history = entry ? entry->ptr : NULL;
	struct thread_state now;

	if (model_running(worst->model, wait->state.task->machine, wait->state.cpu, &now))
		blame(worst, &culprits, wait, run_of(&now));
	for (uint64_t back = 1; history && back <= MIN(history->count, HISTORY_RUNS); back++) {
		if (!blame(worst, &culprits, wait,
			   history->runs[(history->count - back) % HISTORY_RUNS]))
			break;
	}

	cleanup_free struct culprit **sorted = (void *)group_by_sorted(&culprits, compare_culprits);

	if (!sorted)
		return model_fail(worst->model);
	for (; wait->culprit_count < MAX_CULPRITS && sorted[wait->culprit_count];
	     wait->culprit_count++)
		wait->culprits[wait->culprit_count] = *sorted[wait->culprit_count];
}

void worst_waits_consider(struct worst_waits *worst, const struct thread_state *state)
{
	size_t rank = worst->waits.count;

	while (rank && interval_length(&worst->waits.items[rank - 1].state.interval) <
			       interval_length(&state->interval))
		rank--;
	if (rank >= worst->limit)
		return;
	if (worst->waits.count < worst->limit && !vec_add(&worst->waits))
		return model_fail(worst->model);

	struct wait *wait = &worst->waits.items[rank];

	memmove(wait + 1, wait, (worst->waits.count - 1 - rank) * sizeof(*wait));
	*wait = (struct wait){ *state, *state->wakeup, state->task->name,
			       state->wakeup->waker->name };
	wait->state.wakeup = NULL;
	if (state->cpu == UNKNOWN_CPU)
		wait->state.cpu = state->next_cpu;
	find_culprits(worst, wait);
}

static void add_wait(const struct worst_waits *worst, const struct analysis_run *run, size_t rank)
{
	struct tcmd_rows *rows = result_table(run->result, &latency_worst);
	const struct wait *wait = &worst->waits.items[rank];
	const struct thread_state *state = &wait->state;
	const uint32_t cpus[] = { state->cpu, state->next_cpu, wait->wakeup.cpu };
	union tcmd_cell *row = table_add(rows);
	cleanup_buf struct buf command = {};

	add_report_command(&command, worst->model, run->cursor, state->task->machine,
			   (struct window){ state->interval.start_ts, state->interval.end_ts },
			   cpus, ARRAY_SIZE(cpus));
	row[WORST_RANK].number = rank + 1;
	table_set_task(rows, row + WORST_TASK, state->task);
	row[WORST_TASK + TASK_COMM].text = table_text(rows, wait->name);
	row[WORST_PRIO].integer = state->prio;
	row[WORST_LATENCY].number = interval_length(&state->interval);
	row[WORST_WOKEN_TS].number = state->interval.start_ts;
	row[WORST_RAN_TS].number = state->interval.end_ts;
	row[WORST_CPU].number = state->cpu;
	row[WORST_RAN_CPU].number = state->next_cpu;
	row[WORST_INTERRUPT_TIME].number = state->interrupt_time;
	row[WORST_WAKER_PID].integer = wait->wakeup.waker->pid;
	row[WORST_WAKER_COMM].text = table_text(rows, wait->waker_name);
	row[WORST_WAKER_CPU].number = wait->wakeup.cpu;
	row[WORST_WAKER_CONTEXT].text = context_level_names[wait->wakeup.context];
	row[WORST_REPORT].text = table_text(rows, buf_str(&command));

	rows = result_table(run->result, &latency_meanwhile);
	for (unsigned int i = 0; i < wait->culprit_count; i++) {
		const struct culprit *culprit = &wait->culprits[i];

		row = table_add(rows);
		row[MEANWHILE_PID].integer = culprit->who.task->pid;
		row[MEANWHILE_COMM].text = table_text(rows, culprit->who.name);
		row[MEANWHILE_PRIO].integer =
			culprit->prio == UNKNOWN_PRIO ? UNKNOWN_INTEGER : culprit->prio;
		row[MEANWHILE_TIME].number = culprit->time;
	}
}

void worst_waits_add_rows(const struct worst_waits *worst, const struct analysis_run *run)
{
	for (size_t rank = 0; rank < worst->waits.count; rank++)
		add_wait(worst, run, rank);
}

// SPDX-License-Identifier: MIT
#include "analyze/task_times.h"

static struct task_times *times_of(struct slab *all, struct model *model, const struct task *task)
{
	struct task_times *times =
		task->id < all->count ? slab_at(all, task->id) : slab_reach(all, task->id);

	if (times)
		times->task = task;
	else
		model_fail(model);
	return times;
}

void task_times_add_state(struct slab *all, struct model *model, const struct thread_state *state)
{
	struct task_times *times =
		state->interval.is_wanted ? times_of(all, model, state->task) : NULL;
	struct window part = model_clip(model, &state->interval);

	if (times)
		times->in[state->kind] += part.to_ts - part.from_ts;
}

void task_times_add_event(struct slab *all, struct model *model, const struct task *task)
{
	struct task_times *times = times_of(all, model, task);

	if (times)
		times->events++;
}

static uint64_t whole_time(const struct task_times *times)
{
	uint64_t sum = 0;

	for (int kind = 0; kind < STATE_KINDS; kind++)
		sum += times->in[kind];
	return sum;
}

/*
 * Where a filter left out a task's switches, even a run that looks whole may hide some. A stray
 * miss, as when two CPUs' clocks differ a little, leaves far less unknown than that.
 */
bool task_times_is_doubtful(const struct task_times *times)
{
	return times->task->misses_switches && times->in[STATE_UNKNOWN] > whole_time(times) / 100;
}

uint64_t task_times_known(const struct task_times *times, enum state_kind kind)
{
	const struct machine *machine = times->task->machine;
	uint64_t time = times->in[kind], unknown = times->in[STATE_UNKNOWN];

	if (!machine->has_switches || (!times->task->pid && kind != STATE_RUNNING))
		return UNKNOWN_NUMBER;
	if (task_times_is_doubtful(times))
		return kind == STATE_UNKNOWN ? whole_time(times) : UNKNOWN_NUMBER;
	if (kind == STATE_UNKNOWN)
		return unknown;
	/* Zero would say that it never was in that state. */
	if (!time && (unknown || (kind == STATE_RUNNING && times->events)))
		return UNKNOWN_NUMBER;
	return kind == STATE_RUNNABLE && unknown && !machine->has_wakeups ? UNKNOWN_NUMBER : time;
}

void task_times_fill(const struct task_times *times, union tcmd_cell cells[STATE_KINDS])
{
	for (int kind = STATE_RUNNING; kind < STATE_KINDS; kind++)
		cells[kind - STATE_RUNNING].number = task_times_known(times, kind);
	cells[STATE_KINDS - 1].number = task_times_known(times, STATE_UNKNOWN);
}

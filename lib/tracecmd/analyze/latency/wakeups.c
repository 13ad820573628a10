// SPDX-License-Identifier: MIT
/* Wake-up latency, and what a CPU did instead of running the task. */
#include "analyze/latency/state.h"
#include "analyze/objects.h"

static void note_wakeup(const struct latency_step *step, bool is_queued)
{
	const struct tcmd_record *record = step->record;
	struct task_state *task =
		latency_task(step, (int32_t)record_number(record, step->rule->fields[0]));
	uint32_t target = step->rule->fields[1] ?
				  (uint32_t)record_number(record, step->rule->fields[1]) :
				  record->cpu;
	const struct map_entry *cpu =
		map_find(&step->latency->cpus, task_key(step->trace, 0, target));
	const struct task_state *waker = latency_task(step, record->pid);

	if (!task || !waker)
		return;
	/* sched_wakeup may come from the target CPU; only sched_waking is sure to know the waker. */
	if (!is_queued || task->wake == WAKE_NONE || task->wake == WAKE_QUEUED) {
		task->waker = waker->id.comm[0] ? waker->id : task_id_of(record);
		task->waker_context = context_level_of(record->flags);
		task->waker_cpu = record->cpu;
		task->waking_ts = record->ts;
	}
	if (task->is_running)
		task->wake = is_queued ? WAKE_NONE : WAKE_WHILE_RUNNING;
	else
		task->wake = is_queued ? WAKE_QUEUED : WAKE_WAKING;
	task->wake_ts = record->ts;
	task->queued_cpu = target;
	task->interrupt_time = cpu ? ((const struct cpu_state *)cpu->ptr)->interrupt_time : 0;
}

void latency_on_waking(const struct latency_step *step)
{
	note_wakeup(step, false);
}

void latency_on_wakeup(const struct latency_step *step)
{
	note_wakeup(step, true);
}

static int compare_culprits(const void *a, const void *b)
{
	const struct latency_culprit *x = *(void *const *)a, *y = *(void *const *)b;

	return descending(x->time, y->time) ?:
		       descending((uint32_t)y->task.pid, (uint32_t)x->task.pid);
}

static bool find_culprits(struct latency_wakeup *wakeup, const struct cpu_state *cpu)
{
	__attribute__((cleanup(objects_deinit))) struct map culprits = {};
	uint64_t oldest = cpu->slice_count - MIN(cpu->slice_count, CPU_HISTORY);
	uint64_t until = wakeup->end_ts;

	for (uint64_t i = cpu->slice_count; i > oldest && until > wakeup->start_ts; i--) {
		const struct cpu_slice *slice = &cpu->slices[(i - 1) % CPU_HISTORY];
		uint64_t from = MIN(MAX(slice->start_ts, wakeup->start_ts), until);
		struct latency_culprit *culprit =
			object_at(&culprits, (uint32_t)slice->task.pid, sizeof(*culprit));

		if (!culprit)
			return false;
		*culprit = (struct latency_culprit){ slice->task, slice->prio,
						     culprit->time + until - from };
		until = from;
	}

	void **sorted = objects_sorted(&culprits, compare_culprits);

	for (size_t i = 0; sorted && sorted[i] && i < LATENCY_CULPRITS; i++)
		wakeup->culprits[wakeup->culprit_count++] = *(struct latency_culprit *)sorted[i];
	free(sorted);
	return sorted;
}

static uint64_t delay_of(const struct latency_wakeup *wakeup)
{
	return wakeup->end_ts - wakeup->start_ts;
}

static void consider_for_worst(const struct latency_step *step, const struct task_state *task,
			       int prio)
{
	struct latency *latency = step->latency;
	uint64_t delay = step->record->ts - task->wake_ts;
	size_t place = latency->worst.count;

	while (place && delay_of(&latency->worst.items[place - 1]) < delay)
		place--;
	if (place >= latency->opts.worst)
		return;

	struct latency_wakeup wakeup = {
		.task = task->id,
		.waker = task->waker,
		.prio = prio,
		.waker_context = task->waker_context,
		.waker_cpu = task->waker_cpu,
		/* sched_waking names the CPU that the task last ran on, not where it will wait. */
		.queued_cpu = task->wake == WAKE_QUEUED ? task->queued_cpu : step->record->cpu,
		.ran_cpu = step->record->cpu,
		.waking_ts = task->waking_ts,
		.start_ts = task->wake_ts,
		.end_ts = step->record->ts,
		.reader = step->record->buffer->reader,
	};
	const struct cpu_state *cpu = latency_cpu(step, wakeup.queued_cpu);

	if (!cpu || !find_culprits(&wakeup, cpu) ||
	    (latency->worst.count < latency->opts.worst && !vec_add(&latency->worst))) {
		latency->failed = true;
		return;
	}
	if (wakeup.queued_cpu == task->queued_cpu)
		wakeup.interrupt_time = MIN(cpu->interrupt_time - task->interrupt_time, delay);
	memmove(&latency->worst.items[place + 1], &latency->worst.items[place],
		(latency->worst.count - 1 - place) * sizeof(wakeup));
	latency->worst.items[place] = wakeup;
}

static void add_slice(struct cpu_state *cpu, uint64_t start_ts)
{
	cpu->slices[cpu->slice_count++ % CPU_HISTORY].start_ts = start_ts;
}

static void name_last_slice(struct cpu_state *cpu, const struct task_id *task, int prio)
{
	struct cpu_slice *slice = &cpu->slices[(cpu->slice_count - 1) % CPU_HISTORY];

	slice->task = *task;
	slice->prio = prio;
}

void latency_on_switch(const struct latency_step *step)
{
	const struct tcmd_record *record = step->record;
	const struct switch_fields *fields = &step->rule->switches;
	struct task_id prev_id = task_id_from(record, fields->prev_pid, fields->prev_comm);
	struct task_id next_id = task_id_from(record, fields->next_pid, fields->next_comm);
	struct task_state *prev = latency_task(step, prev_id.pid);
	struct task_state *next = latency_task(step, next_id.pid);
	struct cpu_state *cpu = latency_cpu(step, record->cpu);
	int prio = (int)record_number(record, fields->next_prio);

	if (!prev || !next || !cpu)
		return;
	/* The task may have changed its name or priority while it ran. */
	if (!cpu->slice_count)
		add_slice(cpu, 0);
	name_last_slice(cpu, &prev_id, (int)record_number(record, fields->prev_prio));

	prev->id = prev_id;
	prev->is_running = false;
	if (prev->wake != WAKE_WHILE_RUNNING)
		prev->wake = WAKE_NONE;

	next->id = next_id;
	next->is_running = true;
	if (next->wake >= WAKE_WAKING &&
	    latency_tally(step, LATENCY_WAKEUP, &next->id, "", next->wake_ts,
			  latency_crosses_loss(step, next->wake_ts)))
		consider_for_worst(step, next, prio);
	next->wake = WAKE_NONE;

	add_slice(cpu, record->ts);
	name_last_slice(cpu, &next_id, prio);
}

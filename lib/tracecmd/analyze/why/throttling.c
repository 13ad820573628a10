// SPDX-License-Identifier: MIT
#include "analyze/why/throttling.h"

#include "event/event.h"

#define MEMBER_KEYS 3

void throttling_deinit(struct throttling *throttling)
{
	map_for_each(entry, &throttling->queues) {
		struct run_queue *queue = entry->ptr;

		if (queue)
			vec_deinit(&queue->throttled);
		free(queue);
	}
	map_deinit(&throttling->queues);
	map_deinit(&throttling->members);
	map_deinit(&throttling->stopped);
}

static struct run_queue *queue_of(struct throttling *throttling, const struct model_event *event)
{
	uint64_t address = record_unsigned(event->record, event->fields->of[ROLE_ID]);
	struct map_entry *entry =
		map_put(&throttling->queues, key_mix(event->machine->index, address));

	if (entry && !entry->ptr && (entry->ptr = malloc(sizeof(struct run_queue))))
		*(struct run_queue *)entry->ptr = (struct run_queue){ UNKNOWN_TIME };
	return entry ? entry->ptr : NULL;
}

/* The task's own, its cgroup's and its process's, the surest first. Return: how many. */
static size_t member_keys(const struct task *task, uint32_t cpu, uint64_t keys[MEMBER_KEYS])
{
	uint64_t place = key_mix(task->machine->index, cpu);
	size_t count = 0;

	keys[count++] = key_mix(place, task->id);
	if (task->cgroup && !str_equal(task_cgroup(task), "/"))
		keys[count++] = key_mix(place + 1, task->cgroup);
	if (task->tgid)
		keys[count++] = key_mix(place + 2, (uint64_t)task->tgid);
	return count;
}

static bool add_member(struct throttling *throttling, struct run_queue *queue,
		       const struct task *task, uint32_t cpu)
{
	uint64_t keys[MEMBER_KEYS];

	for (size_t i = member_keys(task, cpu, keys); i--;) {
		struct map_entry *entry = map_put(&throttling->members, keys[i]);

		if (!entry)
			return false;
		entry->ptr = queue;
	}
	return true;
}

/* From Linux 6.18 on, each task stops by itself as it leaves the kernel, some time later. */
static bool tasks_stop_themselves(const struct tcmd_record *record)
{
	const struct tcmd_event *event;
	cleanup_error struct tcmd_error *err = tcmd_catalog_find_event(
		record->event->catalog, "probe:throttle_cfs_rq_work_entry", &event);

	return !err;
}

static void restart_queue(struct run_queue *queue, uint64_t since)
{
	queue->since = since;
	queue->holds_task = queue->seems_over = false;
}

/* Ends what began at queue->since, if anything did. */
static bool add_throttle(struct run_queue *queue, uint64_t now, bool is_doubtful)
{
	return queue->since >= now ||
	       vec_push(&queue->throttled, (struct throttle){ { queue->since, now }, is_doubtful });
}

static bool take_unthrottle(struct run_queue *queue, uint64_t now)
{
	bool is_added = add_throttle(queue, now, false);

	restart_queue(queue, UNKNOWN_TIME);
	return is_added;
}

/*
 * A queue is let go in an interrupt, whose events count as those of the task that it lands on. So
 * a filter by task may hide that, and only what follows shows that it has happened.
 */
static bool end_unseen(struct run_queue *queue, uint64_t now)
{
	if (!queue->holds_task)
		return true;

	bool is_added = add_throttle(queue, now, true);

	restart_queue(queue, now);
	queue->seems_over = true;
	return is_added;
}

static bool take_throttle(struct throttling *throttling, struct cpu_throttling *cpu,
			  const struct model_event *event)
{
	struct run_queue *queue = cpu->latest = queue_of(throttling, event);

	if (!queue || !end_unseen(queue, event->machine->now))
		return false;
	if (!cpu->knows_kernel)
		cpu->tasks_stop_themselves = tasks_stop_themselves(event->record);
	cpu->knows_kernel = true;
	cpu->awaits_task = !cpu->tasks_stop_themselves;
	restart_queue(queue, event->machine->now);
	return true;
}

static bool take_stop(struct throttling *throttling, struct cpu_throttling *cpu,
		      const struct task *task, uint32_t on_cpu)
{
	struct run_queue *queue = cpu->latest;

	cpu->awaits_task = false;
	if (!task || !task->pid || !queue || queue->since == UNKNOWN_TIME)
		return true;

	struct map_entry *entry = map_put(&throttling->stopped, (uintptr_t)task);

	if (!entry)
		return false;
	entry->ptr = queue;
	queue->holds_task = true;
	queue->seems_over = false;
	return add_member(throttling, queue, task, on_cpu);
}

static bool take_switch(struct throttling *throttling, const struct model_event *event)
{
	struct map_entry *entry =
		map_find(&throttling->stopped, (uintptr_t)model_task_in(event, ROLE_NEXT_PID));

	if (!entry)
		return true;

	struct run_queue *queue = entry->ptr;

	map_remove(&throttling->stopped, entry);
	return end_unseen(queue, event->machine->now);
}

bool throttling_take(struct throttling *throttling, struct cpu_throttling *cpu,
		     const struct model_event *event)
{
	const struct tcmd_record *record = event->record;
	struct run_queue *queue;

	switch (event->role) {
	case EVENT_ROLE_THROTTLE:
		return take_throttle(throttling, cpu, event);
	case EVENT_ROLE_UNTHROTTLE:
		return (queue = queue_of(throttling, event)) &&
		       take_unthrottle(queue, event->machine->now);
	case EVENT_ROLE_THROTTLE_TASK:
		return take_stop(throttling, cpu, event->task, record->cpu);
	case EVENT_ROLE_SWITCH:
		if (cpu->awaits_task && !take_stop(throttling, cpu, event->task, record->cpu))
			return false;
		return !throttling->stopped.count || take_switch(throttling, event);
	case EVENT_ROLE_WAKEUP:
		return !cpu->awaits_task ||
		       take_stop(throttling, cpu, model_task_in(event, ROLE_PID),
				 (uint32_t)record_unsigned(record, event->fields->of[ROLE_CPU]));
	default:
		return true;
	}
}

void throttling_cut(struct throttling *throttling)
{
	map_for_each(entry, &throttling->queues) {
		struct run_queue *queue = entry->ptr;

		if (queue)
			restart_queue(queue, UNKNOWN_TIME);
	}
}

static const struct run_queue *find_queue(const struct throttling *throttling,
					  const struct task *task, uint32_t cpu)
{
	uint64_t keys[MEMBER_KEYS];
	size_t count = throttling->members.count ? member_keys(task, cpu, keys) : 0;

	for (size_t i = 0; i < count; i++) {
		const struct map_entry *entry = map_find(&throttling->members, keys[i]);

		if (entry)
			return entry->ptr;
	}
	return NULL;
}

bool throttling_find(const struct throttling *throttling, const struct task *task, uint32_t cpu,
		     uint64_t before_ts, struct throttle *ret)
{
	const struct run_queue *queue = find_queue(throttling, task, cpu);

	if (!queue)
		return false;
	if (!queue->seems_over && queue->since < before_ts) {
		*ret = (struct throttle){ { queue->since, task->machine->now } };
		return true;
	}

	size_t low = 0, high = queue->throttled.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (queue->throttled.items[middle].when.from_ts < before_ts)
			low = middle + 1;
		else
			high = middle;
	}
	if (low)
		*ret = queue->throttled.items[low - 1];
	return low;
}

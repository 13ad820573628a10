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

	if (!queue || !task || !task->pid)
		return true;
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

static bool take_wakeup(struct throttling *throttling, struct run_queue *queue,
			const struct model_event *event)
{
	const struct tcmd_field *const *fields = event->fields->of;
	int32_t pid = (int32_t)record_number(event->record, fields[ROLE_PID]);

	return add_member(throttling, queue, model_find_task(event->machine, pid),
			  (uint32_t)record_unsigned(event->record, fields[ROLE_CPU]));
}

bool throttling_take(struct throttling *throttling, struct cpu_throttling *cpu,
		     const struct model_event *event)
{
	bool awaits_task = cpu->awaits_task;
	uint64_t now = event->machine->now;
	struct run_queue *queue;

	switch (event->role) {
	case EVENT_ROLE_THROTTLE:
		if (!(cpu->latest = queue_of(throttling, event)))
			return false;
		if (!cpu->knows_kernel)
			cpu->tasks_stop_themselves = tasks_stop_themselves(event->record);
		cpu->knows_kernel = true;
		cpu->latest->since = now;
		cpu->awaits_task = !cpu->tasks_stop_themselves;
		return true;
	case EVENT_ROLE_UNTHROTTLE:
		if (!(queue = queue_of(throttling, event)))
			return false;
		if (queue->since <= now &&
		    !vec_push(&queue->throttled, (struct window){ queue->since, now }))
			return false;
		queue->since = UNKNOWN_TIME;
		return true;
	case EVENT_ROLE_THROTTLE_TASK:
		return !cpu->latest || cpu->latest->since == UNKNOWN_TIME ||
		       add_member(throttling, cpu->latest, event->task, event->record->cpu);
	case EVENT_ROLE_SWITCH:
		cpu->awaits_task = false;
		return !awaits_task ||
		       add_member(throttling, cpu->latest, event->task, event->record->cpu);
	case EVENT_ROLE_WAKEUP:
		cpu->awaits_task = false;
		return !awaits_task || take_wakeup(throttling, cpu->latest, event);
	default:
		return true;
	}
}

void throttling_cut(struct throttling *throttling)
{
	map_for_each(entry, &throttling->queues) {
		if (entry->ptr)
			((struct run_queue *)entry->ptr)->since = UNKNOWN_TIME;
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
		     uint64_t before_ts, struct window *ret)
{
	const struct run_queue *queue = find_queue(throttling, task, cpu);

	if (!queue)
		return false;
	if (queue->since < before_ts) {
		*ret = (struct window){ queue->since, task->machine->now };
		return true;
	}

	size_t low = 0, high = queue->throttled.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (queue->throttled.items[middle].from_ts < before_ts)
			low = middle + 1;
		else
			high = middle;
	}
	if (low)
		*ret = queue->throttled.items[low - 1];
	return low;
}

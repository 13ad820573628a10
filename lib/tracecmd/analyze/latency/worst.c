// SPDX-License-Identifier: MIT
#include "analyze/latency/worst.h"

/* Others wait for a real-time task by design, so its own late timer is the graver matter. */
#define REALTIME_WEIGHT 10

static uint64_t weigh(const struct latency *latency)
{
	const struct timer_wait *timer = latency->timer;

	if (timer && timer->prio != UNKNOWN_PRIO && prio_is_realtime(timer->prio))
		return MIN(latency->time, UINT64_MAX / REALTIME_WEIGHT) * REALTIME_WEIGHT;
	return latency->time;
}

static void blame_part(struct cpu_history *history, struct incident *incident,
		       enum timer_part which, uint32_t cpu, struct window when)
{
	struct incident_part *part = &incident->parts[which];
	struct blame_query query = { incident->task, cpu, when, incident->kind == LATENCY_WAKEUP };

	part->cpu = cpu;
	if (when.from_ts == UNKNOWN_TIME || when.to_ts == UNKNOWN_TIME)
		return;
	part->time = when.to_ts - when.from_ts;
	cpu_history_blame(history, &query, &part->culprits);
}

static void describe_wait(struct cpu_history *history, const struct thread_state *state,
			  struct incident *incident)
{
	incident->prio = state->prio;
	incident->wait.state = *state;
	incident->wait.state.wakeup = NULL;
	incident->wait.wakeup = *state->wakeup;
	incident->wait.waker_name = state->wakeup->waker->name;
	blame_part(history, incident, PART_QUEUE, incident->cpu, incident->when);
}

/* The task that the timer interrupted is known even where its run is not. */
static void add_interrupted(struct incident_part *part, const struct task *task)
{
	struct culprits *culprits = &part->culprits;
	uint64_t explained = 0;

	for (unsigned int i = 0; i < culprits->count; i++) {
		if (culprits->items[i].pid == task->pid)
			return;
		explained += culprits->items[i].time;
	}
	if (explained >= part->time / 2)
		return;
	culprits->count = MIN(culprits->count + 1, MAX_CULPRITS);
	memmove(culprits->items + 1, culprits->items,
		(culprits->count - 1) * sizeof(*culprits->items));
	*culprits->items =
		(struct culprit){ task->name, "task", task->pid, UNKNOWN_PRIO, UNKNOWN_TIME };
}

static void describe_timer(struct cpu_history *history, const struct timer_wait *timer,
			   struct incident *incident)
{
	struct window when = incident->when;
	/* The last part begins where the last known one ends. */
	uint64_t queued_ts = timer->woken_ts != UNKNOWN_TIME ? timer->woken_ts :
			     timer->has_no_timer	     ? when.from_ts :
							       timer->fired_ts;

	incident->timer = *timer;
	incident->prio = timer->prio;
	blame_part(history, incident, PART_INTERRUPT, timer->cpu,
		   (struct window){ when.from_ts, timer->fired_ts });
	blame_part(history, incident, PART_HANDLER, timer->cpu,
		   (struct window){ timer->fired_ts, timer->woken_ts });
	blame_part(history, incident, PART_QUEUE, timer->queue_cpu,
		   (struct window){ queued_ts, when.to_ts });
	if (timer->interrupted && timer->interrupted != timer->task)
		add_interrupted(&incident->parts[PART_INTERRUPT], timer->interrupted);
}

void incident_describe(struct cpu_history *history, const struct latency *latency,
		       struct incident *ret)
{
	*ret = (struct incident){
		.kind = latency->kind,
		.when = { latency->interval->start_ts, latency->interval->end_ts },
		.time = latency->time,
		.weight = weigh(latency),
		.prio = UNKNOWN_PRIO,
		.task = latency->task,
		.task_name = latency->task->name,
		.source = latency_source(history->model, latency),
		.cpu = latency->cpu,
	};
	for (enum timer_part part = 0; part < PARTS; part++)
		ret->parts[part].time = UNKNOWN_TIME;
	if (latency->wait) {
		describe_wait(history, latency->wait, ret);
	} else if (latency->timer) {
		describe_timer(history, latency->timer, ret);
	} else {
		ret->span.off_cpu_time = latency->span->off_cpu_time;
		ret->span.end_cpu = latency->span->last ? latency->span->last->cpu : ret->cpu;
	}
}

void worst_list_deinit(struct worst_list *worst)
{
	vec_for_each(incident, &worst->incidents)
		free(*incident);
	vec_deinit(&worst->incidents);
}

void worst_list_consider(struct worst_list *worst, struct cpu_history *history,
			 const struct latency *latency)
{
	size_t rank = worst->incidents.count;
	uint64_t weight = weigh(latency);

	while (rank && worst->incidents.items[rank - 1]->weight < weight)
		rank--;
	if (likely(rank >= worst->limit))
		return;
	if (worst->incidents.count < worst->limit) {
		struct incident *room = malloc(sizeof(*room));

		if (!room || !vec_push(&worst->incidents, room)) {
			free(room);
			return model_fail(history->model);
		}
	}

	struct incident **all = worst->incidents.items, *incident = all[worst->incidents.count - 1];

	memmove(all + rank + 1, all + rank,
		(worst->incidents.count - 1 - rank) * sizeof(struct incident *));
	all[rank] = incident;
	incident_describe(history, latency, incident);
}

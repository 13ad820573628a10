// SPDX-License-Identifier: MIT
#include "analyze/latency/worst.h"

/* Others wait for a real-time task by design, so its own late timer is the graver matter. */
#define REALTIME_WEIGHT 10

uint64_t latency_weight(const struct latency *latency)
{
	const struct timer_wait *timer = latency->timer;

	if (timer && timer->prio != UNKNOWN_PRIO && prio_is_realtime(timer->prio))
		return MIN(latency->time, UINT64_MAX / REALTIME_WEIGHT) * REALTIME_WEIGHT;
	return latency->time;
}

static void blame_part(struct occupancy *occupancy, struct incident *incident,
		       enum timer_part which, uint32_t cpu, struct window when)
{
	struct incident_part *part = &incident->parts[which];
	struct blame_query query = { incident->task, cpu, when, incident->kind == LATENCY_WAKEUP };

	part->cpu = cpu;
	if (when.from_ts == UNKNOWN_TIME || when.to_ts == UNKNOWN_TIME)
		return;
	part->time = when.to_ts - when.from_ts;
	occupancy_blame(occupancy, &query, &part->culprits);
}

static void describe_wait(struct occupancy *occupancy, const struct thread_state *state,
			  struct incident *incident)
{
	incident->prio = state->prio;
	incident->wait.state = *state;
	incident->wait.state.wakeup = NULL;
	incident->wait.wakeup = *state->wakeup;
	incident->wait.waker_name = state->wakeup->waker->name;
	blame_part(occupancy, incident, PART_QUEUE, incident->cpu, incident->when);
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

static void describe_timer(struct occupancy *occupancy, const struct timer_wait *timer,
			   struct incident *incident)
{
	struct window when = incident->when;
	/* The last part begins where the last known one ends. */
	uint64_t queued_ts = timer->woken_ts != UNKNOWN_TIME ? timer->woken_ts :
			     timer->has_no_timer	     ? when.from_ts :
							       timer->fired_ts;

	incident->timer = *timer;
	incident->prio = timer->prio;
	blame_part(occupancy, incident, PART_INTERRUPT, timer->cpu,
		   (struct window){ when.from_ts, timer->fired_ts });
	blame_part(occupancy, incident, PART_HANDLER, timer->cpu,
		   (struct window){ timer->fired_ts, timer->woken_ts });
	blame_part(occupancy, incident, PART_QUEUE, timer->queue_cpu,
		   (struct window){ queued_ts, when.to_ts });
	if (timer->interrupted && timer->interrupted != timer->task)
		add_interrupted(&incident->parts[PART_INTERRUPT], timer->interrupted);
}

void incident_describe(struct occupancy *occupancy, const struct latency *latency,
		       struct incident *ret)
{
	*ret = (struct incident){
		.kind = latency->kind,
		.when = { latency->interval->start_ts, latency->interval->end_ts },
		.time = latency->time,
		.weight = latency_weight(latency),
		.prio = UNKNOWN_PRIO,
		.task = latency->task,
		.task_name = latency->task->name,
		.source = latency_source(occupancy->model, latency),
		.cpu = latency->cpu,
	};
	for (enum timer_part part = 0; part < PARTS; part++)
		ret->parts[part].time = UNKNOWN_TIME;
	if (latency->wait) {
		describe_wait(occupancy, latency->wait, ret);
	} else if (latency->timer) {
		describe_timer(occupancy, latency->timer, ret);
	} else {
		ret->span.off_cpu_time = latency->span->off_cpu_time;
		ret->span.end_cpu = latency->span->last ? latency->span->last->cpu : ret->cpu;
	}
}

size_t incident_cpus(const struct incident *incident, uint32_t cpus[INCIDENT_CPUS])
{
	cpus[0] = incident->cpu;
	if (incident->kind == LATENCY_WAKEUP) {
		cpus[1] = incident->wait.state.next_cpu;
		cpus[2] = incident->wait.wakeup.cpu;
		return 3;
	}
	if (incident->kind == LATENCY_TIMER) {
		cpus[1] = incident->timer.cpu;
		cpus[2] = incident->timer.ran_cpu;
		return 3;
	}
	if (incident->kind == LATENCY_IRQ)
		return 1;
	return !incident->span.off_cpu_time && incident->span.end_cpu == incident->cpu;
}

struct window incident_moment(const struct incident *incident)
{
	struct window when = incident->when;

	/* No event marks a due time, and what held the interrupt off began before it. */
	if (incident->kind == LATENCY_TIMER) {
		when.from_ts = MIN(when.from_ts, incident->timer.before_ts);
		when.to_ts = MAX(when.to_ts, incident->timer.told_ts);
	}
	return when;
}

void worst_list_deinit(struct worst_list *worst)
{
	vec_for_each(incident, &worst->incidents)
		free(*incident);
	vec_deinit(&worst->incidents);
}

void worst_list_consider(struct worst_list *worst, struct occupancy *occupancy,
			 const struct latency *latency)
{
	size_t rank = worst->incidents.count;
	uint64_t weight = latency_weight(latency);

	while (rank && worst->incidents.items[rank - 1]->weight < weight)
		rank--;
	if (likely(rank >= worst->limit))
		return;
	if (worst->incidents.count < worst->limit) {
		struct incident *room = malloc(sizeof(*room));

		if (!room || !vec_push(&worst->incidents, room)) {
			free(room);
			return model_fail(occupancy->model);
		}
	}

	struct incident **all = worst->incidents.items, *incident = all[worst->incidents.count - 1];

	memmove(all + rank + 1, all + rank,
		(worst->incidents.count - 1 - rank) * sizeof(struct incident *));
	all[rank] = incident;
	incident_describe(occupancy, latency, incident);
}

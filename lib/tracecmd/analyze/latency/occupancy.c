// SPDX-License-Identifier: MIT
#include "analyze/latency/occupancy.h"

#include "analyze/group_by.h"

/* How far back a CPU remembers, for each source. */
#define RING_STAYS 1024

/* Each level is interrupted by the next. A real-time kernel switches within a soft interrupt. */
enum stay_level {
	LEVEL_PREEMPTIBLE,
	LEVEL_HARDIRQ,
	LEVEL_NMI,
};

/* A time for which something was on a CPU, or was interrupted there. */
struct stay {
	struct window when;
	const char *name, *kind;
	int32_t pid;
	int16_t prio;
	uint8_t level;
};

/* The scheduler's events are preferred to osnoise's account of the tasks. */
enum ring_id {
	RING_RUNS,
	RING_INTERRUPTS,
	RING_NOISY_TASKS,
	RING_NOISY_INTERRUPTS,
	RINGS,
};

struct ring {
	uint64_t count;
	struct stay stays[RING_STAYS]; /* in the order in which they ended */
};

struct share {
	uint64_t key[2];
	struct culprit culprit;
};

struct stays {
	VEC(struct stay) all;
};

static const char task_kind[] = "task";

void occupancy_deinit(struct occupancy *occupancy)
{
	map_for_each(entry, &occupancy->cpus)
		free(entry->ptr);
	map_deinit(&occupancy->cpus);
}

static uint64_t ring_key(const struct machine *machine, uint32_t cpu, enum ring_id id)
{
	return ((uint64_t)machine->index << 32 | cpu) * RINGS + id;
}

static void note(struct occupancy *occupancy, uint64_t key, struct stay stay)
{
	struct map_entry *entry = map_find(&occupancy->cpus, key);

	if (unlikely(!entry) && (entry = map_put(&occupancy->cpus, key)))
		entry->ptr = calloc(1, sizeof(struct ring));
	if (!entry || !entry->ptr)
		return model_fail(occupancy->model);

	struct ring *ring = entry->ptr;

	ring->stays[ring->count++ % RING_STAYS] = stay;
}

static struct stay stay_of_run(const struct thread_state *run)
{
	return (struct stay){ { run->earliest_ts, run->interval.end_ts },
			      run->task->name,
			      task_kind,
			      run->task->pid,
			      (int16_t)run->prio };
}

void occupancy_note_run(struct occupancy *occupancy, const struct thread_state *run)
{
	note(occupancy, ring_key(run->task->machine, run->cpu, RING_RUNS), stay_of_run(run));
}

static struct stay stay_of_interrupt(struct model *model, const struct span *span, uint64_t end_ts)
{
	return (struct stay){ { span->interval.start_ts, end_ts },
			      model_span_name(model, span),
			      span_kind_names[span->kind],
			      -1,
			      UNKNOWN_PRIO,
			      span->kind == SPAN_IRQ ? LEVEL_HARDIRQ : LEVEL_PREEMPTIBLE };
}

void occupancy_note_interrupt(struct occupancy *occupancy, const struct span *span)
{
	if (!span_is_whole(span))
		return;

	struct stay stay = stay_of_interrupt(occupancy->model, span, span->interval.end_ts);

	/* A timer's function runs in either kind of interrupt. */
	if (context_level_of(span->last->flags) == CONTEXT_HARDIRQ)
		stay.level = LEVEL_HARDIRQ;
	note(occupancy, ring_key(span->task->machine, span->cpu, RING_INTERRUPTS), stay);
}

void occupancy_note_noise(struct occupancy *occupancy, const struct noise *noise)
{
	static const char *const kinds[CONTEXT_LEVELS] = { task_kind, "softirq", "irq", "nmi" };
	static const uint8_t levels[CONTEXT_LEVELS] = {
		[CONTEXT_HARDIRQ] = LEVEL_HARDIRQ, [CONTEXT_NMI] = LEVEL_NMI
	};
	bool is_task = noise->level == CONTEXT_THREAD;

	note(occupancy,
	     ring_key(noise->machine, noise->cpu,
		      is_task ? RING_NOISY_TASKS : RING_NOISY_INTERRUPTS),
	     (struct stay){ { noise->start_ts, noise->end_ts },
			    is_task && !noise->pid ? "<idle>" : noise->name,
			    kinds[noise->level],
			    is_task ? noise->pid : -1,
			    UNKNOWN_PRIO,
			    levels[noise->level] });
}

static void gather(struct occupancy *occupancy, struct stays *stays, struct window when,
		   struct stay stay)
{
	if (MAX(stay.when.from_ts, when.from_ts) >= MIN(stay.when.to_ts, when.to_ts))
		return;
	if (!vec_push(&stays->all, stay))
		model_fail(occupancy->model);
}

/* Return: whether the CPU has that ring. */
static bool gather_ring(struct occupancy *occupancy, struct stays *stays,
			const struct blame_query *query, enum ring_id id)
{
	const struct machine *machine = query->victim->machine;
	const struct map_entry *entry =
		map_find(&occupancy->cpus, ring_key(machine, query->cpu, id));
	const struct ring *ring = entry ? entry->ptr : NULL;

	for (uint64_t back = 1; ring && back <= MIN(ring->count, RING_STAYS); back++) {
		const struct stay *stay = &ring->stays[(ring->count - back) % RING_STAYS];

		/* The second holds of what came before a step of the clock. */
		if (stay->when.to_ts <= query->when.from_ts || stay->when.to_ts > machine->now)
			break;
		gather(occupancy, stays, query->when, *stay);
	}
	return ring;
}

/* Another CPU may run the woken task while this one is still in its handler. */
static void gather_open_interrupts(struct occupancy *occupancy, struct stays *stays,
				   const struct blame_query *query, const struct task *task)
{
	bool in_hardirq = false;
	struct span span;

	for (enum span_kind kind = SPAN_IRQ; span_is_interrupt(kind); kind++) {
		if (!model_open_span(task, query->cpu, kind, &span))
			continue;

		struct stay stay = stay_of_interrupt(occupancy->model, &span, task->machine->now);

		in_hardirq |= kind == SPAN_IRQ;
		if (kind == SPAN_TIMER && in_hardirq)
			stay.level = LEVEL_HARDIRQ;
		gather(occupancy, stays, query->when, stay);
	}
}

static void gather_all(struct occupancy *occupancy, struct stays *stays,
		       const struct blame_query *query)
{
	struct thread_state run;
	bool is_running = model_running(occupancy->model, query->victim->machine, query->cpu, &run);

	if (is_running)
		gather(occupancy, stays, query->when, stay_of_run(&run));
	if (!gather_ring(occupancy, stays, query, RING_RUNS) && !is_running)
		gather_ring(occupancy, stays, query, RING_NOISY_TASKS);
	if (query->only_tasks)
		return;
	if (is_running)
		gather_open_interrupts(occupancy, stays, query, run.task);
	gather_ring(occupancy, stays, query, RING_NOISY_INTERRUPTS);
	gather_ring(occupancy, stays, query, RING_INTERRUPTS);
}

static int compare_starts(const void *a, const void *b)
{
	const struct stay *x = a, *y = b;

	/* Of two that begin together the inner comes last: the shorter, or else the interrupt. */
	return ascending(x->when.from_ts, y->when.from_ts)	?:
		       descending(x->when.to_ts, y->when.to_ts) ?:
								  ascending(x->pid < 0, y->pid < 0);
}

static void charge(struct occupancy *occupancy, struct group_by *shares, const struct stay *stay,
		   uint64_t time)
{
	uint64_t key[2] = { (uint32_t)stay->pid, stay->pid < 0 ? (uintptr_t)stay->name : 0 };
	struct share *share = group_by_get(shares, key);

	if (!share)
		return model_fail(occupancy->model);
	share->culprit = (struct culprit){ stay->name, stay->kind, stay->pid, stay->prio,
					   share->culprit.time + time };
}

/*
 * Each moment goes to one stay: that of the highest level, and of those the one that began last.
 * The @count stays are sorted by their starts. Those in progress are kept at the front.
 */
static void share_out(struct occupancy *occupancy, struct group_by *shares, struct stay *stays,
		      size_t count, const struct blame_query *query)
{
	size_t active = 0, next = 0;

	for (uint64_t ts = query->when.from_ts, until_ts; ts < query->when.to_ts; ts = until_ts) {
		const struct stay *inmost = NULL;
		size_t kept = 0;

		while (next < count && stays[next].when.from_ts <= ts)
			stays[active++] = stays[next++];
		until_ts = next < count ? stays[next].when.from_ts : query->when.to_ts;
		for (size_t i = 0; i < active; i++) {
			if (stays[i].when.to_ts <= ts)
				continue;
			stays[kept] = stays[i];
			if (!inmost || stays[kept].level >= inmost->level)
				inmost = &stays[kept];
			kept++;
		}
		active = kept;
		if (!inmost)
			continue;
		until_ts = MIN(until_ts, inmost->when.to_ts);
		if (inmost->pid != query->victim->pid)
			charge(occupancy, shares, inmost, until_ts - ts);
	}
}

static int compare_shares(const void *a, const void *b)
{
	return descending(((const struct share *)a)->culprit.time,
			  ((const struct share *)b)->culprit.time);
}

void occupancy_blame(struct occupancy *occupancy, const struct blame_query *query,
		     struct culprits *ret)
{
	__attribute__((cleanup(group_by_deinit))) struct group_by shares = GROUP_BY(struct share);
	struct stays stays = {};

	ret->count = 0;
	gather_all(occupancy, &stays, query);
	if (stays.all.count)
		qsort(stays.all.items, stays.all.count, sizeof(struct stay), compare_starts);
	share_out(occupancy, &shares, stays.all.items, stays.all.count, query);
	vec_deinit(&stays.all);

	cleanup_free struct share **sorted = (void *)group_by_sorted(&shares, compare_shares);

	if (!sorted)
		return model_fail(occupancy->model);
	for (; ret->count < MAX_CULPRITS && sorted[ret->count]; ret->count++)
		ret->items[ret->count] = sorted[ret->count]->culprit;
}

// SPDX-License-Identifier: MIT
/*
 * From a timer's due time to its task running. hrtimer_start tells when a timer is due, its expiry
 * how late it is, and a wake-up within the expiry whose it is. The timerlat and osnoise tracers
 * measure for themselves, and tell of what disturbed their threads.
 */
#include "model/private.h"

/* Most timers are cancelled, which is not followed, so all are forgotten at this many. */
#define MAX_TIMERS (1U << 16)
/* Two readings that are further apart than this, within one interrupt, are of two clocks. */
#define OTHER_CLOCK_NS NS_PER_S

enum timerlat_context {
	TIMERLAT_IRQ,
	TIMERLAT_THREAD,
};

struct armed_timer {
	int64_t expires; /* on the timer's own clock; the end of its slack */
	uint64_t ts;
	const struct task *owner; /* NULL if an interrupt armed it */
};

/* The kernel reads the time once for all the timers that it finds due. */
struct batch {
	int64_t reading;
	uint64_t ts;
};

struct cpu_timers {
	struct batch batch;
	uint64_t earlier_hard_ts, hard_ts; /* of the last two batches in hard interrupts */

	/* The expiry that is going on, if its due time is known. */
	uint32_t serial; /* of its record; else 0 */
	enum context_level level;
	uint64_t due_ts;
	const struct task *owner;

	/* What timerlat's interrupt has told, until its thread runs. */
	bool has_timerlat;
	uint32_t sequence;
	uint64_t timerlat_ts, lateness;
	struct timer_wait timerlat;
};

struct timers {
	struct map armed; /* by address */
	struct map waits; /* by task id: those that a timer has woken */
	struct slab armed_store, wait_store;
	struct cpu_timers cpus[];
};

void timers_forget(struct machine_state *machine)
{
	struct timers *timers = take_ptr(machine->timers);

	if (!timers)
		return;
	map_deinit(&timers->armed);
	map_deinit(&timers->waits);
	slab_deinit(&timers->armed_store);
	slab_deinit(&timers->wait_store);
	free(timers);
}

void timers_cut(struct model *model)
{
	struct timers *timers = model->machine->timers;

	if (!timers)
		return;
	map_deinit(&timers->armed);
	slab_deinit(&timers->armed_store);
	memset(timers->cpus, 0, model->machine->machine.cpu_count * sizeof(*timers->cpus));
}

static struct timers *create_timers(struct model *model)
{
	struct machine_state *machine = model->machine;

	machine->timers = model_checked(
		model, calloc(1, sizeof(struct timers) +
					 machine->machine.cpu_count * sizeof(struct cpu_timers)));
	if (machine->timers) {
		machine->timers->armed_store = SLAB_OF(struct armed_timer);
		machine->timers->wait_store = SLAB_OF(struct timer_wait);
	}
	return machine->timers;
}

/* The object of @key, which is zero if it is new. */
static void *put(struct model *model, struct map *map, struct slab *store, uint64_t key)
{
	if (unlikely(map->count >= MAX_TIMERS)) {
		map_deinit(map);
		slab_deinit(store);
	}

	struct map_entry *entry = map_put(map, key);

	if (entry && !entry->ptr && !(entry->ptr = slab_alloc(store)))
		map_remove(map, take_ptr(entry));
	return model_checked(model, entry ? entry->ptr : NULL);
}

/* Copies the object of @key to @ret, and removes it. */
static bool take(struct map *map, struct slab *store, uint64_t key, void *ret)
{
	struct map_entry *entry = map_find(map, key);

	if (!entry)
		return false;
	memcpy(ret, entry->ptr, store->object_bytes);
	slab_give_back(store, entry->ptr);
	map_remove(map, entry);
	return true;
}

static enum context_level present_level(const struct model *model)
{
	return context_level_of(model->event.record->flags);
}

static uint64_t before(uint64_t ts, uint64_t length)
{
	return ts - MIN(ts, length);
}

static void arm(struct model *model, struct timers *timers)
{
	/* Any CPU may arm it anew. */
	if (in_gap(model->machine, TOPIC_OF(SPAN_TIMER), UNKNOWN_CPU))
		return;

	struct armed_timer *timer =
		put(model, &timers->armed, &timers->armed_store, model_unsigned(model, ROLE_ID));

	if (timer)
		*timer = (struct armed_timer){ model_number(model, ROLE_END_TIME), model_now(model),
					       present_level(model) == CONTEXT_THREAD ?
						       model->event.task :
						       NULL };
}

/* When the interrupt that the present record lies in began; UNKNOWN_TIME if the trace lacks it. */
static uint64_t interrupt_start(const struct model *model)
{
	const struct open_span *open = spans_innermost(
		model->thread, present_level(model) == CONTEXT_HARDIRQ ? SPAN_IRQ : SPAN_SOFTIRQ);

	return open ? open->start_ts : UNKNOWN_TIME;
}

static void join_batch(const struct model *model, struct cpu_timers *cpu, int64_t reading)
{
	uint64_t step = (uint64_t)reading - (uint64_t)cpu->batch.reading;

	if (!step && cpu->batch.ts)
		return;
	cpu->batch.reading = reading;
	if (MIN(step, -step) > OTHER_CLOCK_NS && interrupt_start(model) <= cpu->batch.ts)
		return;
	cpu->batch.ts = model_now(model);
	if (present_level(model) == CONTEXT_HARDIRQ) {
		cpu->earlier_hard_ts = cpu->hard_ts;
		cpu->hard_ts = cpu->batch.ts;
	}
}

static void expire(struct model *model, struct timers *timers, struct cpu_timers *cpu)
{
	int64_t reading = model_number(model, ROLE_START_TIME);
	struct armed_timer timer;

	join_batch(model, cpu, reading);
	cpu->serial = 0;
	if (!take(&timers->armed, &timers->armed_store, model_unsigned(model, ROLE_ID), &timer))
		return;

	/* A timer that runs within its slack is on time, and none is due before it is armed. */
	uint64_t late = reading > timer.expires ? (uint64_t)reading - (uint64_t)timer.expires : 0;

	cpu->due_ts = MAX(before(cpu->batch.ts, late), timer.ts);
	cpu->owner = timer.owner;
	cpu->level = present_level(model);
	/* The batch before would have run it, had its clock not been set since. */
	if (cpu->level != CONTEXT_HARDIRQ || cpu->due_ts + NS_PER_MS >= cpu->earlier_hard_ts)
		cpu->serial = model->serial;
}

/* What is known of a timer at its interrupt. */
static struct timer_wait describe_firing(struct model *model, uint64_t due_ts, uint64_t fired_ts)
{
	const struct open_span *call = spans_innermost(model->thread, SPAN_SYSCALL);
	struct timer_wait wait = {
		.interval = { due_ts, .passes = model->event.passes },
		.cpu = model->event.record->cpu,
		.fired_ts = MAX(due_ts, fired_ts),
		.woken_ts = UNKNOWN_TIME,
		.before_ts = due_ts,
		.interrupted = model->event.task,
	};

	if (call && call->start_ts <= due_ts) {
		struct span span = span_describe(call, model->event.task);

		wait.interrupted_call = model_span_name(model, &span);
		/* The call may have slept for long before this run. */
		wait.before_ts = MIN(MAX(call->start_ts, model->thread->since), due_ts);
	}
	return wait;
}

/*
 * A filter by task hides a periodic timer's expiry and restart together, which leaves its earlier
 * due time in force. A CPU that has switched tasks since then was not holding the interrupt off.
 */
static bool may_be_stale(const struct model *model, const struct cpu_timers *cpu,
			 const struct task *woken)
{
	return cpu->owner != woken && cpu->level == CONTEXT_HARDIRQ &&
	       model->thread->since > cpu->due_ts;
}

static void wake(struct model *model, struct timers *timers, struct cpu_timers *cpu)
{
	const struct open_span *expiry = model->thread->spans;

	if (cpu->has_timerlat && cpu->timerlat.woken_ts == UNKNOWN_TIME)
		cpu->timerlat.woken_ts = model_now(model);
	if (!expiry || expiry->serial != cpu->serial || present_level(model) != cpu->level)
		return;

	const struct thread *thread =
		thread_find(model->machine, (int32_t)model_number(model, ROLE_PID), 0);

	if (!thread || thread->kind != STATE_RUNNABLE || may_be_stale(model, cpu, thread->task))
		return;

	struct timer_wait *wait = put(model, &timers->waits, &timers->wait_store, thread->task->id);

	/* Both events of one wake-up come here. */
	if (!wait || (wait->task && wait->woken_ts >= thread->since))
		return;
	*wait = describe_firing(model, cpu->due_ts, MIN(interrupt_start(model), cpu->batch.ts));
	wait->task = thread->task;
	wait->woken_ts = model_now(model);
	wait->name = model_function_name(model, expiry->rule->event->catalog, expiry->function);
}

static void tell_wait(const struct model *model, struct timer_wait *wait)
{
	struct interval *interval = &wait->interval;

	interval->is_wanted =
		!wait->task->is_left_out &&
		model_wants(model, interval->start_ts, interval->end_ts, wait->queue_cpu);
	TELL(model, timer, wait);
}

void timers_end_wait(const struct model *model, const struct thread_state *state)
{
	struct timers *timers = model->machine->timers;
	struct timer_wait wait;

	if (!take(&timers->waits, &timers->wait_store, state->task->id, &wait) ||
	    wait.woken_ts < state->interval.start_ts)
		return;
	wait.interval.end_ts = MAX(state->interval.end_ts, wait.woken_ts);
	wait.interval.ending = state->interval.ending;
	wait.interval.passes |= state->interval.passes;
	wait.queue_cpu = state->cpu == UNKNOWN_CPU ? state->next_cpu : state->cpu;
	wait.ran_cpu = state->next_cpu;
	wait.told_ts = wait.interval.end_ts;
	wait.prio = state->prio;
	tell_wait(model, &wait);
}

/* A wait that the present record's task has measured for itself. */
static void tell_measured(struct model *model, struct timer_wait wait, const char *name,
			  uint64_t end_ts)
{
	uint64_t length = model_unsigned(model, ROLE_DURATION);

	if (length > end_ts)
		return;
	wait.interval = (struct interval){ end_ts - length, end_ts, .passes = model->event.passes };
	wait.task = model->event.task;
	wait.name = model_intern(model, name, SIZE_MAX);
	wait.cpu = wait.queue_cpu = wait.ran_cpu = model->event.record->cpu;
	wait.told_ts = model_now(model);
	wait.prio = model->thread->prio;
	tell_wait(model, &wait);
}

static const struct timer_wait unknown_parts = { .before_ts = UNKNOWN_TIME,
						 .fired_ts = UNKNOWN_TIME,
						 .woken_ts = UNKNOWN_TIME };

static void take_timerlat(struct model *model, struct cpu_timers *cpu)
{
	uint64_t now = model_now(model), length = model_unsigned(model, ROLE_DURATION);
	uint32_t sequence = (uint32_t)model_unsigned(model, ROLE_ID);
	struct timer_wait wait = unknown_parts;

	if (model_number(model, ROLE_STATE) == TIMERLAT_IRQ) {
		/* The hrtimer events, if they are recorded too, tell of the same wait. */
		cpu->serial = 0;
		cpu->has_timerlat = true;
		cpu->sequence = sequence;
		cpu->timerlat_ts = now;
		cpu->lateness = length;
		cpu->timerlat = describe_firing(model, before(now, length), now);
	}
	if (model_number(model, ROLE_STATE) != TIMERLAT_THREAD)
		return;
	if (cpu->has_timerlat && cpu->sequence == sequence && cpu->lateness <= length) {
		wait = cpu->timerlat;
		wait.fired_ts = before(now, length - cpu->lateness);
		if (wait.woken_ts != UNKNOWN_TIME)
			wait.woken_ts = MAX(wait.woken_ts, wait.fired_ts);
	}
	cpu->has_timerlat = false;
	tell_measured(model, wait, "timerlat", now);
}

/* osnoise reads the clock "local", and its durations leave out what interrupted them. */
static uint64_t noise_start(const struct model *model)
{
	uint64_t raw_ts = model->event.record->raw_ts;
	uint64_t length = model_unsigned(model, ROLE_DURATION);

	if (str_equal(model->machine->clock, "local"))
		length = MAX(length, before(raw_ts, model_unsigned(model, ROLE_START_TIME)));
	return before(model_now(model), length);
}

static void take_sample(struct model *model)
{
	uint64_t end_ts = noise_start(model) + model_unsigned(model, ROLE_DURATION);
	struct timer_wait wait = unknown_parts;

	wait.has_no_timer = true;
	tell_measured(model, wait, "osnoise", MIN(end_ts, model_now(model)));
}

static const char *name_noise(struct model *model, enum context_level level)
{
	struct field_span name = model_string(model, level ? ROLE_NAME : ROLE_COMM);

	if (level == CONTEXT_SOFTIRQ)
		return softirq_name(model_unsigned(model, ROLE_ID)) ?: "unknown";
	return level == CONTEXT_NMI ? "NMI" : model_intern(model, name.data, name.length);
}

static void take_noise(struct model *model, struct cpu_timers *cpu)
{
	enum context_level level = model_has(model, ROLE_PID)  ? CONTEXT_THREAD :
				   model_has(model, ROLE_NAME) ? CONTEXT_HARDIRQ :
				   model_has(model, ROLE_ID)   ? CONTEXT_SOFTIRQ :
								 CONTEXT_NMI;
	struct noise noise = {
		.machine = &model->machine->machine,
		.cpu = model->event.record->cpu,
		.level = level,
		.pid = (int32_t)model_number(model, ROLE_PID),
		.name = name_noise(model, level),
		.start_ts = noise_start(model),
		.end_ts = model_now(model),
	};

	/* Without wake-ups in the trace, timerlat's handler counts until its interrupt ends. */
	if (level == CONTEXT_HARDIRQ && cpu->has_timerlat && noise.start_ts <= cpu->timerlat_ts &&
	    cpu->timerlat.woken_ts == UNKNOWN_TIME)
		cpu->timerlat.woken_ts = noise.end_ts;
	TELL(model, noise, &noise);
}

void timers_take(struct model *model)
{
	struct timers *timers = model->machine->timers;
	enum event_role role = model->event.role;

	/* Timers count nanoseconds, so the trace must too. */
	if (!timers && role >= EVENT_ROLE_TIMER_START && role <= EVENT_ROLE_NOISE_SAMPLE &&
	    tcmd_reader_ts_is_ns(model->machine->machine.reader))
		timers = create_timers(model);
	if (!timers || !model->thread)
		return;

	struct cpu_timers *cpu = &timers->cpus[model->event.record->cpu];

	if (role == EVENT_ROLE_TIMER_START)
		arm(model, timers);
	else if (role == EVENT_ROLE_TIMER_ENTRY && model_has(model, ROLE_START_TIME))
		expire(model, timers, cpu);
	else if (role == EVENT_ROLE_WAKING || role == EVENT_ROLE_WAKEUP)
		wake(model, timers, cpu);
	else if (role == EVENT_ROLE_TIMERLAT)
		take_timerlat(model, cpu);
	else if (role == EVENT_ROLE_NOISE)
		take_noise(model, cpu);
	else if (role == EVENT_ROLE_NOISE_SAMPLE)
		take_sample(model);
}

// SPDX-License-Identifier: MIT
#include "analyze/why/history.h"

_Static_assert(EVENT_ROLES <= 64, "machine_history.roles has a bit for each");

struct tcmd_error *history_init(struct history *history, struct model *model, struct window window)
{
	history->model = model;
	history->window = window;
	history->tasks = SLAB_OF(struct task_history);
	for (const struct machine *machine;
	     (machine = model_machine(model, history->machines.count));) {
		struct machine_history *added = vec_add(&history->machines);

		if (!added || !(added->cpus = calloc(machine->cpu_count + 1, sizeof(*added->cpus))))
			return error_nomem();
		added->lacks_tasks = model_lacks_cpus(machine);
	}
	return NULL;
}

void history_deinit(struct history *history)
{
	log_deinit(&history->log);
	slab_deinit(&history->tasks);
	vec_for_each(machine, &history->machines)
		free(machine->cpus);
	vec_deinit(&history->machines);
	task_groups_deinit(&history->groups);
	throttling_deinit(&history->throttling);
	map_deinit(&history->calls);
}

struct task_history *history_of(struct history *history, const struct task *task)
{
	struct task_history *found = slab_reach(&history->tasks, task->id);

	if (unlikely(!found))
		model_fail(history->model);
	return found ?: &history->spare;
}

static struct machine_history *machine_of(const struct history *history,
					  const struct machine *machine)
{
	return &history->machines.items[machine->index];
}

static struct cpu_history *cpu_of(const struct history *history, const struct machine *machine,
				  uint32_t cpu)
{
	return &machine_of(history, machine)->cpus[cpu];
}

/* Return: its number, or @otherwise if it lies outside the window. */
static uint32_t add(struct history *history, const struct log_entry *entry, uint32_t otherwise)
{
	uint64_t start_ts = entry->state == STATE_RUNNING ? entry->earliest_ts : entry->start_ts;

	if (entry->end_ts < history->window.from_ts || start_ts > history->window.to_ts)
		return otherwise;

	uint32_t number = log_add(&history->log, entry);

	if (unlikely(!number))
		model_fail(history->model);
	return number;
}

static struct log_entry entry_of(struct history *history, const struct thread_state *state)
{
	struct log_entry entry = {
		.start_ts = state->interval.start_ts,
		.end_ts = state->interval.end_ts,
		.previous = history_of(history, state->task)->latest,
		.task = state->task->id,
		.cpu = state->cpu,
		.prio = (int16_t)state->prio,
		.state = state->kind,
	};

	if (state->kind == STATE_RUNNING) {
		const struct cpu_history *cpu = cpu_of(history, state->task->machine, state->cpu);

		entry.cause = CAUSE_RUNNING;
		entry.earliest_ts = state->earliest_ts;
		entry.interrupts = cpu->interrupt;
		entry.link = cpu->run;
	}
	return entry;
}

/* The model tells of a run when it ends, so one that goes on is logged as far as it has come. */
static uint32_t add_run_so_far(struct history *history, const struct thread_state *run,
			       uint32_t otherwise)
{
	struct log_entry entry = entry_of(history, run);

	return add(history, &entry, otherwise);
}

static uint32_t latest_on_cpu(struct history *history, const struct machine *machine, uint32_t cpu)
{
	struct thread_state run;

	if (cpu >= machine->cpu_count)
		return NO_ENTRY;

	uint32_t ended = cpu_of(history, machine, cpu)->run;

	return model_running(history->model, machine, cpu, &run) ?
		       add_run_so_far(history, &run, ended) :
		       ended;
}

/* @task has just made an event on @cpu. Never NO_ENTRY in the window, so the task is known. */
static uint32_t latest_of_task(struct history *history, const struct task *task, uint32_t cpu)
{
	uint32_t ended = history_of(history, task)->latest;
	uint64_t now = task->machine->now;
	struct thread_state run;

	if (model_running(history->model, task->machine, cpu, &run) && run.task == task)
		ended = add_run_so_far(history, &run, ended);
	now = MAX(MIN(now, history->window.to_ts), history->window.from_ts);
	return ended ?: add(history, &(struct log_entry){ now, now, .task = task->id }, NO_ENTRY);
}

/* Such as "futex", for a stack with __x64_sys_futex. */
static const char *call_in_stack(struct history *history, const struct stack *stack)
{
	struct map_entry *known = map_find(&history->calls, (uintptr_t)stack);

	if (known)
		return known->ptr;
	if (!(known = map_put(&history->calls, (uintptr_t)stack))) {
		model_fail(history->model);
		return NULL;
	}
	for (unsigned int i = stack->kernel_count; i-- && !known->ptr;) {
		const char *frame = model_frame_name(history->model, stack, i);
		const char *call = str_has_prefix(frame, "__") || str_has_prefix(frame, "ksys_") ?
					   strstr(frame, "sys_") :
					   NULL;

		if (call)
			known->ptr = (void *)model_intern(history->model, call + strlen("sys_"),
							  strcspn(call, ".") - strlen("sys_"));
	}
	return known->ptr;
}

static const char *call_of(struct history *history, const struct thread_state *state)
{
	struct span call;

	if (model_open_span(state->task, state->cpu, SPAN_SYSCALL, &call))
		return model_span_name(history->model, &call);
	if (history->cut_task == state->task && state->interval.ending == ENDING_TRACE)
		return history->cut_call;
	return state->stack ? call_in_stack(history, state->stack) : NULL;
}

static void follow_wakeup(struct history *history, const struct wakeup *wakeup,
			  struct log_entry *sleep)
{
	const struct cpu_history *cpu = cpu_of(history, wakeup->waker->machine, wakeup->cpu);
	struct origin origin =
		origin_of(&cpu->signs, history->model, wakeup, sleep->state == STATE_BLOCKED);

	/* Only its own timer, or another timer's signal, ends such a sleep from an interrupt. */
	if (origin.cause == CAUSE_INTERRUPT && !origin.source && sleep->call &&
	    strstr(sleep->call, "nanosleep"))
		origin.cause = CAUSE_TIMER;
	/* Without sched_waking, these interrupts finish a wake-up that another CPU began. */
	if (origin.cause == CAUSE_INTERRUPT && origin.source && wakeup->queued_ts == wakeup->ts &&
	    (str_equal(origin.source, "call_function_single") ||
	     str_equal(origin.source, "reschedule")))
		origin = (struct origin){ CAUSE_UNKNOWN };
	sleep->cause = origin.cause;
	sleep->source = origin.source;
	if (origin.cause == CAUSE_TASK)
		sleep->link = latest_of_task(history, wakeup->waker, wakeup->cpu);
}

/* It ran elsewhere, and its own CPU has had nothing to do, so it left at some unknown time. */
static bool has_left_unseen(const struct history *history, const struct thread_state *wait,
			    const struct log_entry *entry)
{
	const struct machine *machine = wait->task->machine;

	return wait->next_cpu != UNKNOWN_CPU && wait->next_cpu != entry->cpu &&
	       entry->cpu < machine->cpu_count &&
	       cpu_of(history, machine, entry->cpu)->idle_ts > entry->start_ts;
}

static void describe_wait(struct history *history, const struct thread_state *wait,
			  const struct task_history *task, struct log_entry *entry)
{
	const struct machine *machine = wait->task->machine;

	if (task->moved) {
		struct log_entry moved = log_get(&history->log, task->moved);

		entry->start_ts = MIN(MAX(entry->start_ts, moved.end_ts), entry->end_ts);
		entry->previous = task->moved;
		entry->cpu = task->moved_to;
	}
	entry->cause = CAUSE_QUEUE;
	entry->was_preempted = !wait->wakeup;
	entry->met_refill = machine_of(history, machine)->refill_ts > wait->interval.start_ts;
	if (!has_left_unseen(history, wait, entry))
		entry->link = latest_on_cpu(history, machine, entry->cpu);
}

void history_take_state(struct history *history, const struct thread_state *state,
			struct log_entry *ret)
{
	struct task_history *task = history_of(history, state->task);

	if (unlikely(task->is_presumed_asleep) && state->kind != STATE_RUNNABLE)
		*task = (struct task_history){};
	task->is_presumed_asleep = false;
	if (unlikely(state->task->is_untraced) && state->task->pid)
		machine_of(history, state->task->machine)->lacks_tasks = true;
	*ret = entry_of(history, state);
	if (state->kind == STATE_RUNNING) {
		struct cpu_history *cpu = cpu_of(history, state->task->machine, state->cpu);

		cpu->run = add(history, ret, cpu->run);
		if (ret->end_ts >= history->window.from_ts &&
		    ret->earliest_ts <= history->window.to_ts)
			task->latest = cpu->run;
	} else if (state->task->pid) {
		if (state->kind == STATE_RUNNABLE) {
			describe_wait(history, state, task, ret);
		} else if (state->letter) {
			ret->call = call_of(history, state);
			ret->stack = state->stack;
			if (state->wakeup)
				follow_wakeup(history, state->wakeup, ret);
			else if (state->kind != STATE_UNKNOWN &&
				 state->interval.ending == ENDING_TRACE)
				ret->cause = CAUSE_UNENDED;
		}
		task->latest = add(history, ret, ret->previous);
	}
	task->group = 1 + task_group(&history->groups, state->task);
	task->moved = NO_ENTRY;
	task->until_ts = state->interval.end_ts;
}

static const struct task *task_named_by(const struct model_event *event)
{
	const struct task *task = model_task_in(event, ROLE_PID);

	return task && task->pid > 0 ? task : NULL;
}

/* What held the queue that it leaves is to blame only until now. */
static void take_migration(struct history *history, const struct model_event *event)
{
	const struct tcmd_field *from = event->fields->of[ROLE_OLD_CPU];
	const struct task *mover = task_named_by(event);

	if (!mover || !from)
		return;

	struct task_history *task = history_of(history, mover);
	struct log_entry part = {
		.start_ts = MAX(task->until_ts, mover->first_ts),
		.end_ts = event->machine->now,
		.previous = task->moved ?: task->latest,
		.task = mover->id,
		.cpu = (uint32_t)record_unsigned(event->record, from),
		.prio = UNKNOWN_PRIO,
		.state = STATE_RUNNABLE,
		.cause = CAUSE_QUEUE,
	};

	if (task->moved)
		part.start_ts = log_get(&history->log, task->moved).end_ts;
	part.link = latest_on_cpu(history, event->machine, part.cpu);
	task->moved = add(history, &part, task->moved);
	task->moved_to = (uint32_t)record_unsigned(event->record, event->fields->of[ROLE_CPU]);
}

/*
 * The model has no state for a task before its first wake-up. A new one was being made. Any other
 * had been asleep, since a trace without gaps has not seen it run.
 */
static void take_first_wakeup(struct history *history, const struct model_event *event,
			      const struct task *woken)
{
	struct task_history *task = history_of(history, woken);
	struct wakeup wakeup = { event->task, event->machine->now, UNKNOWN_TIME, event->record->cpu,
				 context_level_of(event->record->flags) };
	struct log_entry before = { .end_ts = wakeup.ts, .task = woken->id, .cpu = UNKNOWN_CPU };

	if (woken->was_born) {
		before.cause = CAUSE_BIRTH;
		before.link = latest_of_task(history, event->task, wakeup.cpu);
	} else if (model_lacks_cpus(event->machine)) {
		return;
	} else {
		before.start_ts = machine_of(history, event->machine)->whole_since;
		before.state = STATE_SLEEPING;
		follow_wakeup(history, &wakeup, &before);
		task->since_ts = before.start_ts;
		task->is_presumed_asleep = true;
	}
	task->latest = add(history, &before, NO_ENTRY);
	task->until_ts = wakeup.ts;
}

static void take_wakeup(struct history *history, const struct model_event *event)
{
	const struct task *woken = task_named_by(event);

	if (!woken)
		return;

	struct task_history *task = history_of(history, woken);

	if (!task->until_ts && woken->first_ts == event->machine->now && !woken->is_untraced &&
	    woken != event->task)
		take_first_wakeup(history, event, woken);
	/* A move within the wake-up only chooses the queue. */
	if (task->moved && event->role == EVENT_ROLE_WAKEUP)
		task->moved = NO_ENTRY;
}

void history_take_event(struct history *history, const struct model_event *event)
{
	if (!event->task)
		return;

	struct machine_history *machine = machine_of(history, event->machine);
	struct cpu_history *cpu = &machine->cpus[event->record->cpu];

	if (unlikely(!machine->roles))
		machine->whole_since = MAX(machine->whole_since, event->machine->now);
	machine->roles |= 1ULL << event->role;
	if (event->role == EVENT_ROLE_NONE && !cpu->signs.disk)
		return;
	cpu_signs_take(&cpu->signs, history->model, event);
	if (!throttling_take(&history->throttling, &cpu->throttling, event))
		model_fail(history->model);
	if (event->role == EVENT_ROLE_SWITCH &&
	    !record_number(event->record, event->fields->of[ROLE_NEXT_PID]))
		cpu->idle_ts = event->machine->now;
	else if (event->role == EVENT_ROLE_MIGRATE)
		take_migration(history, event);
	else if (event->role == EVENT_ROLE_WAKING || event->role == EVENT_ROLE_WAKEUP)
		take_wakeup(history, event);
}

void history_take_interrupt(struct history *history, const struct span *span)
{
	if (!span_is_whole(span) || (span->depth && span->kind != SPAN_TIMER))
		return;

	struct machine_history *machine = machine_of(history, span->task->machine);
	struct cpu_history *cpu = &machine->cpus[span->cpu];
	struct log_entry entry = { span->interval.start_ts, span->interval.end_ts,
				   model_span_name(history->model, span),
				   .previous = cpu->interrupt };

	if (span->kind == SPAN_TIMER && str_equal(entry.source, "sched_cfs_period_timer"))
		machine->refill_ts = entry.end_ts;
	/* One that was preempted lies across other tasks' runs. */
	if (!span->depth && !span->off_cpu_time)
		cpu->interrupt = add(history, &entry, cpu->interrupt);
}

void history_take_cut_call(struct history *history, const struct span *call)
{
	history->cut_task = call->task;
	history->cut_call = model_span_name(history->model, call);
}

void history_take_gap(struct history *history, const struct gap *gap)
{
	struct machine_history *machine = machine_of(history, gap->machine);

	machine->has_gaps = true;
	machine->whole_since = MAX(machine->whole_since, gap->to_ts);
	for (uint32_t cpu = 0; cpu < gap->machine->cpu_count; cpu++) {
		if (gap->cpu == UNKNOWN_CPU || gap->cpu == cpu)
			machine->cpus[cpu].signs = (struct cpu_signs){};
	}
	throttling_cut(&history->throttling);
}

uint32_t history_end_of(struct history *history, const struct span *span,
			const struct task **ret_task)
{
	const struct tcmd_record *last = span->last;
	struct task *ender = model_find_task(span->task->machine, last->pid) ?: span->task;
	struct wakeup end = { ender, span->interval.end_ts, UNKNOWN_TIME, last->cpu,
			      context_level_of(last->flags) };
	struct log_entry entry = { span->interval.start_ts, end.ts, .task = span->task->id,
				   .cpu = UNKNOWN_CPU };

	*ret_task = ender;
	if (span->kind < SPAN_BLOCK || (end.context == CONTEXT_THREAD && last->pid))
		return latest_of_task(history, ender, last->cpu);
	/* No task ended it, and the one that began it need not have waited. */
	*ret_task = span->task;
	if (end.context != CONTEXT_THREAD)
		follow_wakeup(history, &end, &entry);
	return add(history, &entry, NO_ENTRY);
}

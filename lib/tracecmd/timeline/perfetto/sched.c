// SPDX-License-Identifier: MIT
/*
 * Perfetto's own views of the scheduler, which it fills only from ftrace events. The switches and
 * wake-ups here are made from the model's runs and waits, so that Perfetto pairs them as it does.
 *
 * Perfetto has no unknown state. A CPU whose task is unknown runs a stand-in, a task whose state is
 * unknown is left asleep, which is drawn blank, and what cannot be said this way becomes a slice.
 */
#include "timeline/perfetto/packets.h"

#define BUNDLE_BYTES (16 * KIB)
/* Perfetto refuses the events of higher CPUs. */
#define MAX_CPUS 1024
/* The stand-in for CPU 0. Above the kernel's PID_MAX_LIMIT, so it is no task's. */
#define FIRST_UNKNOWN_PID 10000000
/* Perfetto would call a task without a priority a real-time one. */
#define DEFAULT_PRIO 120
#define STATE_ASLEEP 0x1
#define STATE_DEAD 0x10
#define STATE_PREEMPTED 0x100 /* since Linux 4.14 */
#define FLAG_HARDIRQ 0x08
#define FLAG_SOFTIRQ 0x10

enum {
	BUNDLE_CPU = 1,
	BUNDLE_EVENT = 2,
	BUNDLE_LOST_EVENTS = 3,
	BUNDLE_COMPACT = 4,
	COMPACT_NAMES = 5,
	FTRACE_TIMESTAMP = 1,
	FTRACE_PID = 2,
	FTRACE_SWITCH = 4,
	FTRACE_COMMON_FLAGS = 5,
	FTRACE_CPU_FREQUENCY = 11,
	FTRACE_CPU_IDLE = 13,
	FTRACE_WAKEUP = 17,
	FTRACE_WAKING = 20,
	/* A task is three fields: its name, pid and priority. */
	SWITCH_PREV = 1,
	SWITCH_PREV_STATE = 4,
	SWITCH_NEXT = 5,
	WAKING_TASK = 1,
	WAKING_TARGET_CPU = 5,
	POWER_STATE = 1,
	POWER_CPU = 2,
};

/* The compact form of switches and wake-ups: a list of numbers for each of these, and a list of names. */
enum column {
	COLUMN_TIME, /* since the previous switch */
	COLUMN_PREV_STATE,
	COLUMN_NEXT_PID,
	COLUMN_NEXT_PRIO,
	COLUMN_NEXT_NAME,
	COLUMN_WAKING_TIME, /* likewise; may be negative */
	COLUMN_WAKING_PID,
	COLUMN_WAKING_CPU,
	COLUMN_WAKING_PRIO,
	COLUMN_WAKING_NAME,
	COLUMN_WAKING_FLAGS,
	COLUMNS,
};

static const uint8_t column_fields[COLUMNS] = { 1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12 };

struct run {
	const struct task *task; /* NULL for the stand-in */
	int prio;
	uint64_t end_ts;
	uint64_t end_state; /* as the kernel has it */
	enum ending ending;
	bool stays_runnable;
};

struct cpu_events {
	struct buf bundle;
	struct buf columns[COLUMNS], names;
	struct map name_indexes;
	uint64_t column_ts, column_waking_ts; /* the latest in the columns */
	uint64_t first_sent_ts, sent_ts; /* of the first and the latest switch */
	bool has_sent_switch;
	struct run last; /* its end is sent with the start of the next */
	bool has_switched;
	uint64_t switch_ts;
	int32_t next_pid; /* by the switch at that time; -1 if that was not asked for */
	int next_prio;
	uint64_t event_ts; /* of the latest event of that task there */
};

/* NULL without memory. */
static struct machine_events *events_of(struct perfetto *perfetto, const struct machine *machine)
{
	return format_checked(&perfetto->timeline.format,
			      slab_reach(&perfetto->machines, machine->index));
}

static __attribute__((noinline)) struct cpu_events *add_cpus(struct perfetto *perfetto,
							     const struct machine *machine,
							     uint32_t cpu)
{
	struct machine_events *all = events_of(perfetto, machine);
	uint32_t count = MIN(machine->cpu_count, MAX_CPUS);

	if (!all || cpu >= count || !sequence_of(&perfetto->writer, machine->index))
		return NULL;
	all->cpus = format_checked(&perfetto->timeline.format, calloc(count, sizeof(*all->cpus)));
	all->cpu_count = all->cpus ? count : 0;
	return all->cpus ? &all->cpus[cpu] : NULL;
}

/* NULL if Perfetto has no such CPU. */
static inline struct cpu_events *cpu_of(struct perfetto *perfetto, const struct machine *machine,
					uint32_t cpu)
{
	const struct machine_events *all = machine->index < perfetto->machines.count ?
						   slab_at(&perfetto->machines, machine->index) :
						   NULL;

	if (likely(all && cpu < all->cpu_count))
		return &all->cpus[cpu];
	return add_cpus(perfetto, machine, cpu);
}

static void add_columns(struct buf *out, struct cpu_events *cpu)
{
	if (!cpu->names.len && !cpu->names.failed)
		return;

	size_t compact = protobuf_open(out, BUNDLE_COMPACT);

	buf_add(out, cpu->names.data, cpu->names.len);
	for (size_t i = 0; i < COLUMNS; i++)
		protobuf_move(out, column_fields[i], &cpu->columns[i]);
	protobuf_close(out, compact);
	out->failed |= cpu->names.failed;
	cpu->names.len = cpu->column_ts = cpu->column_waking_ts = 0;
	map_deinit(&cpu->name_indexes);
}

static void send_bundle(struct perfetto *perfetto, const struct machine *machine, uint32_t cpu)
{
	struct cpu_events *own = cpu_of(perfetto, machine, cpu);
	struct buf *out = perfetto->timeline.format.out, *events = &own->bundle;
	size_t packet = packet_open(out, sequence_of(&perfetto->writer, machine->index));
	size_t bundle = protobuf_open(out, PACKET_FTRACE_EVENTS);

	protobuf_number(out, BUNDLE_CPU, cpu);
	buf_add(out, events->data, events->len);
	add_columns(out, own);
	protobuf_close(out, bundle);
	protobuf_close(out, packet);
	out->failed |= events->failed;
	events->len = 0;
	perfetto->timeline.format.drain(&perfetto->timeline.format);
}

static size_t open_event(struct buf *bundle, uint64_t ts, int32_t pid)
{
	size_t event = protobuf_open(bundle, BUNDLE_EVENT);

	protobuf_number(bundle, FTRACE_TIMESTAMP, ts);
	protobuf_number(bundle, FTRACE_PID, (uint32_t)pid);
	return event;
}

static void close_event(struct perfetto *perfetto, const struct machine *machine, uint32_t cpu,
			size_t event)
{
	struct buf *bundle = &cpu_of(perfetto, machine, cpu)->bundle;

	protobuf_close(bundle, event);
	if (bundle->len >= BUNDLE_BYTES)
		send_bundle(perfetto, machine, cpu);
}

static int32_t pid_of(const struct task *task, uint32_t cpu)
{
	return task ? task->pid : (int32_t)(FIRST_UNKNOWN_PID + cpu);
}

static const char *name_of(const struct task *task)
{
	return !task ? "<unknown>" : (task->pid ? task->name : "swapper");
}

static uint64_t prio_of(const struct run *run)
{
	return (uint64_t)(run->task && run->prio != UNKNOWN_PRIO ? run->prio : DEFAULT_PRIO);
}

static void add_task(struct buf *bundle, unsigned int field, const struct run *run, uint32_t cpu)
{
	const struct task *task = run->task;

	protobuf_str(bundle, field, name_of(task));
	protobuf_number(bundle, field + 1, (uint64_t)pid_of(task, cpu));
	protobuf_number(bundle, field + 2, prio_of(run));
}

static uint64_t name_index(struct perfetto *perfetto, struct cpu_events *events,
			   const struct task *task)
{
	struct map_entry *index = map_put(&events->name_indexes, (uintptr_t)name_of(task));

	if (!format_checked(&perfetto->timeline.format, index))
		return 0;
	if (!index->value) {
		index->value = events->name_indexes.count;
		protobuf_str(&events->names, COMPACT_NAMES, name_of(task));
	}
	return index->value - 1;
}

/* It leaves out the task that was running, so it cannot be a CPU's first. */
static void add_compact_switch(struct perfetto *perfetto, const struct machine *machine,
			       uint32_t cpu, const struct run *prev, const struct run *next)
{
	struct cpu_events *events = cpu_of(perfetto, machine, cpu);
	struct buf *columns = events->columns;

	buf_add_varint(&columns[COLUMN_TIME], prev->end_ts - events->column_ts);
	buf_add_varint(&columns[COLUMN_PREV_STATE], prev->task ? prev->end_state : STATE_DEAD);
	buf_add_varint(&columns[COLUMN_NEXT_PID], (uint64_t)pid_of(next->task, cpu));
	buf_add_varint(&columns[COLUMN_NEXT_PRIO], prio_of(next));
	buf_add_varint(&columns[COLUMN_NEXT_NAME], name_index(perfetto, events, next->task));
	events->column_ts = prev->end_ts;
	if (columns[COLUMN_TIME].len >= BUNDLE_BYTES / COLUMNS)
		send_bundle(perfetto, machine, cpu);
}

static void add_switch(struct perfetto *perfetto, const struct machine *machine, uint32_t cpu,
		       const struct run *prev, const struct run *next)
{
	struct cpu_events *events = cpu_of(perfetto, machine, cpu);

	if (events->has_sent_switch && prev->end_ts >= events->sent_ts) {
		events->sent_ts = prev->end_ts;
		return add_compact_switch(perfetto, machine, cpu, prev, next);
	}

	struct buf *bundle = &events->bundle;
	size_t event = open_event(bundle, prev->end_ts, pid_of(prev->task, cpu));
	size_t fields = protobuf_open(bundle, FTRACE_SWITCH);

	add_task(bundle, SWITCH_PREV, prev, cpu);
	protobuf_number(bundle, SWITCH_PREV_STATE, prev->task ? prev->end_state : STATE_DEAD);
	add_task(bundle, SWITCH_NEXT, next, cpu);
	protobuf_close(bundle, fields);
	protobuf_close(bundle, event);
	send_bundle(perfetto, machine, cpu);
	events->has_sent_switch = true;
	events->first_sent_ts = events->sent_ts = prev->end_ts;
}

static bool take_run(struct perfetto *perfetto, const struct thread_state *state)
{
	const struct machine *machine = state->task->machine;
	const struct model *model = perfetto->timeline.format.model;
	struct cpu_events *cpu = cpu_of(perfetto, machine, state->cpu);
	struct window part = model_clip(model, &state->interval);
	struct run run = { state->task, state->prio, part.to_ts, STATE_ASLEEP,
			   part.to_ts < state->interval.end_ts ? ENDING_MISSING :
								 state->interval.ending };

	run.stays_runnable = state->letter == 'R';
	if (!cpu)
		return false;
	/* No switch began the run that a CPU starts with, and Perfetto is to count them rightly. */
	if (!cpu->has_switched && !cpu->last.task && !model_window(model).from_ts) {
		if (run.ending == ENDING_SEEN)
			cpu->last = run;
		timeline_show(&perfetto->timeline, state->task);
		return false;
	}

	struct run start = run;

	if (cpu->has_switched && cpu->switch_ts == state->interval.start_ts)
		start.prio = cpu->next_prio;
	if (cpu->last.task &&
	    (cpu->last.ending != ENDING_SEEN || cpu->last.end_ts != part.from_ts)) {
		add_switch(perfetto, machine, state->cpu, &cpu->last, &(struct run){});
		cpu->last.task = NULL;
	}
	cpu->last.end_ts = part.from_ts;
	add_switch(perfetto, machine, state->cpu, &cpu->last, &start);
	cpu->last = run;
	return timeline_show(&perfetto->timeline, state->task);
}

static uint64_t flags_of(const struct wakeup *wakeup)
{
	if (wakeup->context == CONTEXT_THREAD)
		return 0;
	return wakeup->context == CONTEXT_SOFTIRQ ? FLAG_SOFTIRQ : FLAG_HARDIRQ;
}

/* Only from this form does Perfetto take the context. The waker is whatever its CPU runs. */
static void add_compact_waking(struct perfetto *perfetto, struct cpu_events *events,
			       const struct thread_state *wait)
{
	const struct wakeup *wakeup = wait->wakeup;
	struct buf *columns = events->columns;

	buf_add_varint(&columns[COLUMN_WAKING_TIME], wakeup->ts - events->column_waking_ts);
	buf_add_varint(&columns[COLUMN_WAKING_PID], (uint64_t)wait->task->pid);
	buf_add_varint(&columns[COLUMN_WAKING_CPU], wait->cpu);
	buf_add_varint(&columns[COLUMN_WAKING_PRIO], (uint64_t)wait->prio);
	buf_add_varint(&columns[COLUMN_WAKING_NAME], name_index(perfetto, events, wait->task));
	buf_add_varint(&columns[COLUMN_WAKING_FLAGS], flags_of(wakeup));
	events->column_waking_ts = wakeup->ts;
	if (columns[COLUMN_WAKING_TIME].len >= BUNDLE_BYTES / COLUMNS)
		send_bundle(perfetto, wait->task->machine, wakeup->cpu);
}

/* Whether the switches that are sent for @cpu give the waker, where that is a task. */
static bool shows_waker(const struct cpu_events *cpu, const struct wakeup *wakeup)
{
	if (!cpu->has_sent_switch || cpu->first_sent_ts >= wakeup->ts)
		return false;
	if (wakeup->context != CONTEXT_THREAD)
		return true;
	if (cpu->last.task == wakeup->waker && wakeup->ts < cpu->last.end_ts)
		return cpu->sent_ts < wakeup->ts;
	/* The run that is going on has yet to be sent, and another event has confirmed it. */
	return cpu->last.ending == ENDING_SEEN && cpu->last.end_ts == cpu->switch_ts &&
	       cpu->switch_ts < wakeup->ts && cpu->next_pid == wakeup->waker->pid &&
	       cpu->event_ts > wakeup->ts;
}

static bool add_waking(struct perfetto *perfetto, const struct thread_state *wait)
{
	const struct wakeup *wakeup = wait->wakeup;
	const struct machine *machine = wait->task->machine;
	struct cpu_events *cpu = cpu_of(perfetto, machine, wakeup->cpu);

	if (!cpu || !timeline_show(&perfetto->timeline, wakeup->waker) ||
	    !timeline_show(&perfetto->timeline, wait->task))
		return false;
	if (wait->cpu != UNKNOWN_CPU && shows_waker(cpu, wakeup)) {
		add_compact_waking(perfetto, cpu, wait);
		return true;
	}

	struct buf *bundle = &cpu->bundle;
	size_t event = open_event(bundle, wakeup->ts, wakeup->waker->pid);

	if (flags_of(wakeup))
		protobuf_number(bundle, FTRACE_COMMON_FLAGS, flags_of(wakeup));

	size_t fields = protobuf_open(bundle, FTRACE_WAKING);

	add_task(bundle, WAKING_TASK, &(struct run){ wait->task, wait->prio }, 0);
	if (wait->cpu != UNKNOWN_CPU)
		protobuf_number(bundle, WAKING_TARGET_CPU, wait->cpu);
	protobuf_close(bundle, fields);
	close_event(perfetto, machine, wakeup->cpu, event);
	return true;
}

/* Perfetto has a wait go on until its task is switched in, so that must be sent too. */
static bool take_wait(struct perfetto *perfetto, const struct thread_state *wait)
{
	const struct machine_events *all = events_of(perfetto, wait->task->machine);
	const struct interval *interval = &wait->interval;

	if (!all)
		return true;
	if (interval->end_ts > model_window(perfetto->timeline.format.model).to_ts ||
	    (interval->ending == ENDING_TRACE && !all->has_stepped))
		return all->has_switches && add_waking(perfetto, wait);
	if (interval->ending != ENDING_SEEN)
		return false;
	perfetto->wait = *wait;
	perfetto->wakeup = *wait->wakeup;
	perfetto->wait.wakeup = &perfetto->wakeup;
	return true;
}

bool perfetto_take_state(struct timeline *timeline, const struct thread_state *state)
{
	struct perfetto *perfetto = perfetto_of(timeline);

	if (state->kind == STATE_RUNNING)
		return take_run(perfetto, state);
	/* A sleep whose wake-up was not recorded is what Perfetto makes of the switch too. */
	if (state->kind == STATE_UNKNOWN)
		return state->letter || state->interval.start_ts == state->task->first_ts;
	/* No switch in the window begins these. A sleep would be blank anyway. */
	if (state->interval.start_ts < model_window(timeline->format.model).from_ts)
		return state->kind == STATE_SLEEPING;
	return state->kind != STATE_RUNNABLE || !state->wakeup || take_wait(perfetto, state);
}

static void take_switch(struct perfetto *perfetto, const struct model_event *event)
{
	const struct tcmd_record *record = event->record;
	const struct tcmd_field *const *fields = event->fields->of;
	struct cpu_events *cpu = cpu_of(perfetto, event->machine, record->cpu);

	if (perfetto->wait.task &&
	    !(cpu && event->is_wanted && add_waking(perfetto, &perfetto->wait)))
		timeline_draw_state(&perfetto->timeline, &perfetto->wait);
	perfetto->wait.task = NULL;
	if (!cpu)
		return;
	events_of(perfetto, event->machine)->has_switches |= event->is_wanted;
	cpu->has_switched = true;
	cpu->switch_ts = event->machine->now;
	cpu->next_pid =
		event->is_wanted ? (int32_t)record_number(record, fields[ROLE_NEXT_PID]) : -1;
	cpu->next_prio = (int16_t)record_number(record, fields[ROLE_NEXT_PRIO]);
	if (cpu->last.ending != ENDING_SEEN || cpu->last.end_ts != cpu->switch_ts)
		return;
	cpu->last.end_state = record_unsigned(record, fields[ROLE_STATE]);
	/* The bit for a preemption moved often in older kernels, and Perfetto may misread it. */
	if (cpu->last.stays_runnable && cpu->last.end_state != STATE_PREEMPTED)
		cpu->last.end_state = 0;
}

static bool add_power(struct perfetto *perfetto, const struct model_event *event,
		      unsigned int field)
{
	const struct tcmd_record *record = event->record;
	struct cpu_events *cpu = cpu_of(perfetto, event->machine, record->cpu);
	uint64_t about = record_unsigned(record, event->fields->of[ROLE_CPU]);

	if (!cpu || about >= MAX_CPUS)
		return false;

	struct buf *bundle = &cpu->bundle;
	size_t whole = open_event(bundle, record->ts, record->pid);
	size_t fields = protobuf_open(bundle, field);

	protobuf_number(bundle, POWER_STATE,
			record_unsigned(record, event->fields->of[ROLE_STATE]));
	protobuf_number(bundle, POWER_CPU, about);
	protobuf_close(bundle, fields);
	close_event(perfetto, event->machine, record->cpu, whole);
	return true;
}

/* Perfetto only lists this event; the wait that it may begin is sent apart. */
static bool list_wakeup(struct perfetto *perfetto, const struct model_event *event)
{
	const struct tcmd_record *record = event->record;
	const struct tcmd_field *const *fields = event->fields->of;
	struct cpu_events *cpu = cpu_of(perfetto, event->machine, record->cpu);

	if (!cpu || !event->machine->has_switches || event_shows_birth(record->event))
		return false;

	struct buf *bundle = &cpu->bundle;
	struct field_span name = record_string(record, fields[ROLE_COMM]);
	size_t whole = open_event(bundle, record->ts, record->pid);
	size_t nested = protobuf_open(bundle, FTRACE_WAKEUP);

	protobuf_text(bundle, WAKING_TASK, name.data, name.length);
	protobuf_number(bundle, WAKING_TASK + 1, (uint64_t)record_number(record, fields[ROLE_PID]));
	if (fields[ROLE_PRIO])
		protobuf_number(bundle, WAKING_TASK + 2,
				(uint64_t)record_number(record, fields[ROLE_PRIO]));
	if (fields[ROLE_CPU])
		protobuf_number(bundle, WAKING_TARGET_CPU,
				record_unsigned(record, fields[ROLE_CPU]));
	protobuf_close(bundle, nested);
	close_event(perfetto, event->machine, record->cpu, whole);
	return true;
}

bool perfetto_take_event(struct timeline *timeline, const struct model_event *event)
{
	struct perfetto *perfetto = perfetto_of(timeline);
	struct cpu_events *cpu = cpu_of(perfetto, event->machine, event->record->cpu);

	if (cpu && event->is_wanted && cpu->next_pid == event->record->pid)
		cpu->event_ts = event->machine->now;
	switch (event->role) {
	case EVENT_ROLE_SWITCH:
		take_switch(perfetto, event);
		return true;
	case EVENT_ROLE_WAKEUP:
		return event->is_wanted && list_wakeup(perfetto, event);
	case EVENT_ROLE_CPU_FREQUENCY:
		return event->is_wanted && add_power(perfetto, event, FTRACE_CPU_FREQUENCY);
	case EVENT_ROLE_CPU_IDLE:
		return event->is_wanted && add_power(perfetto, event, FTRACE_CPU_IDLE);
	default:
		return false;
	}
}

void perfetto_take_gap(struct timeline *timeline, const struct gap *gap)
{
	struct perfetto *perfetto = perfetto_of(timeline);
	struct machine_events *all = events_of(perfetto, gap->machine);
	struct cpu_events *cpu = cpu_of(perfetto, gap->machine, gap->cpu);

	if (all)
		all->has_stepped |= gap->kind == GAP_CLOCK_STEP;
	if (cpu && (gap->kind == GAP_LOSS || gap->kind == GAP_DAMAGE)) {
		send_bundle(perfetto, gap->machine, gap->cpu);
		protobuf_number(&cpu->bundle, BUNDLE_LOST_EVENTS, true);
	}
}

void perfetto_finish_cpus(struct perfetto *perfetto, const struct machine *machine)
{
	const struct machine_events *all = events_of(perfetto, machine);

	for (uint32_t cpu = 0; all && cpu < all->cpu_count; cpu++) {
		const struct run *last = &all->cpus[cpu].last;

		/* Perfetto shows a run that is left open as one that did not end. */
		if (last->task && (last->ending != ENDING_TRACE || all->has_stepped))
			add_switch(perfetto, machine, cpu, last, &(struct run){});
		if (all->cpus[cpu].bundle.len || all->cpus[cpu].names.len)
			send_bundle(perfetto, machine, cpu);
	}
}

static void destroy_cpus(struct machine_events *all)
{
	for (uint32_t cpu = 0; cpu < all->cpu_count; cpu++) {
		struct cpu_events *events = &all->cpus[cpu];

		buf_deinit(&events->bundle);
		for (size_t i = 0; i < COLUMNS; i++)
			buf_deinit(&events->columns[i]);
		buf_deinit(&events->names);
		map_deinit(&events->name_indexes);
	}
	free(all->cpus);
}

void perfetto_destroy_cpus(struct perfetto *perfetto)
{
	for (size_t i = 0; i < perfetto->machines.count; i++)
		destroy_cpus(slab_at(&perfetto->machines, i));
	slab_deinit(&perfetto->machines);
}

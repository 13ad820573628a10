// SPDX-License-Identifier: MIT
/* System calls, interrupts and block requests, and which events mark their ends. */
#include <fnmatch.h>
#include <stdio.h>

#include "analyze/latency/state.h"
#include "analyze/objects.h"

/* Requests that never complete are forgotten past this many. */
#define MAX_REQUESTS (1U << 18)
#define MINOR_BITS 20
/* The events of a probe do not give the number of their system call. */
#define ANY_ID INT64_MIN

struct request {
	struct task_id task;
	bool is_issued;
	uint64_t issue_ts;
};

static int64_t step_number(const struct latency_step *step, unsigned int field)
{
	return record_number(step->record, step->rule->fields[field]);
}

static int64_t span_id(const struct latency_step *step)
{
	return step->rule->fields[0] ? step_number(step, 0) : ANY_ID;
}

static void open_span(struct open_span *span, const struct latency_step *step)
{
	span->is_open = true;
	span->start_ts = step->record->ts;
	span->id = span_id(step);
}

/* Whether the step's record ends @span, which it closes either way. */
static bool close_span(struct open_span *span, const struct latency_step *step)
{
	int64_t id = span_id(step);
	bool ends = span->is_open && (span->id == id || span->id == ANY_ID || id == ANY_ID);

	span->is_open = false;
	return ends;
}

static struct task_id current_task(const struct latency_step *step)
{
	const struct task_state *task = latency_task(step, step->record->pid);

	return task && task->id.comm[0] ? task->id : task_id_of(step->record);
}

/* With both raw and named events traced, a call has two entries and two exits. */
static void on_syscall_entry(const struct latency_step *step)
{
	struct task_state *task = latency_task(step, step->record->pid);
	const char *name = step->record->event->name + strlen("sys_enter");

	if (!task)
		return;
	if (*name)
		snprintf(task->syscall.source, LATENCY_SOURCE_BYTES, "%s", name + 1);
	else if (!task->syscall.is_open || !task->syscall_is_named ||
		 task->syscall.id != step_number(step, 0))
		snprintf(task->syscall.source, LATENCY_SOURCE_BYTES, "syscall %lld",
			 (long long)step_number(step, 0));
	task->syscall_is_named = *name;
	open_span(&task->syscall, step);
}

static void on_syscall_exit(const struct latency_step *step)
{
	struct task_state *task = latency_task(step, step->record->pid);

	if (task && close_span(&task->syscall, step)) {
		struct task_id id = current_task(step);

		latency_tally(step, LATENCY_SYSCALL, &id, task->syscall.source,
			      task->syscall.start_ts,
			      latency_crosses_loss(step, task->syscall.start_ts));
	}
}

static void on_irq_entry(const struct latency_step *step)
{
	struct cpu_state *cpu = latency_cpu(step, step->record->cpu);
	struct field_span name = record_string(step->record, step->rule->fields[1]);
	const char *event = step->record->event->name;

	if (!cpu)
		return;
	open_span(&cpu->irq, step);
	if (step->rule->fields[1])
		snprintf(cpu->irq.source, LATENCY_SOURCE_BYTES, "%lld %.*s", (long long)cpu->irq.id,
			 (int)name.length, name.data);
	else
		snprintf(cpu->irq.source, LATENCY_SOURCE_BYTES, "%.*s",
			 (int)(strrchr(event, '_') - event), event);
}

static void on_softirq_entry(const struct latency_step *step)
{
	struct cpu_state *cpu = latency_cpu(step, step->record->cpu);

	if (!cpu)
		return;
	open_span(&cpu->softirq, step);
	snprintf(cpu->softirq.source, LATENCY_SOURCE_BYTES, "%s",
		 softirq_name((uint64_t)cpu->softirq.id) ?: "unknown");
}

static void end_interrupt(const struct latency_step *step, enum latency_kind kind)
{
	struct cpu_state *cpu = latency_cpu(step, step->record->cpu);

	if (!cpu)
		return;

	struct open_span *span = kind == LATENCY_IRQ ? &cpu->irq : &cpu->softirq;

	if (!close_span(span, step) || step->record->ts < span->start_ts)
		return;

	struct task_id id = current_task(step);
	bool is_broken = cpu->last_gap_ts > span->start_ts;

	latency_tally(step, kind, &id, span->source, span->start_ts, is_broken);
	/* A soft interrupt's time includes that of the hard ones within it. */
	if (!is_broken && !cpu->softirq.is_open)
		cpu->interrupt_time += step->record->ts - span->start_ts;
}

static void on_irq_exit(const struct latency_step *step)
{
	end_interrupt(step, LATENCY_IRQ);
}

static void on_softirq_exit(const struct latency_step *step)
{
	end_interrupt(step, LATENCY_SOFTIRQ);
}

static uint64_t request_key(const struct latency_step *step)
{
	return key_mix(key_mix(step->trace, (uint64_t)step_number(step, 0)),
		       (uint64_t)step_number(step, 1));
}

/* A worker often issues the request, so it is charged to the first task seen with it. */
static struct request *note_request(const struct latency_step *step)
{
	struct map *requests = &step->latency->requests;

	if (requests->count > MAX_REQUESTS) {
		objects_deinit(requests);
		*requests = (struct map){};
	}

	struct request *request = object_at(requests, request_key(step), sizeof(*request));

	step->latency->failed |= !request;
	if (request && (!request->task.comm[0] || request->is_issued))
		*request = (struct request){ .task = current_task(step) };
	return request;
}

static void on_block_insert(const struct latency_step *step)
{
	note_request(step);
}

static void on_block_issue(const struct latency_step *step)
{
	struct request *request = note_request(step);

	if (request) {
		request->is_issued = true;
		request->issue_ts = step->record->ts;
	}
}

static void on_block_complete(const struct latency_step *step)
{
	struct map_entry *entry = map_find(&step->latency->requests, request_key(step));
	struct request *request = entry ? entry->ptr : NULL;
	uint32_t device = (uint32_t)step_number(step, 0);
	char source[LATENCY_SOURCE_BYTES];

	if (!request)
		return;
	snprintf(source, sizeof(source), "%u:%u", device >> MINOR_BITS,
		 device & ((1U << MINOR_BITS) - 1));
	if (request->is_issued)
		latency_tally(step, LATENCY_BLOCK, &request->task, source, request->issue_ts,
			      latency_crosses_loss(step, request->issue_ts));
	free(request);
	map_remove(&step->latency->requests, entry);
}

static const struct {
	const char *system, *event; /* the event is a glob */
	void (*handle)(const struct latency_step *step);
	const char *fields[3]; /* the third stands in for a missing first */
} known_events[] = {
	{ "sched", "sched_switch", latency_on_switch },
	{ "sched", "sched_waking", latency_on_waking, { "pid", "target_cpu" } },
	{ "sched", "sched_wakeup*", latency_on_wakeup, { "pid", "target_cpu" } },
	{ "raw_syscalls", "sys_enter", on_syscall_entry, { "id" } },
	{ "raw_syscalls", "sys_exit", on_syscall_exit, { "id" } },
	{ "syscalls", "sys_enter_*", on_syscall_entry, { "__syscall_nr", NULL, "nr" } },
	{ "syscalls", "sys_exit_*", on_syscall_exit, { "__syscall_nr", NULL, "nr" } },
	{ "probe", "sys_enter_*", on_syscall_entry },
	{ "probe", "sys_exit_*", on_syscall_exit },
	{ "irq", "irq_handler_entry", on_irq_entry, { "irq", "name" } },
	{ "irq", "irq_handler_exit", on_irq_exit, { "irq" } },
	{ "irq_vectors", "*_entry", on_irq_entry, { "vector" } },
	{ "irq_vectors", "*_exit", on_irq_exit, { "vector" } },
	{ "irq", "softirq_entry", on_softirq_entry, { "vec" } },
	{ "irq", "softirq_exit", on_softirq_exit, { "vec" } },
	{ "block", "block_getrq", on_block_insert, { "dev", "sector" } },
	{ "block", "block_rq_insert", on_block_insert, { "dev", "sector" } },
	{ "block", "block_rq_issue", on_block_issue, { "dev", "sector" } },
	{ "block", "block_rq_complete", on_block_complete, { "dev", "sector" } },
};

void latency_settle_rule(struct latency_rule *rule, const struct tcmd_event *event)
{
	rule->is_settled = true;
	/* An entry that is probed alone would pair with the return of another call. */
	if (str_equal(event->system, "probe") && span_edge_of(event) == SPAN_START &&
	    !span_end_of(event))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(known_events) && !rule->handle; i++) {
		if (!str_equal(known_events[i].system, event->system) ||
		    fnmatch(known_events[i].event, event->name, 0) != 0)
			continue;
		rule->handle = known_events[i].handle;
		for (size_t f = 0; f < ARRAY_SIZE(rule->fields); f++) {
			if (known_events[i].fields[f])
				rule->fields[f] =
					tcmd_event_find_field(event, known_events[i].fields[f]);
		}
		rule->fields[0] = rule->fields[0] ?: rule->fields[2];
	}
	if (event->role == EVENT_ROLE_SWITCH)
		rule->switches = switch_fields_of(event->catalog);
}

// SPDX-License-Identifier: MIT
/* What each kind of event draws on a timeline. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "analyze/sched.h"
#include "timeline/timeline.h"

#define RULE_FIELDS 4
#define SOFTIRQ_TAG (1ULL << 32)
#define VECTOR_TAG (2ULL << 32)

struct drawing {
	struct timeline *timeline;
	const struct tcmd_record *record;
	const struct tcmd_field *const *fields;
};

struct rule {
	const char *system;
	const char *event; /* a glob */
	/* False if the record is to be a plain instant after all, as an end with no beginning is. */
	bool (*draw)(const struct drawing *drawing);
	const char *fields[RULE_FIELDS]; /* the rule applies only where all of these exist */
	bool needs_end; /* and only where the trace has the event that ends this one */
};

struct bound_rule {
	const struct rule *rule; /* NULL for none */
	const struct tcmd_field *fields[RULE_FIELDS];
};

static int64_t number(const struct drawing *drawing, unsigned int field)
{
	return field_number(drawing->fields[field], drawing->record->data, drawing->record->size);
}

static struct field_span string(const struct drawing *drawing, unsigned int field)
{
	return field_string(drawing->fields[field], drawing->record->data, drawing->record->size);
}

static struct timeline_track *cpu_track(const struct drawing *drawing, enum track_kind kind)
{
	return timeline_cpu_track(drawing->timeline, drawing->record, drawing->record->cpu, kind);
}

static struct timeline_track *task_track(const struct drawing *drawing, enum track_kind kind)
{
	return timeline_task_track(drawing->timeline, drawing->record, kind);
}

/* The group of the task that fields @first and @first + 1 give by pid and name. */
static struct timeline_group *named_task(const struct drawing *drawing, unsigned int first)
{
	int32_t pid = (int32_t)number(drawing, first);

	if (pid <= 0)
		return NULL;
	return timeline_group(drawing->timeline, drawing->record, pid, string(drawing, first + 1));
}

static bool begin(const struct drawing *drawing, struct timeline_track *track,
		  struct field_span name, uint64_t tag)
{
	timeline_begin(drawing->timeline, track, drawing->record, name, tag);
	return true;
}

static bool end(const struct drawing *drawing, struct timeline_track *track, uint64_t tag)
{
	return timeline_end(drawing->timeline, track, drawing->record, tag);
}

static bool draw_switch(const struct drawing *drawing)
{
	struct timeline_track *cpu = cpu_track(drawing, TRACK_CPU);
	struct timeline_group *previous = named_task(drawing, 0), *next = named_task(drawing, 2);

	timeline_clear(drawing->timeline, cpu, drawing->record);
	/* A task can be woken while it still runs, and then has waited for nothing. */
	if (previous)
		timeline_clear(drawing->timeline, previous->tracks[TRACK_WAKEUP], drawing->record);
	if (!next)
		return true;
	timeline_clear(drawing->timeline, next->tracks[TRACK_WAKEUP], drawing->record);
	return begin(drawing, cpu, string(drawing, 3), next->id);
}

static bool draw_wakeup(const struct drawing *drawing)
{
	struct timeline_group *task = named_task(drawing, 0);
	struct timeline_track *track = timeline_group_track(drawing->timeline, task, TRACK_WAKEUP);

	/* sched_wakeup follows the sched_waking that began the slice. */
	return track && !track->open.count && task->pid != drawing->record->pid &&
	       begin(drawing, track, span_of("wake-up"), 0);
}

static bool draw_irq_entry(const struct drawing *drawing)
{
	struct field_span handler = string(drawing, 1);
	char name[TIMELINE_NAME_BYTES];

	snprintf(name, sizeof(name), "irq %" PRId64 " %.*s", number(drawing, 0),
		 (int)handler.length, handler.data);
	return begin(drawing, cpu_track(drawing, TRACK_IRQ), span_of(name),
		     (uint32_t)number(drawing, 0));
}

static bool draw_irq_exit(const struct drawing *drawing)
{
	return end(drawing, cpu_track(drawing, TRACK_IRQ), (uint32_t)number(drawing, 0));
}

static bool draw_softirq_entry(const struct drawing *drawing)
{
	uint32_t vector = (uint32_t)number(drawing, 0);
	char name[TIMELINE_NAME_BYTES];

	snprintf(name, sizeof(name), "softirq %s", softirq_name(vector) ?: "unknown");
	return begin(drawing, cpu_track(drawing, TRACK_IRQ), span_of(name), SOFTIRQ_TAG | vector);
}

static bool draw_softirq_exit(const struct drawing *drawing)
{
	return end(drawing, cpu_track(drawing, TRACK_IRQ),
		   SOFTIRQ_TAG | (uint32_t)number(drawing, 0));
}

static bool draw_vector_entry(const struct drawing *drawing)
{
	struct field_span name = span_of(drawing->record->event->name);

	name.length -= strlen("_entry");
	return begin(drawing, cpu_track(drawing, TRACK_IRQ), name, VECTOR_TAG);
}

static bool draw_vector_exit(const struct drawing *drawing)
{
	return end(drawing, cpu_track(drawing, TRACK_IRQ), VECTOR_TAG);
}

static bool begin_syscall(const struct drawing *drawing, const char *name)
{
	struct timeline_track *track = task_track(drawing, TRACK_SYSCALLS);

	timeline_clear(drawing->timeline, track, drawing->record);
	return begin(drawing, track, span_of(name), 0);
}

static bool draw_syscall_entry(const struct drawing *drawing)
{
	drawing->timeline->named_syscalls = true;
	return begin_syscall(drawing, drawing->record->event->name + strlen("sys_enter_"));
}

static bool draw_syscall_exit(const struct drawing *drawing)
{
	return end(drawing, task_track(drawing, TRACK_SYSCALLS), 0);
}

static bool draw_raw_syscall_entry(const struct drawing *drawing)
{
	char name[TIMELINE_NAME_BYTES];

	if (drawing->timeline->named_syscalls)
		return false;
	snprintf(name, sizeof(name), "syscall %" PRId64, number(drawing, 0));
	return begin_syscall(drawing, name);
}

static bool draw_raw_syscall_exit(const struct drawing *drawing)
{
	return !drawing->timeline->named_syscalls && draw_syscall_exit(drawing);
}

/* exit() has no return, and whatever else the task had begun ends with it. */
static bool draw_task_exit(const struct drawing *drawing)
{
	struct timeline_group *task = named_task(drawing, 0);

	for (int kind = TRACK_EVENTS; task && kind <= TRACK_SYSCALLS; kind++)
		timeline_clear(drawing->timeline, task->tracks[kind], drawing->record);
	return false;
}

static bool draw_call(const struct drawing *drawing)
{
	uint64_t address = (uint64_t)number(drawing, 0);
	struct field_span name;
	char hex[20];

	name.data = catalog_record_symbol(drawing->record, address, &name.length);
	if (!name.data) {
		snprintf(hex, sizeof(hex), "0x%" PRIx64, address);
		name = span_of(hex);
	}
	return begin(drawing, task_track(drawing, TRACK_CALLS), name, address);
}

static bool draw_return(const struct drawing *drawing)
{
	return end(drawing, task_track(drawing, TRACK_CALLS), (uint64_t)number(drawing, 0));
}

static bool count_for_cpu(const struct drawing *drawing, enum track_kind kind, int64_t value)
{
	timeline_count(drawing->timeline,
		       timeline_cpu_track(drawing->timeline, drawing->record,
					  (uint32_t)number(drawing, 1), kind),
		       drawing->record, value);
	return true;
}

static bool draw_frequency(const struct drawing *drawing)
{
	return count_for_cpu(drawing, TRACK_FREQUENCY, number(drawing, 0));
}

/* Leaving idle is state -1, in an unsigned field. */
static bool draw_idle(const struct drawing *drawing)
{
	return count_for_cpu(drawing, TRACK_IDLE, (int32_t)number(drawing, 0));
}

static bool draw_marker(const struct drawing *drawing)
{
	struct field_span text = string(drawing, 0);

	while (text.length && strchr("\r\n", text.data[text.length - 1]))
		text.length--;
	if (!timeline_add_atrace(drawing->timeline, drawing->record, text))
		timeline_instant(drawing->timeline, task_track(drawing, TRACK_EVENTS),
				 drawing->record, text);
	return true;
}

static const struct rule rules[] = {
	{ "sched",
	  "sched_switch",
	  draw_switch,
	  { "prev_pid", "prev_comm", "next_pid", "next_comm" } },
	{ "sched", "sched_waking", draw_wakeup, { "pid", "comm" } },
	{ "sched", "sched_wakeup", draw_wakeup, { "pid", "comm" } },
	{ "sched", "sched_wakeup_new", draw_wakeup, { "pid", "comm" } },
	{ "sched", "sched_process_exit", draw_task_exit, { "pid", "comm" } },
	{ "irq", "irq_handler_entry", draw_irq_entry, { "irq", "name" } },
	{ "irq", "irq_handler_exit", draw_irq_exit, { "irq" } },
	{ "irq", "softirq_entry", draw_softirq_entry, { "vec" } },
	{ "irq", "softirq_exit", draw_softirq_exit, { "vec" } },
	{ "irq_vectors", "*_entry", draw_vector_entry },
	{ "irq_vectors", "*_exit", draw_vector_exit },
	{ "ipi", "ipi_entry", draw_vector_entry },
	{ "ipi", "ipi_exit", draw_vector_exit },
	{ "syscalls", "sys_enter_*", draw_syscall_entry },
	{ "syscalls", "sys_exit_*", draw_syscall_exit },
	{ "probe", "sys_enter_*", draw_syscall_entry, .needs_end = true },
	{ "probe", "sys_exit_*", draw_syscall_exit },
	{ "raw_syscalls", "sys_enter", draw_raw_syscall_entry, { "id" } },
	{ "raw_syscalls", "sys_exit", draw_raw_syscall_exit },
	{ "ftrace", "funcgraph_entry", draw_call, { "func" } },
	{ "ftrace", "funcgraph_exit", draw_return, { "func" } },
	{ "ftrace", "print", draw_marker, { "buf" } },
	{ "power", "cpu_frequency", draw_frequency, { "state", "cpu_id" } },
	{ "power", "cpu_idle", draw_idle, { "state", "cpu_id" } },
};

static bool bind_rule(const struct rule *rule, const struct tcmd_event *event,
		      struct bound_rule *ret)
{
	if (!str_equal(rule->system, event->system) || fnmatch(rule->event, event->name, 0))
		return false;
	if (rule->needs_end && !span_end_of(event))
		return false;
	for (size_t i = 0; i < RULE_FIELDS && rule->fields[i]; i++) {
		ret->fields[i] = tcmd_event_find_field(event, rule->fields[i]);
		if (!ret->fields[i])
			return false;
	}
	ret->rule = rule;
	return true;
}

static const struct bound_rule *rule_for(struct timeline *timeline, const struct tcmd_event *event)
{
	struct map_entry *entry = map_put(&timeline->rules, (uintptr_t)event);

	if (entry && !entry->ptr) {
		entry->ptr = calloc(1, sizeof(struct bound_rule));
		for (size_t i = 0; entry->ptr && i < ARRAY_SIZE(rules); i++) {
			if (bind_rule(&rules[i], event, entry->ptr))
				break;
		}
	}
	return entry ? entry->ptr : NULL;
}

static void add_gap(struct timeline *timeline, const struct tcmd_record *record)
{
	char name[TIMELINE_NAME_BYTES] = "events lost";

	if (record->kind == TCMD_RECORD_DAMAGE)
		strcpy(name, "damaged data");
	else if (record->lost > 0)
		snprintf(name, sizeof(name), "%" PRId64 " events lost", record->lost);
	timeline_cut(timeline, record);
	timeline_instant(timeline, timeline_cpu_track(timeline, record, record->cpu, TRACK_CPU),
			 record, span_of(name));
}

void timeline_add(struct timeline *timeline, const struct tcmd_record *record)
{
	const char *name = "unknown event";

	timeline->last_ts = MAX(timeline->last_ts, record->ts);
	if (record->kind != TCMD_RECORD_EVENT) {
		add_gap(timeline, record);
		return;
	}
	if (record->event) {
		const struct bound_rule *bound = rule_for(timeline, record->event);

		if (!bound)
			timeline_fail(timeline);
		else if (bound->rule &&
			 bound->rule->draw(&(struct drawing){ timeline, record, bound->fields }))
			return;
		name = record->event->name;
	}
	timeline_instant(timeline, timeline_task_track(timeline, record, TRACK_EVENTS), record,
			 span_of(name));
}

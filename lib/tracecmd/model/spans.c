// SPDX-License-Identifier: MIT
/* The spans that nest within one thread: how they begin, end and are cut, and their own time. */
#include "model/private.h"

/* More than this many at once mean that their ends are not being recorded. */
#define MAX_OPEN_SPANS 512

static bool nest(enum span_kind a, enum span_kind b)
{
	return a == b || (span_is_interrupt(a) && span_is_interrupt(b));
}

static struct open_span *first_nesting(struct open_span *open, enum span_kind kind)
{
	while (open && !nest(open->kind, kind))
		open = open->outer;
	return open;
}

static bool has_marker(enum span_kind kind)
{
	return kind == SPAN_MARKER || kind == SPAN_ASYNC;
}

void span_fill(struct model *model, struct open_span *open, enum span_kind kind, uint64_t key)
{
	open->rule = model->rule;
	open->start_ts = model_now(model);
	open->key = key;
	open->serial = model->serial;
	open->cpu = model->event.record->cpu;
	open->kind = kind;
	open->passes |= model->event.passes;
	open->stack = NULL;
	if (model->opts.kept_spans & SPAN_BIT(kind)) {
		free(open->first);
		open->first = model_checked(model, copy_record(model->event.record));
	}
	if (model->owner)
		model->owner->spans[kind == SPAN_PAIR] = open;
	model->event.is_span_edge = true;
}

struct span span_describe(const struct open_span *open, struct task *task)
{
	/* Every member is named, or compilers would first clear it all, which costs more than the rest. */
	struct span span = {
		.interval = { open->start_ts, open->start_ts, ENDING_SEEN, false, open->passes },
		.kind = open->kind,
		.task = task,
		.cpu = open->cpu,
		.depth = open->depth,
		.has_start = true,
		.event = open->rule->event,
		.id = open->key,
		.text = NULL,
		.track = NULL,
		.is_compat = open->is_compat,
		.has_result = false,
		.result = 0,
		.off_cpu_time = UNKNOWN_TIME,
		.own_time = UNKNOWN_TIME,
		.stack = open->stack,
		.first = open->first,
		.last = NULL,
		.cookie = open->cookie,
		.outer_cookie = NULL,
		.is_global = false,
		.is_pinned = false,
	};

	if (span.kind == SPAN_IRQ) {
		span.text = open->handler;
	} else if (has_marker(span.kind) && open->marker) {
		const char *track = open->marker + strlen(open->marker) + 1;

		span.text = open->marker;
		span.track = *track ? track : NULL;
	} else if (span.kind == SPAN_TIMER || span.kind == SPAN_WORK || span.kind == SPAN_CALL) {
		span.id = open->function;
	}
	return span;
}

void span_announce(struct model *model, struct open_span *open, struct task *task)
{
	observers_for_each(each, model)
	{
		if (!(each->calls.begun_spans & SPAN_BIT(open->kind)))
			continue;

		struct span span = span_describe(open, task);
		const struct open_span *outer = first_nesting(open->outer, open->kind);

		span.outer_cookie = outer ? outer->cookie : NULL;
		span.interval.is_wanted =
			!task->is_left_out &&
			model_wants(model, open->start_ts, open->start_ts, open->cpu);
		open->cookie = each->calls.span_begins(each->calls.context, &span);
	}
}

void span_report(struct model *model, struct open_span *open, struct span *span, enum ending ending,
		 uint64_t end_ts)
{
	struct interval *interval = &span->interval;

	interval->ending = ending;
	interval->end_ts = MAX(end_ts, interval->start_ts);
	interval->is_wanted = !span->task->is_left_out &&
			      model_wants(model, interval->start_ts, interval->end_ts, span->cpu);
	if (ending == ENDING_SEEN) {
		interval->passes |= model->event.passes;
		span->last = model->event.record;
		span->has_result = model_has(model, ROLE_RESULT);
		span->result = model_number(model, ROLE_RESULT);
		model->event.is_span_edge = true;
		model->machine->end_ts[span->kind] = end_ts;
		if (open)
			open->rule->has_paired = true;
	}
	observers_for_each(each, model)
	{
		span->cookie = open && each->calls.begun_spans & SPAN_BIT(span->kind) ?
				       open->cookie :
				       NULL;
		if (each->spans & SPAN_BIT(span->kind))
			each->calls.span(each->calls.context, span);
	}
	if (open && has_marker(open->kind))
		free(open->marker);
	if (open)
		free(open->first);
}

uint64_t span_horizon(const struct model *model, const struct open_span *open)
{
	/* A marker needs no event to be enabled, so its end would have been recorded. */
	if (has_marker(open->kind))
		return model_now(model);
	return open->rule->has_paired ? model->machine->end_ts[open->kind] : open->start_ts;
}

struct open_span *spans_innermost(const struct thread *thread, enum span_kind kind)
{
	struct open_span *open = thread->spans;

	while (open && open->kind != kind)
		open = open->outer;
	return open;
}

static uint64_t off_cpu_time(const struct thread *thread, uint64_t now)
{
	return thread->off_cpu_time + (thread->kind == STATE_RUNNING ? 0 : now - thread->since);
}

static uint64_t less(uint64_t whole, uint64_t part)
{
	return whole - MIN(whole, part);
}

/* Return: the time that the span takes from the own time of its parent. */
static uint64_t share_time(struct model *model, struct thread *thread, const struct open_span *open,
			   struct span *span)
{
	uint64_t now = model_now(model), time = now - open->start_ts;

	/* Nothing is switched out within a hard interrupt. */
	if (open->kind == SPAN_IRQ)
		span->off_cpu_time = 0;
	else if (thread->known_since <= open->start_ts && thread->task->machine->has_switches)
		span->off_cpu_time = MIN(less(off_cpu_time(thread, now), open->off_cpu_mark), time);
	else
		return UNKNOWN_TIME;
	time -= span->off_cpu_time;
	/* Among calls, an interrupt shows as more calls. */
	if (!span_is_interrupt(open->kind) && open->kind != SPAN_CALL)
		time = less(time, thread->interrupt_time - open->interrupt_mark);
	if (!open->has_unknown_child)
		span->own_time = less(time, open->children_time);
	return time;
}

static void pause_interrupts(struct cpu *cpu, uint64_t now)
{
	cpu->interrupt_time = cpu_interrupt_time(cpu, now);
	cpu->is_in_interrupt = false;
}

/* @link points to the span. */
static void close_span(struct model *model, struct thread *thread, struct open_span **link,
		       enum ending ending, uint64_t end_ts)
{
	struct open_span *open = *link, *parent = first_nesting(open->outer, open->kind);
	struct span span = span_describe(open, thread->task);
	uint64_t time =
		ending == ENDING_SEEN ? share_time(model, thread, open, &span) : UNKNOWN_TIME;

	if (parent && time == UNKNOWN_TIME)
		parent->has_unknown_child = true;
	else if (parent)
		parent->children_time += time;
	if (!parent && span_is_interrupt(open->kind)) {
		struct cpu *cpu = &model->machine->cpus[open->cpu];

		thread->interrupt_time += time == UNKNOWN_TIME ? 0 : time;
		if (ending == ENDING_SEEN)
			pause_interrupts(cpu, end_ts);
		else if (!cpu->current || cpu->current == thread)
			cpu->is_in_interrupt = false;
	}
	thread->has_cut_calls |= open->kind == SPAN_CALL && ending != ENDING_SEEN;
	*link = open->outer;
	span_report(model, open, &span, ending, end_ts);
	slab_give_back(&model->spans, open);
}

void spans_cut(struct model *model, struct thread *thread, uint32_t topics, enum ending ending,
	       uint64_t ts)
{
	for (struct open_span **link = &thread->spans; *link;) {
		const struct open_span *open = *link;

		if (!(topics & TOPIC_OF(open->kind))) {
			link = &(*link)->outer;
			continue;
		}

		/* A thread that has not run since cannot have left a span. */
		bool is_off_cpu = thread->kind > STATE_RUNNING && open->rule->has_paired;
		uint64_t end_ts = is_off_cpu ? ts : MIN(ts, span_horizon(model, open));

		close_span(model, thread, link, ending, ending == ENDING_MISSING ? 0 : end_ts);
	}
}

void spans_close(struct model *model, struct open_span *open, enum ending ending)
{
	struct thread *thread = model->thread;
	struct open_span **link = &thread->spans;

	while (*link != open) {
		if (nest((*link)->kind, open->kind))
			close_span(model, thread, link, ENDING_MISSING, 0);
		else
			link = &(*link)->outer;
	}
	close_span(model, thread, link, ending, ending == ENDING_SEEN ? model_now(model) : 0);
}

void spans_restart(struct model *model, struct open_span *open, uint64_t key)
{
	span_fill(model, open, open->kind, key);
	open->off_cpu_mark = off_cpu_time(model->thread, open->start_ts);
	open->interrupt_mark = model->thread->interrupt_time;
}

struct open_span *spans_begin(struct model *model, enum span_kind kind, uint64_t key)
{
	struct thread *thread = model->thread;

	if (thread->spans && thread->spans->height == MAX_OPEN_SPANS)
		spans_cut(model, thread, UINT32_MAX, ENDING_MISSING, 0);

	struct open_span *parent = first_nesting(thread->spans, kind);
	struct open_span *open = model_checked(model, slab_alloc(&model->spans));

	if (!open)
		return NULL;
	open->outer = thread->spans;
	open->height = open->outer ? open->outer->height + 1 : 1;
	open->depth = parent ? parent->depth + 1 : 0;
	open->kind = kind;
	spans_restart(model, open, key);
	thread->spans = open;
	thread_watch(model->machine, thread);
	if (!parent && span_is_interrupt(kind)) {
		model->cpu->is_in_interrupt = true;
		model->cpu->interrupt_since = open->start_ts;
	}
	return open;
}

void spans_commit(struct model *model, struct open_span *open)
{
	struct thread *thread = model->thread;
	bool stays = span_is_interrupt(open->kind) || thread_is_on_cpu(thread);

	span_announce(model, open, thread->task);
	if (in_gap(model->machine, TOPIC_OF(open->kind), stays ? open->cpu : UNKNOWN_CPU))
		close_span(model, thread, &thread->spans, ENDING_GAP, 0);
}

void spans_end_alone(struct model *model, enum span_kind kind, uint64_t id, uint64_t length)
{
	uint64_t now = model_now(model);
	const struct open_span *parent = first_nesting(model->thread->spans, kind);
	struct span span = {
		.interval = { .start_ts = length <= now ? now - length : now },
		.kind = kind,
		.task = model->event.task,
		.cpu = model->event.record->cpu,
		.depth = parent ? parent->depth + 1U : 0,
		.has_start = length <= now,
		.event = model->rule->event,
		.id = id,
		.is_compat = model->thread->is_compat,
		.off_cpu_time = UNKNOWN_TIME,
		.own_time = UNKNOWN_TIME,
	};

	if (kind == SPAN_CALL && !parent)
		span.depth = (uint16_t)model_number(model, ROLE_DEPTH);
	span_report(model, NULL, &span, ENDING_SEEN, now);
}

void spans_switch(struct model *model, struct thread *prev, struct thread *next)
{
	struct machine_state *machine = model->machine;
	uint64_t now = model_now(model);

	if (unlikely(prev->spans && spans_innermost(prev, SPAN_IRQ)))
		spans_cut(model, prev, TOPICS_INTERRUPT, ENDING_MISSING, now);
	for (enum span_kind kind = SPAN_SYSCALL;
	     (machine->gap_count || machine->lacks_cpus) && kind < SPAN_BLOCK; kind++) {
		if ((machine->lacks_cpus && prev->task->pid) ||
		    in_gap(machine, TOPIC_OF(kind), UNKNOWN_CPU))
			spans_cut(model, prev, TOPIC_OF(kind), ENDING_GAP, now);
	}
	if (prev->followed && prev->task->pid && in_gap(machine, TOPIC_FOLLOWED, UNKNOWN_CPU))
		thread_lose_sight(model, prev, UNKNOWN_CPU, now);
	/* A real-time kernel preempts soft interrupts. */
	pause_interrupts(model->cpu, now);
	model->cpu->is_in_interrupt = first_nesting(next->spans, SPAN_SOFTIRQ);
	model->cpu->interrupt_since = now;
}

bool model_open_span(const struct task *task, uint32_t cpu, enum span_kind kind, struct span *ret)
{
	const struct thread *thread = thread_find(machine_state_of(task->machine), task->pid, cpu);
	const struct open_span *open =
		thread && thread->task == task ? spans_innermost(thread, kind) : NULL;

	if (open)
		*ret = span_describe(open, thread->task);
	return open;
}

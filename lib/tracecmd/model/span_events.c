// SPDX-License-Identifier: MIT
/* Which entry each exit belongs to: system calls, interrupts, timers, work items and calls. */
#include "event/syscall_names.h"
#include "model/private.h"

/* A probe's events do not give the number of their system call. */
#define NO_NUMBER ((uint64_t)INT64_MIN)
/* What rt_sigreturn() returns with, having put back the registers of another time. */
#define LOST_NUMBER ((uint64_t)-1)

/* "_openat", or "" for the events of raw_syscalls. */
static const char *call_in_name(const struct rule *rule)
{
	return rule->event->name +
	       strlen(rule->role == EVENT_ROLE_SYSCALL_ENTRY ? "sys_enter" : "sys_exit");
}

static uint64_t syscall_number(const struct model *model)
{
	return model_has(model, ROLE_ID) ? (uint64_t)model_number(model, ROLE_ID) : NO_NUMBER;
}

static bool is_same_call(const struct model *model, const struct open_span *open)
{
	const char *first = call_in_name(open->rule), *second = call_in_name(model->rule);
	uint64_t number = syscall_number(model);

	if (open->key != NO_NUMBER && number != NO_NUMBER)
		return open->key == number;
	return !*first || !*second || str_equal(first, second);
}

/* The events of raw_syscalls, syscalls and a probe may each show one entry or one exit. */
static uint8_t syscall_source(const struct rule *rule)
{
	return !*call_in_name(rule) ? 1 : rule->fields.of[ROLE_ID] ? 2 : 4;
}

void span_events_enter_syscall(struct model *model)
{
	struct thread *thread = model->thread;
	struct open_span *open = spans_innermost(thread, SPAN_SYSCALL);
	uint8_t source = syscall_source(model->rule);

	if (open && !(thread->syscall_sources & source) && is_same_call(model, open)) {
		thread->syscall_sources |= source;
		model->event.is_span_edge = true;
		/* The event with the name has the arguments too. */
		if (*call_in_name(model->rule))
			spans_restart(model, open,
				      open->key == NO_NUMBER ? syscall_number(model) : open->key);
		return;
	}
	if (open)
		spans_close(model, open, ENDING_MISSING);
	thread->syscall_sources = source;
	if ((open = spans_begin(model, SPAN_SYSCALL, syscall_number(model)))) {
		open->is_compat = thread->is_compat;
		spans_commit(model, open);
	}
}

static bool ends_call(const struct model *model, struct open_span *open)
{
	uint64_t number = syscall_number(model);
	struct exec_change change;

	if (open->key != NO_NUMBER && number != NO_NUMBER && open->key != number &&
	    syscall_is_renumbered_exec(open->rule->event->catalog, (int64_t)open->key,
				       (int64_t)number, &change)) {
		open->is_compat = change.was_compat;
		model->thread->is_compat = change.is_compat;
		return true;
	}
	if (number != LOST_NUMBER)
		return is_same_call(model, open);
	return !*call_in_name(open->rule) || strstr(call_in_name(open->rule), "sigreturn");
}

void span_events_exit_syscall(struct model *model)
{
	struct thread *thread = model->thread;
	struct open_span *open = spans_innermost(thread, SPAN_SYSCALL);
	uint8_t source = syscall_source(model->rule);

	if (!open && thread->syscall_sources && !(thread->syscall_sources & source)) {
		thread->syscall_sources |= source;
		model->event.is_span_edge = true;
		return;
	}
	if (unlikely(!thread->syscall_sources) && !thread->task->was_born &&
	    thread->task->first_ts <= model->window.to_ts)
		model->lone_exit_ts = model_now(model);
	thread->syscall_sources = source;
	if (open && ends_call(model, open))
		return spans_close(model, open, ENDING_SEEN);
	if (open)
		spans_close(model, open, ENDING_MISSING);
	spans_end_alone(model, SPAN_SYSCALL, syscall_number(model), UNKNOWN_TIME);
}

/* Interrupt 5 is not vector 5. */
static struct open_span *find_open(const struct model *model, enum span_kind kind, uint64_t key)
{
	for (struct open_span *open = model->thread->spans; open; open = open->outer) {
		if (open->kind == kind && open->key == key &&
		    str_equal(open->rule->event->system, model->rule->event->system))
			return open;
	}
	return NULL;
}

void span_events_enter(struct model *model, enum span_kind kind)
{
	uint64_t key = model_unsigned(model, ROLE_ID);
	/* None of these can run within itself, and the last two not within their own kind. */
	struct open_span *open = kind == SPAN_SOFTIRQ || kind == SPAN_WORK ?
					 spans_innermost(model->thread, kind) :
					 find_open(model, kind, key);

	if (open)
		spans_close(model, open, ENDING_MISSING);
	if (!(open = spans_begin(model, kind, key)))
		return;
	if (kind != SPAN_IRQ) {
		open->function = model_unsigned(model, ROLE_FUNCTION);
	} else if (model_has(model, ROLE_NAME)) {
		struct field_span name = model_string(model, ROLE_NAME);

		open->handler = model_intern(model, name.data, name.length);
	}
	spans_commit(model, open);
}

void span_events_exit(struct model *model, enum span_kind kind)
{
	uint64_t key = model_unsigned(model, ROLE_ID);
	struct open_span *open = find_open(model, kind, key);

	if (open)
		spans_close(model, open, ENDING_SEEN);
	else
		spans_end_alone(model, kind, kind == SPAN_TIMER || kind == SPAN_WORK ? 0 : key,
				UNKNOWN_TIME);
}

/* The tracer's depth is the key. Calls at least as deep as @depth must have returned. */
static struct open_span *unwind_calls(struct model *model, int64_t depth)
{
	struct open_span *open;

	while ((open = spans_innermost(model->thread, SPAN_CALL)) && (int64_t)open->key >= depth)
		spans_close(model, open, ENDING_MISSING);
	return open;
}

void span_events_call(struct model *model)
{
	int64_t depth = model_number(model, ROLE_DEPTH);

	unwind_calls(model, depth);

	struct open_span *open = spans_begin(model, SPAN_CALL, (uint64_t)depth);

	if (open) {
		open->function = model_unsigned(model, ROLE_FUNCTION);
		spans_commit(model, open);
	}
}

/* With a threshold the tracer writes only exits, and each has the times of its call. */
static uint64_t stored_length(const struct model *model)
{
	uint64_t start = model_unsigned(model, ROLE_START_TIME);
	uint64_t end = model_unsigned(model, ROLE_END_TIME);

	if (!start || end < start || model->thread->has_cut_calls ||
	    !tcmd_reader_ts_is_ns(model->machine->machine.reader))
		return UNKNOWN_TIME;
	return end - start;
}

void span_events_return(struct model *model)
{
	int64_t depth = model_number(model, ROLE_DEPTH);
	uint64_t function = model_unsigned(model, ROLE_FUNCTION);
	struct open_span *open = unwind_calls(model, depth + 1);

	if (open && (int64_t)open->key == depth && open->function == function)
		return spans_close(model, open, ENDING_SEEN);
	if ((open = unwind_calls(model, depth)))
		open->has_unknown_child = true;
	spans_end_alone(model, SPAN_CALL, function, open ? UNKNOWN_TIME : stored_length(model));
}

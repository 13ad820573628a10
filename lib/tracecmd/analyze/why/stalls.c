// SPDX-License-Identifier: MIT
#include "analyze/why/stalls.h"

#include <linux/futex.h>

/* How the C library and Rust mark a mutex that someone is waiting for. */
#define CONTENDED 2

enum call_class {
	CALL_EVENTS, /* waits for whatever comes, as one with nothing to do does; or is unknown */
	CALL_LOCK,
	CALL_CHILD,
	CALL_DATA,
};

void stall_signs_take_call(struct stall_signs *signs, const struct model_event *entry)
{
	const struct tcmd_field *field = entry->fields->of[ROLE_ARGUMENTS];

	if (!field)
		return;

	struct field_span all = field_elements(field, entry->record->data, entry->record->size);
	int operation = (int)field_element(field, all, 1), command = operation & FUTEX_CMD_MASK;

	signs->may_lock = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2 ||
			  ((command == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET_PRIVATE) &&
			   (uint32_t)field_element(field, all, 2) == CONTENDED);
}

static enum call_class class_of(const char *call, const struct stall_signs *signs)
{
	static const struct {
		const char *prefix;
		enum call_class class;
	} classes[] = {
		{ "read", CALL_DATA },	 { "write", CALL_DATA },      { "recv", CALL_DATA },
		{ "send", CALL_DATA },	 { "pread", CALL_DATA },      { "pwrite", CALL_DATA },
		{ "splice", CALL_DATA }, { "open", CALL_DATA },	      { "msgsnd", CALL_DATA },
		{ "semop", CALL_DATA },	 { "semtimedop", CALL_DATA }, { "wait", CALL_CHILD },
		{ "vfork", CALL_CHILD }, { "clone", CALL_CHILD },     { "flock", CALL_LOCK },
		{ "fcntl", CALL_LOCK },	 { "connect", CALL_LOCK },
	};

	if (!call)
		return CALL_EVENTS;
	if (str_has_prefix(call, "futex"))
		return signs->may_lock ? CALL_LOCK : CALL_EVENTS;
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		if (*call == *classes[i].prefix && str_has_prefix(call, classes[i].prefix))
			return classes[i].class;
	}
	return CALL_EVENTS;
}

static enum stall judge_sleep(const struct stall_signs *signs, const struct stall_signs *waker,
			      const struct thread_state *state, const struct log_entry *entry,
			      bool is_in_span)
{
	enum call_class class = class_of(entry->call, signs);
	enum stall stall = class == CALL_CHILD && !is_in_span ? STALL_FOR_CHILD : STALL_PLAIN;

	/* Some kernel threads pause in state D. */
	if (state->kind == STATE_BLOCKED)
		return entry->call || entry->cause != CAUSE_TIMER ? stall : STALL_NONE;
	if (state->letter != 'S' || entry->cause == CAUSE_TIMER)
		return STALL_NONE;
	if (class == CALL_LOCK || entry->cause == CAUSE_DISK ||
	    (is_in_span && entry->cause != CAUSE_UNENDED))
		return stall;
	if (!waker || waker->busy_since > entry->start_ts + interval_length(&state->interval) / 2)
		return STALL_NONE;
	if (class != CALL_EVENTS)
		return stall;
	if (!signs->woken || (signs->woken != state->wakeup->waker && signs->woken != waker->waker))
		return STALL_NONE;
	return state->wakeup->waker->parent == state->task ? STALL_FOR_CHILD : STALL_PLAIN;
}

enum stall stall_judge(struct stall_signs *signs, const struct stall_signs *waker,
		       const struct thread_state *state, const struct log_entry *entry,
		       bool is_in_span)
{
	bool is_first = !signs->has_waited;

	signs->has_waited = true;
	if (state->kind == STATE_RUNNABLE) {
		/* It is new, or its sleep began before the trace. */
		if (is_first && state->wakeup)
			signs->busy_since = waker ? waker->busy_since : state->interval.start_ts;
		return STALL_PLAIN;
	}

	enum stall stall = state->kind == STATE_UNKNOWN ?
				   STALL_NONE :
				   judge_sleep(signs, waker, state, entry, is_in_span);

	if (waker && waker->busy_since > entry->start_ts)
		signs->busy_since = waker->busy_since;
	else if (!waker && entry->cause != CAUSE_DISK)
		signs->busy_since = entry->end_ts;
	signs->waker = waker ? state->wakeup->waker : NULL;
	signs->woken = NULL;
	return stall;
}

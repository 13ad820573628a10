// SPDX-License-Identifier: MIT
#include "analyze/latency/kinds.h"

#include <strings.h>

#include "base/error.h"
#include "private/analysis.h"
#include "private/parse.h"

const struct latency_kind_info latency_kinds[] = {
	{ "wakeup", 0, "Wake-up latency, from the wake-up to running", "record with -e sched" },
	{ "syscall", SPAN_BIT(SPAN_SYSCALL), "System call latency, from entry to exit",
	  "record with -e syscalls", .includes_work = true },
	{ "irq", SPAN_BIT(SPAN_IRQ), "Interrupt latency, the time in the handler",
	  "record with -e irq" },
	{ "softirq", SPAN_BIT(SPAN_SOFTIRQ), "Soft interrupt latency, the time in the handler",
	  "record with -e irq" },
	{ "block", SPAN_BIT(SPAN_BLOCK), "Block latency, from issue to completion",
	  "record with -e block" },
	{ "timer", 0, "Timer latency, from the due time to running",
	  "record with -e timer -e sched, or -p timerlat -e osnoise" },
	{ "function", SPAN_BIT(SPAN_CALL), "Function latency, from entry to return",
	  "record with -p function_graph", .includes_work = true },
	{ "marker", SPAN_BIT(SPAN_MARKER) | SPAN_BIT(SPAN_ASYNC),
	  "Marker latency, from begin to end", "write B|PID|NAME and E to trace_marker" },
	{ "workqueue", SPAN_BIT(SPAN_WORK), "Workqueue latency, the time in a work item",
	  "record with -e workqueue", .includes_work = true },
	{ "pair", SPAN_BIT(SPAN_PAIR), "Pair latency, from one event to another",
	  "name the two with --pair" },
};

const char *tcmd_latency_kind_name(size_t index)
{
	return index < LATENCY_KINDS ? latency_kinds[index].name : NULL;
}

struct tcmd_error *latency_kind_find(const char *name, enum latency_kind *ret)
{
	struct tcmd_nearest nearest = { .wanted = name };

	for (*ret = 0; *ret < LATENCY_KINDS; ++*ret) {
		if (strcasecmp(name, latency_kinds[*ret].name) == 0)
			return NULL;
		tcmd_nearest_offer(&nearest, latency_kinds[*ret].name);
	}
	return error_new(INVALID, "'%s' is no kind of latency%s", name,
			 tcmd_nearest_hint(&nearest));
}

bool latency_of_state(const struct thread_state *state, struct latency *ret)
{
	if (state->kind != STATE_RUNNABLE || !state->wakeup)
		return false;
	*ret = (struct latency){ LATENCY_WAKEUP,
				 &state->interval,
				 state->task,
				 interval_length(&state->interval),
				 state->cpu == UNKNOWN_CPU ? state->next_cpu : state->cpu,
				 .wait = state };
	return true;
}

bool latency_of_span(const struct span *span, struct latency *ret)
{
	enum latency_kind kind = 0;

	while (kind < LATENCY_KINDS && !(latency_kinds[kind].spans & SPAN_BIT(span->kind)))
		kind++;
	if (kind == LATENCY_KINDS || !span->has_start)
		return false;
	*ret = (struct latency){ kind,	     &span->interval,
				 span->task, interval_length(&span->interval),
				 span->cpu,  .span = span };
	if (span_is_interrupt(span->kind) && span->off_cpu_time != UNKNOWN_TIME)
		ret->time -= span->off_cpu_time;
	return true;
}

struct latency latency_of_timer(const struct timer_wait *timer)
{
	return (struct latency){ LATENCY_TIMER,	   &timer->interval,
				 timer->task,	   interval_length(&timer->interval),
				 timer->queue_cpu, .timer = timer };
}

const char *latency_source(struct model *model, const struct latency *latency)
{
	if (latency->span)
		return model_span_name(model, latency->span);
	return latency->timer ? latency->timer->name : NULL;
}

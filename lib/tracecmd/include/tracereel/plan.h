/* SPDX-License-Identifier: MIT */
/*
 * A plan says what the kernel should trace. It is plain data: building one
 * needs no rights and touches nothing. Whatever runs a plan checks all of it
 * against the running kernel before making the first change.
 *
 * Settings are added in command-line order and spelt as on the command line.
 * One thread at a time may change a plan; any number may run a finished one.
 */
#ifndef TRACEREEL_PLAN_H
#define TRACEREEL_PLAN_H

#include <tracereel/base.h>

TCMD_BEGIN_DECLS

struct tcmd_plan;

/* Keys shown without an argument take a NULL value. */
enum tcmd_plan_key {
	/* These apply to the latest TCMD_PLAN_BUFFER; before any, to the top buffer. */
	TCMD_PLAN_BUFFER = 1, /* -B NAME; "" returns to the top buffer */
	TCMD_PLAN_EVENT, /* -e SYSTEM, EVENT, SYSTEM:EVENT, a glob or "all" */
	TCMD_PLAN_FILTER, /* -f FILTER, for the latest event */
	TCMD_PLAN_TRIGGER, /* -R TRIGGER, for the latest event */
	TCMD_PLAN_NEGATE, /* -v: later events are left out */
	TCMD_PLAN_TRACER, /* -p NAME */
	TCMD_PLAN_FUNCTION, /* -l GLOB or regular expression */
	TCMD_PLAN_NOTRACE, /* -n GLOB or regular expression */
	TCMD_PLAN_GRAPH_FUNCTION, /* -g GLOB */
	TCMD_PLAN_MODULE, /* --module NAME */
	TCMD_PLAN_GRAPH_DEPTH, /* --max-graph-depth N */
	TCMD_PLAN_FUNCTION_STACKS, /* --func-stack */
	TCMD_PLAN_NO_FUNCTION_TRACE, /* -d */
	TCMD_PLAN_STACKS, /* -T */
	TCMD_PLAN_OPTION, /* -O [no]NAME */
	TCMD_PLAN_CLOCK, /* -C NAME; also the default of the other buffers */
	TCMD_PLAN_BUFFER_SIZE, /* -b SIZE per CPU; a bare number is KiB */
	TCMD_PLAN_SUBBUF_SIZE, /* --subbuf-size SIZE; a bare number is KiB */
	TCMD_PLAN_CPUMASK, /* -M HEX, or -1 for all */
	TCMD_PLAN_PID, /* -P PID[,PID]... */
	TCMD_PLAN_SQL, /* --sql [NAME=]STATEMENT */
	TCMD_PLAN_PROBE, /* --probe SPEC */
	TCMD_PLAN_TRIGGER_EVENT, /* names an event for triggers, and leaves it on or off as it is */
	TCMD_PLAN_EXCLUDED_PID, /* PID[,PID]... that are never traced */
	TCMD_PLAN_PROCESS, /* --process PID|NAME[,PID|NAME]... */
	TCMD_PLAN_CGROUP, /* --cgroup PATH */
	TCMD_PLAN_PURPOSE, /* --for why, latency, io or cpu; several with commas between */

	/* These apply to the whole plan. */
	TCMD_PLAN_ONLY_COMMAND = 64, /* -F */
	TCMD_PLAN_CHILDREN, /* -c */
	TCMD_PLAN_IGNORE_MISSING, /* -i */
	TCMD_PLAN_KEEP, /* -k: leave the set-up in place afterwards */
	TCMD_PLAN_ON_TOP, /* -K: add to the present set-up */
	TCMD_PLAN_FORCE, /* --force: take a buffer that someone else is using */
	TCMD_PLAN_NO_FTRACE, /* -D */
	TCMD_PLAN_TRACE_RECORDER, /* --no-filter */
	TCMD_PLAN_ALL_FORMATS, /* -a */
	TCMD_PLAN_CMDLINES_SIZE, /* --cmdlines-size N */
	TCMD_PLAN_DYNAMIC_EVENT, /* --dynamic-event LINE, as in dynamic_events */
};

/* Makes an empty plan. */
TCMD_API struct tcmd_error *tcmd_plan_create(struct tcmd_plan **ret);

/* Accepts NULL. */
TCMD_API void tcmd_plan_destroy(struct tcmd_plan *plan);

/**
 * tcmd_plan_add - append one setting
 *
 * @value is copied. Only its syntax is checked here; on failure the plan is
 * unchanged.
 */
TCMD_API struct tcmd_error *tcmd_plan_add(struct tcmd_plan *plan, enum tcmd_plan_key key,
					  const char *value);

TCMD_END_DECLS

#endif

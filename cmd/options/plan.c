// SPDX-License-Identifier: MIT
#include "options/plan.h"

struct tcmd_error *plan_args_finish(struct plan_args *args)
{
	return args->plan ? NULL : tcmd_plan_create(&args->plan);
}

void plan_args_deinit(struct plan_args *args)
{
	tcmd_plan_destroy(args->plan);
	*args = (struct plan_args){};
}

struct tcmd_error *plan_args_add(void *context, const struct cli_option *option, const char *value)
{
	enum tcmd_plan_key key = (enum tcmd_plan_key)option->tag;
	struct plan_args *args = context;

	if (key == TCMD_PLAN_BUFFER)
		args->current = NULL;
	if (args->current && key != TCMD_PLAN_ONLY_COMMAND && key != TCMD_PLAN_KEEP)
		return tcmd_plan_add(args->current, key, value);
	return plan_args_finish(args) ?: tcmd_plan_add(args->plan, key, value);
}

#define SETS(key) CLI_CALL(plan_args_add), .tag = TCMD_PLAN_##key

const struct cli_option plan_options[] = {
	{ 'e', NULL, "EVENT", "trace an event, a system, a glob or 'all'", SETS(EVENT) },
	{ 'f', NULL, "FILTER", "filter the event before it", SETS(FILTER) },
	{ 'R', NULL, "TRIGGER", "add a trigger to the event before it", SETS(TRIGGER),
	  .rare = true },
	{ 'v', NULL, NULL, "leave out the events that follow", SETS(NEGATE), .rare = true },
	{ 'i', NULL, NULL, "skip events that the kernel lacks", SETS(IGNORE_MISSING),
	  .rare = true },
	{ 'p', NULL, "TRACER", "run a tracer, such as function_graph", SETS(TRACER) },
	{ 'l', NULL, "FUNCTION", "trace only these functions", SETS(FUNCTION) },
	{ 'g', NULL, "FUNCTION", "graph only what these functions call", SETS(GRAPH_FUNCTION) },
	{ 'n', NULL, "FUNCTION", "never trace these functions", SETS(NOTRACE), .rare = true },
	{ 'F', NULL, NULL, "trace only the command", SETS(ONLY_COMMAND) },
	{ 'P', NULL, "PID", "trace only this task", SETS(PID) },
	{ 'c', NULL, NULL, "with -F or -P, follow children too", SETS(CHILDREN) },
	{ 'T', NULL, NULL, "add a kernel stack to each event", SETS(STACKS), .rare = true },
	{ 'O', NULL, "OPTION", "set a tracing option; noOPTION clears it", SETS(OPTION),
	  .rare = true },
	{ 'C', NULL, "CLOCK", "stamp events with this clock", SETS(CLOCK), .rare = true },
	{ 'b', NULL, "SIZE", "buffer size per CPU (default unit: KiB)", SETS(BUFFER_SIZE) },
	{ 'M', NULL, "MASK", "trace these CPUs: a hexadecimal mask, or -1", SETS(CPUMASK),
	  .rare = true },
	{ 'B', NULL, "NAME", "send what follows to this buffer", SETS(BUFFER), .rare = true },
	{ 'k', NULL, NULL, "keep the set-up afterwards", SETS(KEEP), .rare = true },
	{ 'K', NULL, NULL, "add to the present set-up", SETS(ON_TOP), .rare = true },
	{ 'd', NULL, NULL, "no function tracing in latency tracers", SETS(NO_FUNCTION_TRACE),
	  .rare = true },
	{ 'D', NULL, NULL, "no function tracing anywhere in the kernel", SETS(NO_FTRACE),
	  .rare = true },
	{ 'a', NULL, NULL, "store the formats of all events", SETS(ALL_FORMATS), .rare = true },
	{ 0, "probe", "SPEC", "add a probe, such as kprobe:vfs_read", SETS(PROBE), .rare = true },
	{ 0, "sql", "STATEMENT", "add a histogram, or NAME=a synthetic event", SETS(SQL),
	  .rare = true },
	{ 0, "dynamic-event", "LINE", "define an event as in dynamic_events", SETS(DYNAMIC_EVENT),
	  .rare = true },
	{ 0, "module", "NAME", "limit -l and -n to this module", SETS(MODULE), .rare = true },
	{ 0, "func-stack", NULL, "add a stack to each function of -l", SETS(FUNCTION_STACKS),
	  .rare = true },
	{ 0, "max-graph-depth", "N", "graph calls only this deep", SETS(GRAPH_DEPTH),
	  .rare = true },
	{ 0, "subbuf-size", "SIZE", "size of the buffer's pages", SETS(SUBBUF_SIZE), .rare = true },
	{ 0, "cmdlines-size", "N", "task names that the kernel keeps", SETS(CMDLINES_SIZE),
	  .rare = true },
	{ 0, "no-filter", NULL, "trace the recorder's own threads too", SETS(TRACE_RECORDER),
	  .rare = true },
	{ 0, "force", NULL, "take over a buffer that is in use", SETS(FORCE), .rare = true },
	{},
};

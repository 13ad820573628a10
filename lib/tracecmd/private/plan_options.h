/* SPDX-License-Identifier: MIT */
/* The options that say what to trace: on the command line, and from a recorder to an agent. */
#ifndef PRIVATE_PLAN_OPTIONS_H
#define PRIVATE_PLAN_OPTIONS_H

#include <tracereel/plan.h>

enum plan_option_flag {
	PLAN_RARE = 1 << 0, /* left out of -h */
	/*
	 * An agent takes it from a peer, so its spelling is part of the protocol. It must not run
	 * a command, name a path or outlast the recording.
	 */
	PLAN_PEER = 1 << 1,
};

/* X(key after TCMD_PLAN_, letter or 0, long name or NULL, value's name or NULL, flags, help) */
#define PLAN_OPTIONS(X)                                                                           \
	X(PURPOSE, 0, "for", "why|latency|io|cpu", PLAN_PEER, "trace what that question needs")   \
	X(EVENT, 'e', NULL, "EVENT", PLAN_PEER, "trace an event, a system, a glob or 'all'")      \
	X(FILTER, 'f', NULL, "FILTER", PLAN_PEER, "filter the event before it")                   \
	X(TRIGGER, 'R', NULL, "TRIGGER", PLAN_RARE | PLAN_PEER,                                   \
	  "add a trigger to the event before it")                                                 \
	X(NEGATE, 'v', NULL, NULL, PLAN_RARE | PLAN_PEER, "leave out the events that follow")     \
	X(IGNORE_MISSING, 'i', NULL, NULL, PLAN_RARE | PLAN_PEER,                                 \
	  "skip events that the kernel lacks")                                                    \
	X(TRACER, 'p', NULL, "TRACER", PLAN_PEER, "run a tracer, such as function_graph")         \
	X(FUNCTION, 'l', NULL, "FUNCTION", PLAN_PEER, "trace only these functions")               \
	X(GRAPH_FUNCTION, 'g', NULL, "FUNCTION", PLAN_RARE | PLAN_PEER,                           \
	  "graph only what these functions call")                                                 \
	X(NOTRACE, 'n', NULL, "FUNCTION", PLAN_RARE | PLAN_PEER, "never trace these functions")   \
	X(ONLY_COMMAND, 'F', NULL, NULL, 0, "trace only the command")                             \
	X(PID, 'P', NULL, "PID", PLAN_PEER, "trace only this thread")                             \
	X(PROCESS, 0, "process", "PID|NAME", PLAN_PEER,                                           \
	  "trace only this process, and what it starts")                                          \
	X(CGROUP, 0, "cgroup", "PATH", 0, "trace only this cgroup and those below it")            \
	X(CHILDREN, 'c', NULL, NULL, PLAN_PEER, "with -F or -P, follow children too")             \
	X(STACKS, 'T', NULL, NULL, PLAN_RARE | PLAN_PEER, "add a kernel stack to each event")     \
	X(OPTION, 'O', NULL, "OPTION", PLAN_RARE | PLAN_PEER,                                     \
	  "set a tracing option; noOPTION clears it")                                             \
	X(CLOCK, 'C', NULL, "CLOCK", PLAN_RARE | PLAN_PEER, "stamp events with this clock")       \
	X(BUFFER_SIZE, 'b', NULL, "SIZE", PLAN_PEER, "buffer size per CPU (default unit: KiB)")   \
	X(CPUMASK, 'M', NULL, "MASK", PLAN_RARE | PLAN_PEER,                                      \
	  "trace these CPUs: a hexadecimal mask, or -1")                                          \
	X(BUFFER, 'B', NULL, "NAME", PLAN_RARE | PLAN_PEER, "send what follows to this buffer")   \
	X(KEEP, 'k', NULL, NULL, PLAN_RARE, "keep the set-up afterwards")                         \
	X(ON_TOP, 'K', NULL, NULL, PLAN_RARE, "add to the present set-up")                        \
	X(NO_FUNCTION_TRACE, 'd', NULL, NULL, PLAN_RARE | PLAN_PEER,                              \
	  "no function tracing in latency tracers")                                               \
	X(NO_FTRACE, 'D', NULL, NULL, PLAN_RARE, "no function tracing anywhere in the kernel")    \
	X(ALL_FORMATS, 'a', NULL, NULL, PLAN_RARE | PLAN_PEER, "store the formats of all events") \
	X(PROBE, 0, "probe", "SPEC", PLAN_RARE, "add a probe, such as kprobe:vfs_read")           \
	X(SQL, 0, "sql", "STATEMENT", PLAN_RARE, "add a histogram, or NAME=a synthetic event")    \
	X(DYNAMIC_EVENT, 0, "dynamic-event", "LINE", PLAN_RARE,                                   \
	  "define an event as in dynamic_events")                                                 \
	X(MODULE, 0, "module", "NAME", PLAN_RARE | PLAN_PEER, "limit -l and -n to this module")   \
	X(FUNCTION_STACKS, 0, "func-stack", NULL, PLAN_RARE | PLAN_PEER,                          \
	  "add a stack to each function of -l")                                                   \
	X(GRAPH_DEPTH, 0, "max-graph-depth", "N", PLAN_RARE | PLAN_PEER,                          \
	  "graph calls only this deep")                                                           \
	X(SUBBUF_SIZE, 0, "subbuf-size", "SIZE", PLAN_RARE | PLAN_PEER,                           \
	  "size of the buffer's pages")                                                           \
	X(CMDLINES_SIZE, 0, "cmdlines-size", "N", PLAN_RARE | PLAN_PEER,                          \
	  "task names that the kernel keeps")                                                     \
	X(TRACE_RECORDER, 0, "no-filter", NULL, PLAN_RARE | PLAN_PEER,                            \
	  "trace the recorder's own threads too")                                                 \
	X(FORCE, 0, "force", NULL, PLAN_RARE, "take over a buffer that is in use")

#endif

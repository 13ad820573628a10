/* SPDX-License-Identifier: MIT */
/* The inside of a plan: what was asked for, not yet matched against a kernel. */
#ifndef TRACEFS_PLAN_H
#define TRACEFS_PLAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tracereel/plan.h>

#include "tracefs/names.h"

struct plan_event {
	char *pattern;
	char *filter; /* NULL: none */
	struct names triggers;
	bool negated; /* left off, though its triggers are set */
	bool optional; /* no error if the kernel lacks it */
};

struct plan_buffer {
	char *name;   /* "" for the top buffer */
	bool negated; /* `set -v -B`: to be deleted */
	struct plan_event *events;
	size_t nr_events;
	char *tracer, *clock, *cpumask, *module, *graph_depth; /* NULL: not given */
	struct names functions, notrace, graph_functions, options, pids, sql, probes;
	uint64_t size_kib, subbuf_kib; /* 0: not given */
	bool function_stacks, children;
};

struct tcmd_plan {
	struct plan_buffer *buffers; /* the first is always the top buffer */
	size_t nr_buffers;
	size_t current; /* the buffer that the next setting goes to */
	bool negating;

	struct names dynamic_events; /* created in this order, removed in reverse */
	unsigned int cmdlines_size;
	bool only_command, children, ignore_missing, keep, on_top, force, no_ftrace;
	bool trace_recorder, all_formats;
};

/* A deep copy, for adding to a plan that the caller only lent. */
struct tcmd_error *plan_copy(const struct tcmd_plan *plan, struct tcmd_plan **ret);

/* Whether the plan enables no event, tracer, probe or trigger in any buffer. */
bool plan_is_empty(const struct tcmd_plan *plan);

/* Whether anything at all was asked of @buffer. */
bool plan_buffer_is_used(const struct plan_buffer *buffer);

/**
 * plan_add_remote_words - add stock option words that came from a peer
 *
 * Takes only options that select what is traced, as getopt would read them
 * ("-e", "sched", "-esched", "--module=snd"). Anything else, such as a command,
 * a path, -k or --force, is refused by name.
 */
struct tcmd_error *plan_add_remote_words(struct tcmd_plan *plan, size_t count,
					 const char *const *words);

/* The reverse, for sending a plan to an agent: appends stock option words to @words. */
struct tcmd_error *plan_to_words(const struct tcmd_plan *plan, struct names *words);

#endif

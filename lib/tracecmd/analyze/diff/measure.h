/* SPDX-License-Identifier: MIT */
/*
 * One named thing in one trace, such as the calls of read() or a task's time on a CPU. It is kept
 * in parts, since how much those differ tells how much of a change is noise.
 */
#ifndef ANALYZE_DIFF_MEASURE_H
#define ANALYZE_DIFF_MEASURE_H

#include "analyze/distribution.h"
#include "analyze/latency/kinds.h"
#include "base/vec.h"
#include "model/model.h"

/* When there would be more, each two become one. */
#define MAX_PARTS 24

/* The kinds of latency come first, and the states have the order of enum state_kind. */
enum {
	MEASURE_RUNNING = LATENCY_KINDS,
	MEASURE_RUNNABLE,
	MEASURE_SLEEPING,
	MEASURE_BLOCKED,
	MEASURE_SAMPLE,
	MEASURE_EVENT,
	MEASURE_KINDS,
};

static inline bool kind_is_latency(uint64_t kind)
{
	return kind < LATENCY_KINDS;
}

/* These are waits of a task that wants to run, and so go by its name. */
static inline bool kind_is_delay(uint64_t kind)
{
	return kind == LATENCY_WAKEUP || kind == LATENCY_TIMER;
}

static inline bool kind_is_state(uint64_t kind)
{
	return kind >= MEASURE_RUNNING && kind <= MEASURE_BLOCKED;
}

const char *measure_kind_name(uint64_t kind);

struct moment {
	const struct machine *machine; /* NULL if there is none */
	struct window window;
	uint32_t cpu; /* UNKNOWN_CPU for all */
};

struct measure {
	struct measure_key {
		uint64_t kind;
		uint64_t name; /* interned; 0 for all of the kind together */
	} key;
	uint64_t count;
	uint64_t slices
		[MAX_PARTS]; /* a count, or for a state the time, in each slice of the trace */
	/* A latency's values, in order, of which each batch but the last has 2^batch_bits. */
	VEC(struct distribution) batches;
	uint8_t batch_bits;
	uint64_t calls; /* of running: the system calls and marker spans of those tasks */
	uint64_t unseen_time; /* that tasks may have slept before their first events */
	bool is_unknown; /* the trace shows only some of it */
	struct moment moment; /* the longest, or else the first */
};

void measure_deinit(struct measure *measure);

/* False without memory. */
bool measure_add_duration(struct measure *measure, uint64_t duration);

/* Makes each slice twice as long. */
void measure_join_slices(struct measure *measure);

/* Adds all the batches to @ret. False without memory. */
bool measure_durations(const struct measure *measure, struct distribution *ret);

#endif

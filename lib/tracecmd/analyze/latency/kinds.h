/* SPDX-License-Identifier: MIT */
/* The kinds of latency, and which of the model's states, spans and timers each of them is. */
#ifndef ANALYZE_LATENCY_KINDS_H
#define ANALYZE_LATENCY_KINDS_H

#include "model/model.h"

enum latency_kind {
	LATENCY_WAKEUP,
	LATENCY_SYSCALL,
	LATENCY_IRQ,
	LATENCY_SOFTIRQ,
	LATENCY_BLOCK,
	LATENCY_TIMER,
	LATENCY_FUNCTION,
	LATENCY_MARKER,
	LATENCY_WORKQUEUE,
	LATENCY_PAIR,
	LATENCY_KINDS,
};

struct latency_kind_info {
	const char *name;
	uint32_t spans; /* the SPAN_BIT()s that it is made of */
	const char *title;
	const char *advice; /* how to get it into a trace */
	bool includes_work; /* and chosen sleep, so that a long one need be no fault */
};

extern const struct latency_kind_info latency_kinds[LATENCY_KINDS];

struct tcmd_error *latency_kind_find(const char *name, enum latency_kind *ret);

/* One latency. Its pointers last for the observer's call, and one of the last three is set. */
struct latency {
	enum latency_kind kind;
	const struct interval *interval;
	struct task *task;
	uint64_t time; /* so far, unless the interval's end was seen */
	uint32_t cpu; /* may be UNKNOWN_CPU */
	const struct thread_state *wait;
	const struct span *span;
	const struct timer_wait *timer;
};

/* These return false for what is no latency. */
bool latency_of_state(const struct thread_state *state, struct latency *ret);
bool latency_of_span(const struct span *span, struct latency *ret);
struct latency latency_of_timer(const struct timer_wait *timer);

/* The call, handler, device or the like, as an interned name. NULL for a wake-up. */
const char *latency_source(struct model *model, const struct latency *latency);

#endif

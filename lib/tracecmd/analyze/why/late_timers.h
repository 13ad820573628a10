/* SPDX-License-Identifier: MIT */
/* A sleep that a timer ends looks intended. These are the timers that fired long after they were due. */
#ifndef ANALYZE_WHY_LATE_TIMERS_H
#define ANALYZE_WHY_LATE_TIMERS_H

#include "analyze/why/walk.h"

#define MAX_LATE_TIMERS 256

struct late_timer {
	const struct task *task;
	struct window when; /* from the due time until it fired */
};

/* Those that were most late. Start from all zeros. */
struct late_timers {
	struct late_timer all[MAX_LATE_TIMERS];
	size_t least; /* the position of the one that is to give way next */
};

void late_timers_take(struct late_timers *timers, const struct timer_wait *wait,
		      struct window window);

/* Makes *@worst the most late of itself and the timers that take more than @least_ns of @explanation. */
void late_timers_find(const struct late_timers *timers, struct explanation *explanation,
		      uint64_t least_ns, struct late_timer *worst);

#endif

// SPDX-License-Identifier: MIT
#include "analyze/why/late_timers.h"

/* Waking an idle CPU can take nearly as long. */
#define LEAST_LATENESS_NS NS_PER_MS

void late_timers_take(struct late_timers *timers, const struct timer_wait *wait,
		      struct window window)
{
	struct window when = { wait->interval.start_ts, wait->fired_ts };
	struct late_timer *all = timers->all;

	if (wait->has_no_timer || when.to_ts == UNKNOWN_TIME || when.to_ts < when.from_ts ||
	    when.to_ts < window.from_ts || when.from_ts > window.to_ts ||
	    window_length(when) <= MAX(LEAST_LATENESS_NS, window_length(all[timers->least].when)))
		return;
	all[timers->least] = (struct late_timer){ wait->task, when };
	for (size_t i = 0; i < MAX_LATE_TIMERS; i++) {
		if (window_length(all[i].when) < window_length(all[timers->least].when))
			timers->least = i;
	}
}

void late_timers_find(const struct late_timers *timers, struct explanation *explanation,
		      uint64_t least_ns, struct late_timer *worst)
{
	const struct part *leaf;

	group_by_for_each(leaf, &explanation->leaves) {
		for (size_t i = 0; leaf->key.cause == CAUSE_TIMER && i < MAX_LATE_TIMERS; i++) {
			const struct late_timer *timer = &timers->all[i];
			struct window both = { MAX(timer->when.from_ts, leaf->longest.from_ts),
					       MIN(timer->when.to_ts, leaf->longest.to_ts) };

			if (timer->task == part_task(leaf) &&
			    both.from_ts + least_ns < both.to_ts &&
			    window_length(timer->when) > window_length(worst->when))
				*worst = *timer;
		}
	}
}

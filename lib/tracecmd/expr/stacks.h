/* SPDX-License-Identifier: MIT */
/*
 * A stack passes a filter with its event, which is the last of the same context level on its CPU:
 * interrupts may come between the two. So a CPU has a set of levels whose last event passed.
 */
#ifndef EXPR_STACKS_H
#define EXPR_STACKS_H

#include "event/event.h"
#include "expr/match.h"

static inline bool event_is_stack(const struct tcmd_event *event)
{
	return event &&
	       (event->role == EVENT_ROLE_KERNEL_STACK || event->role == EVENT_ROLE_USER_STACK);
}

/* The level of a record, as a member of such a set. */
static inline uint8_t level_bit(uint8_t common_flags)
{
	return (uint8_t)(1 << context_level_of(common_flags));
}

/* Whether a CPU's next record passes. Empty @passed_levels where records were lost or skipped. */
static inline bool passes_with_stacks(uint8_t *passed_levels, const struct tcmd_event *event,
				      uint8_t common_flags, enum filter_verdict verdict)
{
	uint8_t level = level_bit(common_flags);

	if (event_is_stack(event))
		return verdict == FILTER_PASS ||
		       (verdict == FILTER_MISS && (*passed_levels & level));
	*passed_levels = verdict == FILTER_PASS ? *passed_levels | level : *passed_levels & ~level;
	return verdict == FILTER_PASS;
}

#endif

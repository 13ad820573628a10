/* SPDX-License-Identifier: MIT */
/* Events that come in pairs, known by the kernel's habits of naming. */
#ifndef ANALYZE_SPAN_H
#define ANALYZE_SPAN_H

#include "event/catalog.h"

enum span_edge {
	SPAN_NONE,
	SPAN_START,
	SPAN_END,
};

/* Not cheap: ask once per event. */
enum span_edge span_edge_of(const struct tcmd_event *event);

/* The event that ends what @start starts, if the trace has one. */
const struct tcmd_event *span_end_of(const struct tcmd_event *start);

/* How deeply a record's context interrupts its task. */
enum context_level {
	CONTEXT_THREAD,
	CONTEXT_SOFTIRQ,
	CONTEXT_HARDIRQ,
	CONTEXT_NMI,
	CONTEXT_LEVELS,
};

static inline enum context_level context_level_of(uint8_t common_flags)
{
	if (common_flags & 0x08)
		return common_flags & 0x40 ? CONTEXT_NMI : CONTEXT_HARDIRQ;
	return common_flags & 0x10 ? CONTEXT_SOFTIRQ : CONTEXT_THREAD;
}

#endif

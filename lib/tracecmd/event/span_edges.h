/* SPDX-License-Identifier: MIT */
/* Events that come in pairs, known by the kernel's habits of naming, with or without a role. */
#ifndef EVENT_SPAN_EDGES_H
#define EVENT_SPAN_EDGES_H

#include "event/catalog.h"

enum span_edge {
	SPAN_EDGE_NONE,
	SPAN_EDGE_START,
	SPAN_EDGE_END,
};

/* Not cheap: ask once per event. */
enum span_edge span_edge_of(const struct tcmd_event *event);

/* The event that ends what @start starts, if the trace has one. */
const struct tcmd_event *span_end_of(const struct tcmd_event *start);

#endif

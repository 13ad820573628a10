/* SPDX-License-Identifier: MIT */
/*
 * The self time of calls and markers: a span's length less that of the spans directly within it.
 * Unlike the model's own time it includes sleep, and so needs no scheduler events.
 */
#ifndef ANALYZE_LATENCY_SELF_TIME_H
#define ANALYZE_LATENCY_SELF_TIME_H

#include "base/slab.h"
#include "model/model.h"

struct open_call {
	struct open_call *outer;
	uint64_t inner_time; /* may be UNKNOWN_TIME */
};

#define SELF_TIME_SPANS (SPAN_BIT(SPAN_CALL) | SPAN_BIT(SPAN_MARKER))

static inline bool span_has_self_time(const struct span *span)
{
	return SPAN_BIT(span->kind) & SELF_TIME_SPANS;
}

/* @open is a SLAB_OF(struct open_call). Return: the span's cookie; NULL without memory. */
struct open_call *self_time_begin(struct slab *open, const struct span *span);

/* For every span that may have a self time, wanted or not. Return: it, or UNKNOWN_TIME. */
uint64_t self_time_end(struct slab *open, const struct span *span);

#endif

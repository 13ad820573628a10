// SPDX-License-Identifier: MIT
#include "analyze/latency/self_time.h"

struct open_call *self_time_begin(struct slab *open, const struct span *span)
{
	struct open_call *call = slab_alloc(open);

	if (call)
		call->outer = span->outer_cookie;
	return call;
}

uint64_t self_time_end(struct slab *open, const struct span *span)
{
	struct open_call *call = span->cookie, *outer = call ? call->outer : NULL;
	uint64_t length = interval_length(&span->interval);
	struct span around;

	/* Only its end was recorded. */
	if (!call && model_open_span(span->task, span->cpu, span->kind, &around))
		outer = around.cookie;
	if (outer && outer->inner_time != UNKNOWN_TIME)
		outer->inner_time = span_is_whole(span) ? outer->inner_time + length : UNKNOWN_TIME;
	if (!call)
		return UNKNOWN_TIME;

	uint64_t inner_time = call->inner_time;

	slab_give_back(open, call);
	return inner_time == UNKNOWN_TIME ? UNKNOWN_TIME : length - MIN(length, inner_time);
}

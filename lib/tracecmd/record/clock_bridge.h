/* SPDX-License-Identifier: MIT */
/* Turns recent times of CLOCK_MONOTONIC into those of a trace clock, by reading both now and then. */
#ifndef RECORD_CLOCK_BRIDGE_H
#define RECORD_CLOCK_BRIDGE_H

#include "event/task_log.h"
#include "net/trace_clock.h"

struct clock_bridge {
	struct net_trace_clock trace;
	struct clock_reading {
		uint64_t ns, ts;
	} before, last;
};

/* Close it whatever the result. */
struct tcmd_error *clock_bridge_open(struct clock_bridge *bridge, const char *buffer_dir);
void clock_bridge_close(struct clock_bridge *bridge);

/* Reads the clocks, if that @is_needed or was last done long ago. */
void clock_bridge_update(struct clock_bridge *bridge, bool is_needed);

/*
 * For a time between the last two readings. The bounds are equal, and a few microseconds early,
 * unless the trace clock is too coarse or counts events.
 */
struct time_bounds clock_bridge_convert(const struct clock_bridge *bridge, uint64_t time_ns);

#endif

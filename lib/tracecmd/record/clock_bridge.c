// SPDX-License-Identifier: MIT
#include "record/clock_bridge.h"

#include "base/util.h"

#define TRIES 3
#define STALE_NS (500 * NS_PER_MS)

/* The quickest try was the least disturbed. */
static void read_clocks(struct clock_bridge *bridge)
{
	uint64_t quickest_ns = UINT64_MAX;

	bridge->before = bridge->last;
	for (int i = 0; i < TRIES; i++) {
		uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
		uint64_t ts = net_trace_clock_now(&bridge->trace);
		uint64_t end_ns = clock_ns(CLOCK_MONOTONIC);

		if (ts && end_ns - start_ns < quickest_ns) {
			quickest_ns = end_ns - start_ns;
			bridge->last = (struct clock_reading){ end_ns, ts };
		}
	}
}

struct tcmd_error *clock_bridge_open(struct clock_bridge *bridge, const char *buffer_dir)
{
	*bridge = (struct clock_bridge){};
	TRY(net_trace_clock_open(&bridge->trace, buffer_dir));
	read_clocks(bridge);
	bridge->before = bridge->last;
	return NULL;
}

void clock_bridge_close(struct clock_bridge *bridge)
{
	net_trace_clock_close(&bridge->trace);
}

void clock_bridge_update(struct clock_bridge *bridge, bool is_needed)
{
	if (is_needed || clock_ns(CLOCK_MONOTONIC) - bridge->last.ns > STALE_NS)
		read_clocks(bridge);
}

struct time_bounds clock_bridge_convert(const struct clock_bridge *bridge, uint64_t time_ns)
{
	struct clock_reading before = bridge->before, last = bridge->last;
	double since_ns = (double)(int64_t)(time_ns - before.ns);
	double rate = (double)(int64_t)(last.ts - before.ts) / (double)MAX(last.ns - before.ns, 1);

	if (str_equal(bridge->trace.name, "counter") || str_equal(bridge->trace.name, "uptime"))
		return (struct time_bounds){ before.ts, last.ts };
	/* News may be a little older than the reading before it, which a poor rate would magnify. */
	if (since_ns < 0)
		rate = bridge->trace.in_ns;

	uint64_t ts = before.ts + (uint64_t)(int64_t)(since_ns * rate);

	return (struct time_bounds){ ts, ts };
}

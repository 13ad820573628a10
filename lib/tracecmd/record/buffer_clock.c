// SPDX-License-Identifier: MIT
#include "record/buffer_clock.h"

#include <fcntl.h>

#include "base/buf.h"
#include "base/cleanup.h"
#include "tracefs/clock.h"

#define ATTEMPTS 3
#define INTERVAL_NS (100 * NS_PER_MS)

void buffer_clock_open(struct buffer_clock *clock, const char *dir)
{
	cleanup_buf struct buf path = {};

	buf_printf(&path, "%s/per_cpu/cpu0/stats", dir);
	*clock = (struct buffer_clock){ .fd = open(buf_str(&path), O_RDONLY | O_CLOEXEC) };
}

void buffer_clock_close(struct buffer_clock *clock)
{
	close_at_exit(&clock->fd);
}

void buffer_clock_compare(struct buffer_clock *clock)
{
	uint64_t quickest_ns = UINT64_MAX, buffer_ns;
	bool is_ns;

	if (clock_ns(CLOCK_MONOTONIC) - clock->compared_ns < INTERVAL_NS)
		return;
	for (int i = 0; i < ATTEMPTS; i++) {
		uint64_t before_ns = clock_ns(CLOCK_MONOTONIC);

		clock->is_known = ftrace_poll_clock(clock->fd, &buffer_ns, &is_ns) && is_ns;
		clock->compared_ns = clock_ns(CLOCK_MONOTONIC);
		if (!clock->is_known || clock->compared_ns - before_ns >= quickest_ns)
			continue;
		quickest_ns = clock->compared_ns - before_ns;
		clock->offset_ns = before_ns + quickest_ns / 2 - buffer_ns;
	}
}

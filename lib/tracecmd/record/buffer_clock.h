/* SPDX-License-Identifier: MIT */
/* From a buffer's timestamps to CLOCK_MONOTONIC, by the present time in its statistics. */
#ifndef RECORD_BUFFER_CLOCK_H
#define RECORD_BUFFER_CLOCK_H

#include "base/util.h"

struct buffer_clock {
	int fd;
	bool is_known; /* false for a clock that does not count nanoseconds */
	uint64_t offset_ns;
	uint64_t compared_ns; /* when that was measured */
};

/* @dir is the buffer's, in tracefs. After a failure the clock is simply unknown. */
void buffer_clock_open(struct buffer_clock *clock, const char *dir);
void buffer_clock_close(struct buffer_clock *clock);

/* The clocks drift apart, so call this now and then. */
void buffer_clock_compare(struct buffer_clock *clock);

/* Return: the present time if the clock is unknown. */
static inline uint64_t buffer_clock_ns(const struct buffer_clock *clock, uint64_t ts)
{
	return clock->is_known ? ts + clock->offset_ns : clock_ns(CLOCK_MONOTONIC);
}

#endif

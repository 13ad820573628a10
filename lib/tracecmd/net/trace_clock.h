/* SPDX-License-Identifier: MIT */
/*
 * Reads the clock that stamps a buffer's events. The kernel shows it in each
 * CPU's statistics, to a microsecond, so nothing has to be written to a buffer.
 */
#ifndef NET_TRACE_CLOCK_H
#define NET_TRACE_CLOCK_H

#include "base/error.h"

#define NET_CLOCK_NAME_BYTES 32

struct net_trace_clock {
	int fd;
	char name[NET_CLOCK_NAME_BYTES]; /* such as "local" */
	bool in_ns; /* and not in ticks of some counter */
};

/* @buffer_dir is a tracefs directory. A clock that is not open has the descriptor -1. */
struct tcmd_error *net_trace_clock_open(struct net_trace_clock *clock, const char *buffer_dir);
void net_trace_clock_close(struct net_trace_clock *clock);

/* Lets go of the buffer, so that it can be removed, even while other threads still ask. */
void net_trace_clock_silence(const struct net_trace_clock *clock);

/* Picks the chosen clock out of the text of a trace_clock file. */
void net_clock_name(const char *choices, char ret[NET_CLOCK_NAME_BYTES]);

/* Any thread may ask. Returns 0 on failure. */
uint64_t net_trace_clock_now(const struct net_trace_clock *clock);

#endif

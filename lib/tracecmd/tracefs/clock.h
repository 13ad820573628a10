/* SPDX-License-Identifier: MIT */
/* Reads a buffer's trace clock, which the kernel shows in each CPU's statistics. */
#ifndef TRACEFS_CLOCK_H
#define TRACEFS_CLOCK_H

#include "base/error.h"

/* The present time of a buffer, as its pages would have it; nanoseconds come in whole thousands. */
struct tcmd_error *ftrace_read_clock(const char *instance, uint64_t *ret_ts);

/* The same from the @text of a CPU's statistics. *@ret_is_ns is false for a count of ticks. */
bool ftrace_parse_clock(const char *text, uint64_t *ret_ts, bool *ret_is_ns);

/* The same from that file, kept open as @fd, where the delay of opening it would matter. */
bool ftrace_poll_clock(int fd, uint64_t *ret_ts, bool *ret_is_ns);

#endif

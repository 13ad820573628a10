/* SPDX-License-Identifier: MIT */
/* Times as dates, for traces that have a wall clock. */
#ifndef CURSOR_CALENDAR_H
#define CURSOR_CALENDAR_H

#include "base/error.h"

/* The most that calendar_put() writes, with a NUL. */
#define CALENDAR_BYTES 64

struct tcmd_cursor;

/* All zeros shows no dates. */
struct calendar {
	bool is_on;
	uint64_t offset_ns; /* from a record's time to that since 1970 */
};

/* Fails unless all the traces of @cursor lie on the wall clock alike. */
struct tcmd_error *calendar_open(const struct tcmd_cursor *cursor, struct calendar *ret);

/* Writes local time, as in 2026-03-01T14:05:09.000250+01:00, and returns its end. */
char *calendar_put(const struct calendar *calendar, char *at, uint64_t ts, bool nanoseconds);

#endif

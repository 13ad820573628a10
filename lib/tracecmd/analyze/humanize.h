/* SPDX-License-Identifier: MIT */
/* The pieces of text that the analyses share. */
#ifndef ANALYZE_HUMANIZE_H
#define ANALYZE_HUMANIZE_H

#include <inttypes.h>

#include "base/quote.h"

/* Returned by value, so that several may be arguments of one printf. */
struct human_text {
	char text[4 * 64 + 16];
};

/* Such as "1.25 ms"; a bare number if the clock counts ticks. */
struct human_text humanize_duration(uint64_t span, bool is_ns);

/* Seconds with nine decimals, as --from and --to take them; or ticks. */
struct human_text humanize_time(uint64_t ts, bool is_ns);

struct tcmd_result;

/* The same for a reader of @result, who may have asked for dates. */
struct human_text humanize_moment(uint64_t ts, const struct tcmd_result *result);

/* A name that is safe for a terminal, cut to 64 bytes. */
struct human_text humanize_name(const char *name);

/* COMM-PID */
struct human_text humanize_task(const char *comm, int64_t pid);

#endif

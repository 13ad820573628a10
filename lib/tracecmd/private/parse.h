/* SPDX-License-Identifier: MIT */
/* Reading what people type: numbers, sizes, durations, and misspelt names. All thread-safe. */
#ifndef PRIVATE_PARSE_H
#define PRIVATE_PARSE_H

#include <tracereel/base.h>

/** tcmd_parse_int - read a decimal or 0x number that lies between @min and @max */
struct tcmd_error *tcmd_parse_int(const char *text, int64_t min, int64_t max, int64_t *ret);

/**
 * tcmd_parse_size - read a size such as 512, 10M or 1.5GiB
 * @bare_unit_bytes: what a number without a unit counts
 *
 * The units are B, K, M, G and T in either case, all powers of 1024, with an
 * optional B or iB after the letter.
 */
struct tcmd_error *tcmd_parse_size(const char *text, uint64_t bare_unit_bytes, uint64_t *ret_bytes);

/**
 * tcmd_parse_duration - read a time such as 2, 1.5s or 100ms, exact to the nanosecond
 * @bare_unit_ns: what a number without a unit counts
 *
 * The units are ns, us, ms, s, m or min, h and d.
 */
struct tcmd_error *tcmd_parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ret_ns);

/*
 * Finds the names nearest to a misspelt one. Set @wanted, zero the rest, offer
 * every candidate, then append the hint to the error message. The caller may
 * read @count; the other members are the library's.
 */
struct tcmd_nearest {
	const char *wanted;
	unsigned int count;
	unsigned int distance;
	char names[3][128];
	char hint[448];
};

void tcmd_nearest_offer(struct tcmd_nearest *nearest, const char *candidate);

/** tcmd_nearest_hint - "; did you mean 'a' or 'b'?", or "" if nothing came close */
const char *tcmd_nearest_hint(struct tcmd_nearest *nearest);

#endif

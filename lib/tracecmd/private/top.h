/* SPDX-License-Identifier: MIT */
/* The analysis "top" over a live cursor, with an answer at any moment. Threads: as for the cursor. */
#ifndef PRIVATE_TOP_H
#define PRIVATE_TOP_H

#include <tracereel/analysis.h>
#include <tracereel/filter.h>

struct tcmd_top;

/** tcmd_top_add_events - add a rule, which may also name events as record does: SYSTEM:EVENT or all */
struct tcmd_error *tcmd_top_add_events(struct tcmd_filter *filter, const char *text);

/** tcmd_top_events_length - how much of such a text names events; the rest is ": EXPRESSION" */
size_t tcmd_top_events_length(const char *text);

/** tcmd_top_open - start counting; @options are as for tcmd_analyze(), and @cursor must outlive it */
struct tcmd_error *tcmd_top_open(struct tcmd_cursor *cursor, const char *const *options,
				 struct tcmd_top **ret);

/** tcmd_top_close - free @top, which may be NULL */
void tcmd_top_close(struct tcmd_top *top);

/** tcmd_top_read - count until CLOCK_MONOTONIC reaches @deadline_ns; false if the cursor ends first */
bool tcmd_top_read(struct tcmd_top *top, uint64_t deadline_ns);

/** tcmd_top_result - the tables of what has been counted, which @start_anew then forgets */
struct tcmd_error *tcmd_top_result(struct tcmd_top *top, bool start_anew, struct tcmd_result **ret);

#endif

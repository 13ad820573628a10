/* SPDX-License-Identifier: MIT */
/*
 * The sink of a recorder that has conditions to stop on. It keeps the newest pages in memory, and
 * gives them to a file sink only after a breach, on request, and at the end.
 */
#ifndef RECORD_BREACH_SINK_H
#define RECORD_BREACH_SINK_H

#include <tracereel/record.h>

#include "analyze/latency/conditions.h"
#include "trace-dat/write/sink.h"

/* How many files a recorder that rearms keeps, unless it is told. */
#define BREACH_DEFAULT_KEEP 20

struct breach_sink_opts {
	const struct tcmd_recorder_opts *recorder; /* borrowed, like the next */
	const struct conditions *conditions;
	void (*stop)(void *context); /* asks for the recording to end */
	void *context;
};

/* On success it owns @file, a file sink. */
struct tcmd_error *breach_sink_create(const struct breach_sink_opts *opts, struct dat_sink *file,
				      struct dat_sink **ret);

/* In place of a commit, while some CPU's pages may be late: judges what is known to be whole. */
struct tcmd_error *breach_sink_judge(struct dat_sink *base);

/* Has a coming commit save a file, breach or not. Safe in a signal handler. */
void breach_sink_request_save(struct dat_sink *base);

/* After finish(): sets the events that were stored, and the breaches. */
void breach_sink_totals(const struct dat_sink *base, struct tcmd_record_totals *totals);

#endif

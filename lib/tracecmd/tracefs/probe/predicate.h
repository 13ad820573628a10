/* SPDX-License-Identifier: MIT */
/* Turning a probe's predicate into a kernel filter, and into the processes that it singles out. */
#ifndef TRACEFS_PROBE_PREDICATE_H
#define TRACEFS_PROBE_PREDICATE_H

#include "tracefs/probe/fetch.h"

/* A kernel filter cannot see a thread's process, so a buffer's lists of threads do that work. */
struct predicate {
	struct buf filter;
	struct names threads, excluded_threads;
};

/* The arguments that @text names are added to @fetches. */
struct tcmd_error *predicate_compile(const char *text, struct fetches *fetches,
				     struct predicate *ret);
void predicate_deinit(struct predicate *predicate);

#endif

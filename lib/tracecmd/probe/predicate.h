/* SPDX-License-Identifier: MIT */
/* Turning a probe's predicate into a kernel filter, and into the processes that it singles out. */
#ifndef PROBE_PREDICATE_H
#define PROBE_PREDICATE_H

#include <sys/types.h>

#include "probe/fetch.h"

/* A kernel filter cannot see a thread's process, so that is tested apart. */
struct process_test {
	pid_t only; /* 0: any */
	VEC(pid_t) excluded;
};

static inline bool process_test_is_set(const struct process_test *test)
{
	return test->only || test->excluded.count;
}

struct predicate {
	struct buf filter;
	bool tests_signed_parameter;
	struct process_test process;
};

/* The arguments that @text names are added to @fetches. */
struct tcmd_error *predicate_compile(const char *text, struct fetches *fetches,
				     struct predicate *ret);
void predicate_deinit(struct predicate *predicate);

#endif

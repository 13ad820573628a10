/* SPDX-License-Identifier: MIT */
/*
 * Speculation: keep a thread's events only if its path turns out to matter.
 *
 * A trigger opens a tentative buffer for the thread, or the interrupt, that hit
 * it. A later one commits the buffer or discards it. Only committed records,
 * and notices of loss, are kept.
 *
 * A trigger is a filter rule (EVENT[:EXPRESSION]) or a kernel function (NAME,
 * NAME:entry or NAME:return, where NAME may be a glob).
 *
 * The options of tcmd_split() and of a recorder can point to these.
 */
#ifndef TRACEREEL_SPECULATION_H
#define TRACEREEL_SPECULATION_H

#include <tracereel/base.h>

TCMD_BEGIN_DECLS

/* Lists of triggers end with NULL, may be NULL, and are not kept. */
struct tcmd_speculation_opts {
	size_t size;
	const struct tcmd_observer *observer; /* hears the totals at the end; kept */
	const char *const *begin;
	const char *const *commit; /* wins over a discard on the same record */
	const char *const *discard;
	uint64_t commit_slower_ns; /* commit instead of discarding if open this long */
	uint64_t max_bytes; /* of one speculation; default 16 MiB */
	unsigned int max_open; /* default 1024 */
	/*
	 * Release each speculation as it commits. Otherwise it waits for those
	 * that began earlier, so that the records stay in time order.
	 */
	bool at_once;
};

TCMD_END_DECLS

#endif

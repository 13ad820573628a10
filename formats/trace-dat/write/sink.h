/* SPDX-License-Identifier: MIT */
/*
 * Where a recording goes: a file, a set of rotated files or a socket.
 *
 *	begin, { chunk | commit }..., finish, destroy
 *
 * chunk() is called from several threads at once, but by one at a time for any
 * one CPU of a buffer, in page order. commit() may run beside chunk(); the rest
 * run alone. Every argument is borrowed for the call only. After a failure
 * finish() is still called, and saves what it can.
 */
#ifndef TRACE_DAT_WRITE_SINK_H
#define TRACE_DAT_WRITE_SINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct dat_meta;
struct dat_packed;
struct dat_sink;
struct tcmd_error;

struct dat_sink_chunk {
	uint32_t buffer; /* index into the buffers of the metadata given to begin() */
	uint32_t cpu;
	const void *pages; /* whole pages; may be NULL unless the sink wants_pages */
	size_t bytes;
	const struct dat_packed *packed; /* the same pages; may be NULL if the sink wants_pages */
};

struct dat_sink_ops {
	/* Before tracing starts. @meta names every buffer, and the CPU count is final. */
	struct tcmd_error *(*begin)(struct dat_sink *sink, const struct dat_meta *meta);

	struct tcmd_error *(*chunk)(struct dat_sink *sink, const struct dat_sink_chunk *chunk);

	/*
	 * Makes the chunks given so far survive a crash. @meta has the CPUs and
	 * buffers of before, and may differ in the rest; it is NULL if nothing changed.
	 */
	struct tcmd_error *(*commit)(struct dat_sink *sink, const struct dat_meta *meta);

	/* @meta is whole and final. Success means that the recording is safe at its destination. */
	struct tcmd_error *(*finish)(struct dat_sink *sink, const struct dat_meta *meta);

	/* Without finish(), whatever was committed stays readable. */
	void (*destroy)(struct dat_sink *sink);
};

/* The first member of each implementation. */
struct dat_sink {
	const struct dat_sink_ops *ops;
	bool wants_pages; /* settled by begin(): it sends raw pages, so packing would be wasted */
};

#endif

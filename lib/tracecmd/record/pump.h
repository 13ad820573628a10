/* SPDX-License-Identifier: MIT */
/*
 * The recorder's data path: the kernel agent, and behind it the workers that
 * pack its batches for a sink. It knows descriptors and nothing of tracefs.
 */
#ifndef RECORD_PUMP_H
#define RECORD_PUMP_H

#include "kernel-agent/agent.h"
#include "trace-dat/page.h"
#include "trace-dat/sink.h"

struct pump;
struct tcmd_catalog;

struct pump_source {
	int fd; /* borrowed */
	uint32_t buffer;
	uint32_t cpu;
	int inspector_state; /* for inspect() to keep from one batch to the next */

	/* Counted by the pump, and safe to read once it has ended. */
	uint64_t events;
	uint64_t page_bytes;
};

/* Everything is borrowed until pump_destroy(). The callbacks run on the workers, and may be NULL. */
struct pump_opts {
	struct pump_source *sources;
	size_t nr_sources; /* may be 0 */
	const struct tcmd_catalog *catalog; /* its metadata gives the page formats */
	struct dat_sink *sink; /* begun */
	struct kagent_opts agent;
	int level; /* zstd's */

	/* Sees each batch before the sink does, and may change it. */
	void (*inspect)(void *context, struct pump_source *source,
			const struct dat_page_format *format, void *pages, size_t bytes);
	/* The sink has failed, and the pump is ending. */
	void (*failed)(void *context);
	void *context;
};

/* Every thread exists when this returns, but nothing is read until pump_start(). */
struct tcmd_error *pump_create(const struct pump_opts *opts, struct pump **ret);
void pump_destroy(struct pump *pump);

void pump_start(struct pump *pump);

/* Return: whether all that the sources held, partial pages too, reached the sink in time. */
bool pump_flush(struct pump *pump, unsigned int timeout_ms);

/* Reads what the sources still hold, and then ends. Returns at once. */
void pump_stop(struct pump *pump);

/* Return: whether the pump has ended, having been stopped, run out of sources or failed. */
bool pump_wait(struct pump *pump, unsigned int timeout_ms);

/* Hands over the first failure, once the pump has ended. */
struct tcmd_error *pump_error(struct pump *pump);

#endif

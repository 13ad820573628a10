/* SPDX-License-Identifier: MIT */
/*
 * The recorder's data path: the kernel agent, and behind it the workers that
 * pack its batches for a sink. It knows descriptors and nothing of tracefs.
 */
#ifndef RECORD_PACK_WORKERS_H
#define RECORD_PACK_WORKERS_H

#include "kernel-agent/agent.h"
#include "record/pace.h"
#include "trace-dat/page/builder.h"
#include "trace-dat/page/chunk.h"
#include "trace-dat/write/sink.h"

struct pack_workers;
struct tcmd_catalog;

struct pack_workers_source {
	int fd; /* borrowed */
	uint32_t buffer;
	uint32_t cpu;
	int inspector_state; /* for inspect() to keep from one batch to the next */

	/* Counted by the pack workers, and safe to read once they have ended. */
	uint64_t events;
	uint64_t page_bytes;
};

/* Everything is borrowed until pack_workers_destroy(). The callbacks run on the workers, and may be NULL. */
struct pack_workers_opts {
	struct pack_workers_source *sources;
	size_t nr_sources; /* may be 0 */
	const struct tcmd_catalog *catalog; /* its metadata gives the page formats */
	struct dat_sink *sink; /* begun */
	struct kagent_opts agent;
	int level; /* zstd's */
	const struct dat_unwanted *unwanted; /* or NULL; it may change until the start */
	struct pace_opts pace; /* each pack_workers_flush() counts as a commit */

	/*
	 * Sees each batch before the sink does, and may change it. Or else it may finish pages in
	 * @replacement, which is empty and has the batch's format, to take the batch's place.
	 */
	struct tcmd_error *(*inspect)(void *context, struct pack_workers_source *source,
				      void *pages, size_t bytes, struct dat_builder *replacement);
	/* The sink has failed, and the pack workers are ending. */
	void (*failed)(void *context);
	void *context;
};

/* Every thread exists when this returns, but nothing is read until pack_workers_start(). */
struct tcmd_error *pack_workers_create(const struct pack_workers_opts *opts,
				       struct pack_workers **ret);
void pack_workers_destroy(struct pack_workers *pack_workers);

void pack_workers_start(struct pack_workers *pack_workers);

/* Return: whether all that the sources held, partial pages too, reached the sink in time. */
bool pack_workers_flush(struct pack_workers *pack_workers, unsigned int timeout_ms);

/* How many batches have reached the sink so far. */
uint64_t pack_workers_batches(struct pack_workers *pack_workers);

/* Reads what the sources still hold, and then ends. Returns at once. */
void pack_workers_stop(struct pack_workers *pack_workers);

/* Return: whether the pack workers have ended, having been stopped, run out of sources or failed. */
bool pack_workers_wait(struct pack_workers *pack_workers, unsigned int timeout_ms);

/* Hands over the first failure, once the pack workers have ended. */
struct tcmd_error *pack_workers_error(struct pack_workers *pack_workers);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Lines are gathered into batches, which the cursor's workers format while the reporting thread
 * gathers more. That thread writes the batches, in order.
 */
#ifndef OUTPUT_REPORT_PIPELINE_H
#define OUTPUT_REPORT_PIPELINE_H

#include "base/pool.h"
#include "output/report/line.h"

/* Small enough for a batch and its text to stay in a core's cache. */
#define BATCH_BYTES (48u << 10)

struct batch {
	struct pool_job job;
	struct pipeline *pipeline;
	struct buf lines;
	struct buf text;
	bool ordered; /* must be formatted on the reporting thread, after all before it */
} __attribute__((aligned(64)));

struct pipeline {
	struct batch *open; /* the one being filled */

	const struct tcmd_report_opts *opts;
	const struct style *style; /* NULL unless the format is text */
	struct pool *pool;
	int fd;
	struct encoder *encoders; /* by worker */
	unsigned int encoder_count;
	struct batch *batches; /* a ring */
	size_t batch_count;
	uint64_t submitted;
	uint64_t written;
};

/* Start from zeros; call pipeline_deinit() whatever the result. It writes a CSV header. */
struct tcmd_error *pipeline_init(struct pipeline *pipeline, const struct tcmd_cursor *cursor,
				 const struct tcmd_report_opts *opts, const struct style *style,
				 int fd);
void pipeline_deinit(struct pipeline *pipeline);

/* Hands the open batch to the workers and opens another. */
struct tcmd_error *pipeline_submit(struct pipeline *pipeline);

/* Returns once every line is written. */
struct tcmd_error *pipeline_flush(struct pipeline *pipeline);

/* Writes @text after every line so far, and empties it. */
struct tcmd_error *pipeline_write(struct pipeline *pipeline, struct buf *text);

#endif

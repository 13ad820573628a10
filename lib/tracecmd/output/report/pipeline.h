/* SPDX-License-Identifier: MIT */
/*
 * Lines are gathered into batches, which the cursor's workers format while the reporting thread
 * gathers more. That thread writes the batches, in order.
 *
 * Where no worker is short of work, that thread would format a batch itself. It then does so directly,
 * as it passes each run, and so spares copying the run and reading it again.
 */
#ifndef OUTPUT_REPORT_PIPELINE_H
#define OUTPUT_REPORT_PIPELINE_H

#include "base/pool.h"
#include "cursor/run.h"
#include "output/report/interleave.h"
#include "output/report/plain.h"

/* Small enough for a batch and its text to stay in a core's cache. */
#define BATCH_BYTES (48u << 10)

struct batch {
	struct pool_job job;
	struct pipeline *pipeline;
	struct buf lines;
	struct batch_span span; /* if runs are long */
	struct buf text;
	bool ordered; /* must be formatted on the reporting thread, after all before it */
} __attribute__((aligned(64)));

struct pipeline {
	struct batch *open; /* the one being filled */
	size_t borrowed_bytes; /* of its runs */
	struct long_runs long_runs;
	bool is_direct; /* own_plain takes the runs before that batch's first line */
	struct plain *own_plain; /* the reporting thread's, if there may be such batches */
	struct borrower borrower; /* of the runs that wait in it */

	const struct tcmd_report_opts *opts;
	const struct style *style; /* NULL unless the format is text */
	size_t body_bytes; /* for each layout */
	struct pool *pool;
	struct tcmd_cursor *lender; /* of the long runs; NULL without them */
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

/* From the first line on, the lines' runs may be long. */
struct tcmd_error *pipeline_interleave(struct pipeline *pipeline, struct tcmd_cursor *cursor);

/* From the first line on, the reporting thread may format runs as it passes them. */
struct tcmd_error *pipeline_allow_direct(struct pipeline *pipeline, size_t stream_count);

static inline bool pipeline_is_direct(const struct pipeline *pipeline)
{
	return pipeline->is_direct && !pipeline->open->lines.len;
}

/* If so, in place of a line that plain_add() would take: the current record and its run. */
static inline void pipeline_take_run(struct pipeline *pipeline, struct tcmd_cursor *cursor,
				     const struct buffer_style *buffer)
{
	pipeline->borrowed_bytes += cursor->current->head.size;
	pipeline->borrowed_bytes +=
		plain_take_run(pipeline->own_plain, cursor, buffer, &pipeline->open->text);
	cursor_borrow_pages(cursor, &pipeline->borrower);
}

/* The cursor has yielded its last record, so the long runs have no more to wait for. */
static inline void pipeline_end_runs(struct pipeline *pipeline)
{
	pipeline->long_runs.last = (struct merge_node){ MERGE_KEY_MAX, SIZE_MAX };
}

static inline bool pipeline_is_full(const struct pipeline *pipeline)
{
	const struct batch *open = pipeline->open;

	/* A batch for the worker should last it as long as a direct one lasts this thread. */
	if (pipeline->own_plain)
		return open->lines.len / 3 + pipeline->borrowed_bytes >= BATCH_BYTES;
	/* What was carried over is read twice, so it must stay the smaller part. */
	return open->lines.len + pipeline->borrowed_bytes >=
	       BATCH_BYTES + 4 * open->span.carried_bytes;
}

/* Hands the open batch to the workers and opens another. */
struct tcmd_error *pipeline_submit(struct pipeline *pipeline);

/* Returns once every line is written. */
struct tcmd_error *pipeline_flush(struct pipeline *pipeline);

/* Writes @text after every line so far, and empties it. */
struct tcmd_error *pipeline_write(struct pipeline *pipeline, struct buf *text);

#endif

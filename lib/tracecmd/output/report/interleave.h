/* SPDX-License-Identifier: MIT */
/*
 * With many workers, the reporting thread takes long runs (cursor/run.h), and leaves it to the
 * workers to merge their records by time. A batch then stands for the records up to its last line's
 * first one. A run that goes on past that is copied to the start of the next batch too.
 */
#ifndef OUTPUT_REPORT_INTERLEAVE_H
#define OUTPUT_REPORT_INTERLEAVE_H

#include "cursor/merge.h"
#include "output/report/line.h"

/* Which records of its lines a batch stands for. */
struct batch_span {
	size_t carried_bytes; /* of the lines that the batch before had too */
	struct merge_node after, last;
};

/* The latest line of a stream, in the open batch. */
struct latest_line {
	size_t offset;
	uint64_t end_key; /* that of its run's last record; 0 without a run */
};

/* The reporting thread's side. */
struct long_runs {
	struct latest_line *latest; /* by stream; NULL if runs are not long */
	size_t stream_count;
	struct merge_node last; /* of the latest line of all */
	uint64_t end_key; /* the highest of all */
};

/* @line, of @lines, has just been given its run, which ends at @end_key. */
static inline void long_runs_note(struct long_runs *runs, const struct buf *lines,
				  const struct line *line, uint64_t end_key)
{
	end_key = line->run_bytes ? end_key : 0;
	runs->latest[line->place.stream] =
		(struct latest_line){ (size_t)((const char *)line - lines->data), end_key };
	runs->last = line->place;
	runs->end_key = MAX(runs->end_key, end_key);
}

/* Ends the batch of @lines, and copies the runs that go on to the empty @next. */
void long_runs_carry(struct long_runs *runs, const struct buf *lines, struct batch_span *span,
		     struct buf *next, struct batch_span *next_span);

/* Whether a run has a record of the latest line's buffer between that line and @place. */
bool long_runs_intervene(const struct long_runs *runs, const struct buf *lines,
			 struct merge_node place);

/* A worker's side. All zeros is a new one. */
struct interleaver {
	struct merge merge;
	struct open_run *runs; /* by stream */
	struct buf lines;
};

void interleaver_deinit(struct interleaver *interleaver);

/* Return: lines whose runs follow one another, borrowed from @lines; NULL without memory. */
const struct buf *interleave(struct interleaver *interleaver, size_t stream_count,
			     const struct buf *lines, const struct batch_span *span);

#endif

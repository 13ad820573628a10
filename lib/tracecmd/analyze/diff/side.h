/* SPDX-License-Identifier: MIT */
/* All that is measured of one of the two traces. */
#ifndef ANALYZE_DIFF_SIDE_H
#define ANALYZE_DIFF_SIDE_H

#include "analyze/analysis.h"
#include "analyze/diff/measure.h"
#include "analyze/group_by.h"
#include "analyze/selection.h"
#include "base/arena.h"
#include "base/map.h"

enum side_index {
	BEFORE,
	AFTER,
	SIDES,
};

/* Start from all zeros. */
struct side {
	struct tcmd_cursor *cursor;
	struct model *model;
	struct group_by measures;
	uint64_t length, events;
	bool has_kind[MEASURE_KINDS];
	/* The trace is cut into slices of 2^slice_bits, of which the last is shorter. */
	unsigned int slice_bits;
	uint32_t spoilt_slices; /* a bit for each that a gap touches */
	struct distribution sample_intervals;

	/* Only for reading it. */
	struct task_choice tasks;
	struct slab timelines, task_times, task_names;
	struct map event_measures, last_sample_ts;
};

/* Takes the options "tasks=" and "pair=". The cursor must outlive the side. */
struct tcmd_error *side_read(struct side *side, const struct analysis_run *run);
void side_deinit(struct side *side);

/* How long slice @index is; 0 if it is past the end, or has a gap. */
uint64_t side_slice_length(const struct side *side, size_t index);

/* The measure that matches @other, which is of the other side; NULL if there is none. */
struct measure *side_find(struct side *side, const struct measure *other);

/* Appends the command that shows @measure at its worst. */
void side_add_report(struct buf *out, struct side *side, const struct measure *measure);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Where a split cuts. One pass of a cursor decides which records go to which
 * piece, and leaves each CPU a list of steps, a few bytes for each run.
 */
#ifndef EDIT_CUTS_H
#define EDIT_CUTS_H

#include <tracereel/cursor.h>

#include "base/vec.h"
#include "edit/cpu_copier.h"

struct cut_piece {
	uint64_t events;
	uint64_t last_ts;
};

struct cuts {
	struct buf *steps; /* by stream, in the order of dat_file_streams() */
	size_t stream_count;
	VEC(struct cut_piece) pieces; /* none if nothing was selected */
};

/* On failure too, @ret is to be deinitialised. */
struct tcmd_error *cuts_choose(struct tcmd_reader *reader, const struct tcmd_split_opts *opts,
			       struct cuts *ret);
void cuts_deinit(struct cuts *cuts);

/* Do the steps of the next piece, and consume them. Call it once for each piece. */
struct tcmd_error *cuts_follow(struct bytes *steps, struct cpu_copier *copier,
			       struct repacker *repacker);

#endif

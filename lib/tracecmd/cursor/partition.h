/* SPDX-License-Identifier: MIT */
/* For readers that share a trace out by time. */
#ifndef CURSOR_PARTITION_H
#define CURSOR_PARTITION_H

#include <tracereel/reader.h>

#include "cursor/wide.h"

/* How many records precede the corrected time @ts. Damaged chunks are passed over. */
struct tcmd_error *partition_count_before(struct tcmd_reader *reader, uint64_t ts, uint64_t *ret);

/*
 * @window with about @margin_records more on either side, by the indexes. It is WINDOW_ALL if a
 * file has none, or if that would leave out less than half.
 */
struct window partition_around(struct tcmd_reader *const *readers, size_t count,
			       struct window window, uint64_t margin_records);

#endif

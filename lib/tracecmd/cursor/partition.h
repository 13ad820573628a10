/* SPDX-License-Identifier: MIT */
/* For readers that share a trace out by time. */
#ifndef CURSOR_PARTITION_H
#define CURSOR_PARTITION_H

#include <tracereel/reader.h>

/* How many records precede the corrected time @ts. Damaged chunks are passed over. */
struct tcmd_error *partition_count_before(struct tcmd_reader *reader, uint64_t ts, uint64_t *ret);

#endif

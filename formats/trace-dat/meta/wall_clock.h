/* SPDX-License-Identifier: MIT */
/*
 * Where a trace lies on a wall clock, for lining up the traces of several
 * machines. Unlike the DATE option it does not change the times shown. A
 * listener's files all refer to the listener's clock.
 */
#ifndef TRACE_DAT_META_WALL_CLOCK_H
#define TRACE_DAT_META_WALL_CLOCK_H

#include "base/bytes.h"
#include "trace-dat/meta/clock.h"
#include "trace-dat/meta/meta.h"

#define DAT_WALL_CLOCK_TAG "wall-clock"

/* Stored as two little-endian 64-bit numbers. */
struct dat_wall_clock {
	/* Add to a time in nanoseconds, before DATE and OFFSET, for nanoseconds since 1970. */
	int64_t offset_ns;
	uint64_t error_ns; /* the measurement is off by at most this */
};

static inline bool dat_meta_wall_clock(const struct dat_meta *meta, struct dat_wall_clock *ret)
{
	const struct dat_span *blob = dat_meta_blob(meta, DAT_WALL_CLOCK_TAG);

	if (!blob || blob->size < 2 * sizeof(uint64_t))
		return false;
	ret->offset_ns = (int64_t)load_u64(blob->data, false);
	ret->error_ns = load_u64(blob->data + sizeof(uint64_t), false);
	return true;
}

/* What takes the times of @clock to the wall clock. A measurement beats the machine's own date. */
static inline bool dat_wall_offset(const struct dat_meta *meta, const struct dat_clock *clock,
				   uint64_t *ret)
{
	struct dat_wall_clock wall;

	*ret = 0;
	if (!dat_meta_wall_clock(meta, &wall))
		return dat_meta_option(meta, DAT_OPT_DATE);
	*ret = (uint64_t)wall.offset_ns - (uint64_t)clock->date_ns - (uint64_t)clock->offset_ns;
	return true;
}

static inline struct tcmd_error *dat_meta_set_wall_clock(struct dat_meta *meta,
							 const struct dat_wall_clock *clock)
{
	uint8_t blob[2 * sizeof(uint64_t)];

	store_u64(blob, (uint64_t)clock->offset_ns, false);
	store_u64(blob + sizeof(uint64_t), clock->error_ns, false);
	return dat_meta_set_blob(meta, DAT_WALL_CLOCK_TAG, blob, sizeof(blob));
}

#endif

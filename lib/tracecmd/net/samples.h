/* SPDX-License-Identifier: MIT */
/* Measurements of one clock against another, on their way to a TIME_SHIFT option. */
#ifndef NET_SAMPLES_H
#define NET_SAMPLES_H

#include "base/error.h"
#include "base/vec.h"
#include "trace-dat/meta/options.h"

typedef VEC(struct dat_shift_sample) net_samples;

/* Past a few thousand samples, every other one is let go. */
struct tcmd_error *net_samples_add(net_samples *samples, const struct dat_shift_sample *sample);

/* @lists has @count entries, one for each CPU; the last also serves any further CPUs. */
struct tcmd_error *net_samples_store(const net_samples *lists, uint32_t count,
				     uint64_t peer_trace_id, bool interpolate,
				     struct dat_meta *meta);

#endif

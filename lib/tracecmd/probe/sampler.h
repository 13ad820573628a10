/* SPDX-License-Identifier: MIT */
/* The profile provider: a perf timer on each CPU, whose expiry ftrace records like any other. */
#ifndef PROBE_SAMPLER_H
#define PROBE_SAMPLER_H

#include "probe/state.h"

/* Notes the period, and narrows @filter, which may be empty, to the timers that sample. */
struct tcmd_error *sampler_prepare(struct probes *probes, uint64_t period_ns, struct buf *filter);

#endif

/* SPDX-License-Identifier: MIT */
/* Writing a probe in the language of the kernel's dynamic_events file. */
#ifndef PROBE_DEFINE_H
#define PROBE_DEFINE_H

#include "tracefs/plan.h"
#include "probe/state.h"

/* How many bytes of memory one event can copy. */
uint32_t define_room_bytes(const struct fetches *fetches);

/*
 * Adds to @plan what creates @event at @site. Its triggers go to the current buffer.
 * Without @guarded it has no hidden fields, and so needs no scrubbing.
 */
struct tcmd_error *define_event(struct tcmd_plan *plan, const struct site *site,
				const struct probe_event *event, bool guarded);

#endif

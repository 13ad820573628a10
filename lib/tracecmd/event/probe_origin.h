/* SPDX-License-Identifier: MIT */
/*
 * Which --probe made an event. The recorder stores a blob of lines "ID SPEC".
 *
 * The events of system calls keep the names sys_enter_NAME and sys_exit_NAME, and
 * those of functions are NAME_entry and NAME_return.
 */
#ifndef EVENT_PROBE_ORIGIN_H
#define EVENT_PROBE_ORIGIN_H

#include "event/event.h"

#define PROBE_ORIGIN_TAG "probes"

/* The system of the events that had to be made for a probe. */
#define PROBE_SYSTEM "probe"

/* The first probe that @event was recorded for; empty if none. */
struct field_span probe_origin_of(const struct tcmd_event *event);

/* Whether @event was recorded for the probe @spec, or for one that only adds to its description. */
bool probe_origin_is(const struct tcmd_event *event, const char *spec);

#endif

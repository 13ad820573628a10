/* SPDX-License-Identifier: MIT */
/*
 * A sink that decodes its pages, speculates on their records, and packs those that
 * are committed into new pages for another sink. It does that work when it is
 * committed to, which should be every LIVE_ROUND_MS.
 */
#ifndef RECORD_SPECULATING_SINK_H
#define RECORD_SPECULATING_SINK_H

#include <tracereel/record.h>

#include "trace-dat/write/sink.h"

/* On success it owns @next, and commits to it as often as @opts, which is borrowed, says. */
struct tcmd_error *speculating_sink_create(const struct tcmd_recorder_opts *opts,
					   struct dat_sink *next, struct dat_sink **ret);

/* After finish(): how many events it let through. */
uint64_t speculating_sink_events(const struct dat_sink *sink);

#endif

/* SPDX-License-Identifier: MIT */
/* The sink that feeds a cursor. Each commit lets the cursor move up to the commit before it. */
#ifndef RECORD_LIVE_SINK_H
#define RECORD_LIVE_SINK_H

#include <tracereel/cursor.h>

#include "trace-dat/write/sink.h"

/* How often a live sink should be committed to: events are shown at most twice as late. */
#define LIVE_ROUND_MS 100

/* @closed, which may be NULL, is called when the cursor is closed. */
struct tcmd_error *live_sink_create(const struct tcmd_observer *observer,
				    void (*closed)(void *context), void *context,
				    struct dat_sink **ret);

/* These two follow begin(). The one cursor must be closed before the sink is destroyed. */
struct tcmd_reader *live_sink_reader(const struct dat_sink *sink);
struct tcmd_error *live_sink_cursor(struct dat_sink *base, const struct tcmd_cursor_opts *opts,
				    struct tcmd_cursor **ret);

/* Ends the cursor early, if it is open, so that nothing waits for it to be read. */
void live_sink_abandon(struct dat_sink *base);

#endif

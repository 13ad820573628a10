/* SPDX-License-Identifier: MIT */
/*
 * Metadata for the trace in a persistent buffer. The kernel keeps only the
 * addresses of its image and modules across a reboot. The ids of modules' and
 * dynamic events, and the symbols of modules that are not loaded again, would be
 * lost, so they are saved to disk when the buffer is set up.
 */
#ifndef RECORD_CRASH_TRACE_H
#define RECORD_CRASH_TRACE_H

#include "tracefs/session.h"

/* Saves this boot's metadata if @session, just applied, has a persistent buffer. Only warns. */
void crash_trace_prepare(struct session *session);

/* Follows session_capture(), before any page is read: describes buffers of earlier boots. */
struct tcmd_error *crash_trace_capture(const struct session *session, struct dat_meta *meta);

#endif

/* SPDX-License-Identifier: MIT */
/* Reading the kernel's buffers empties them, so what they hold must be sure of a place first. */
#ifndef RECORD_ROOM_H
#define RECORD_ROOM_H

#include <tracereel/record.h>

#include "tracefs/session.h"

/* Refuses a disk that has less room than the events of @session's buffers take uncompressed. */
struct tcmd_error *room_check(const struct session *session, const struct tcmd_recorder_opts *opts);

#endif

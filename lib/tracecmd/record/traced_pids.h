/* SPDX-License-Identifier: MIT */
#ifndef RECORD_TRACED_PIDS_H
#define RECORD_TRACED_PIDS_H

#include "tracefs/session.h"

/* Stores which tasks' events are recorded, if every buffer of @session has a list of them. */
struct tcmd_error *traced_pids_capture(const struct session *session, struct dat_meta *meta);

#endif

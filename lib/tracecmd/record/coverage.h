/* SPDX-License-Identifier: MIT */
#ifndef RECORD_COVERAGE_H
#define RECORD_COVERAGE_H

#include "tracefs/session.h"

/* Stores which tasks and CPUs are recorded, if no buffer of @session has them all. */
struct tcmd_error *coverage_capture(const struct session *session, struct dat_meta *meta);

#endif

/* SPDX-License-Identifier: MIT */
#ifndef TRACEFS_EMPTY_H
#define TRACEFS_EMPTY_H

#include "base/error.h"

/* Drops the events and the counts in every buffer of @instance, those of offline CPUs too. */
struct tcmd_error *empty_buffers(const char *instance);

#endif

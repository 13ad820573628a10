/* SPDX-License-Identifier: MIT */
#ifndef TRACEFS_STATUS_H
#define TRACEFS_STATUS_H

#include "tracefs/names.h"

/* Adds the tracing options of @instance as -O takes them: NAME if on, noNAME if off. */
struct tcmd_error *status_list_options(const char *instance, struct names *options);

#endif

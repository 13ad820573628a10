/* SPDX-License-Identifier: MIT */
/* The options of a file that turn its timestamps into nanoseconds or into dates. */
#ifndef RECORD_TIMING_H
#define RECORD_TIMING_H

#include "trace-dat/meta/meta.h"

/* Stores the kernel's factors between the processor's cycle count and nanoseconds. */
struct tcmd_error *timing_add_tsc2nsec(struct dat_meta *meta);

/* Stores how far the clock of the tracefs instance @dir is from the wall clock. */
struct tcmd_error *timing_add_date(struct dat_meta *meta, const char *dir);

#endif

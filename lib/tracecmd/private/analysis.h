/* SPDX-License-Identifier: MIT */
/* The names that the analyses take, for completion. Each call gives NULL past the last. */
#ifndef PRIVATE_ANALYSIS_H
#define PRIVATE_ANALYSIS_H

#include <stddef.h>

/* @name may also be "diff". */
const char *tcmd_analysis_table_name(const char *name, size_t index);

const char *tcmd_latency_kind_name(size_t index);

#endif

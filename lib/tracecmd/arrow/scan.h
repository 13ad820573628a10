/* SPDX-License-Identifier: MIT */
#ifndef ARROW_SCAN_H
#define ARROW_SCAN_H

#include <tracereel/table.h>

/* tcmd_scan_open(), for @opts that have been loaded. Every table must have their extra columns. */
struct tcmd_error *scan_open(struct tcmd_reader *reader, const struct tcmd_event *const *events,
			     size_t count, const struct tcmd_scan_opts *opts,
			     struct tcmd_scan **ret);

#endif

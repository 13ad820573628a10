/* SPDX-License-Identifier: MIT */
/* Under tracing_thresh, function_graph records only exits, which then have to name their functions. */
#ifndef OUTPUT_REPORT_LONE_EXITS_H
#define OUTPUT_REPORT_LONE_EXITS_H

#include <tracereel/reader.h>

/* Whether the start of @reader's file has exits of @catalog's kernel and no entry. */
bool trace_has_only_exits(const struct tcmd_reader *reader, const struct tcmd_catalog *catalog);

#endif

/* SPDX-License-Identifier: MIT */
/* A report with one line for each system call; see Documentation/system-calls.md. */
#ifndef OUTPUT_CALLS_CALLS_H
#define OUTPUT_CALLS_CALLS_H

#include <tracereel/report.h>

/* As tcmd_report(), but the cursor's own error is left to the caller. */
struct tcmd_error *calls_report(struct tcmd_cursor *cursor, const struct tcmd_report_opts *opts,
				int fd);

#endif

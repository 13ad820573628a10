/* SPDX-License-Identifier: MIT */
/* Text for a terminal: traces hold whatever bytes a process chose, and those must not control it. */
#ifndef OUTPUT_REPORT_TERMINAL_H
#define OUTPUT_REPORT_TERMINAL_H

#include "base/buf.h"

#define COLOUR_TASK "\033[32m"
#define COLOUR_TIME "\033[33m"
#define COLOUR_EVENT "\033[36m"
#define COLOUR_WARNING "\033[1;31m"

/*
 * Rewrites @out from @start on: control characters other than tabs, and bytes that are not UTF-8,
 * become C escapes; newlines too unless @keep_newlines. A @colour that is not NULL wraps it all.
 */
void terminal_escape(struct buf *out, size_t start, const char *colour, bool keep_newlines);

#endif

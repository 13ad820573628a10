/* SPDX-License-Identifier: MIT */
/* why -o: the answer as a page, with the timeline around it. */
#ifndef CMD_READ_WHY_PAGE_H
#define CMD_READ_WHY_PAGE_H

#include <tracereel/analysis.h>

#include "options/input.h"

/* A usage error unless @path, which may be NULL, names a page. */
struct tcmd_error *why_check_page(const char *path);

struct tcmd_error *why_write_page(const struct input_args *input, const struct cli_words *pairs,
				  const struct tcmd_result *result, const char *path);

#endif

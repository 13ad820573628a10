/* SPDX-License-Identifier: MIT */
/* What the analyses found, for the page to list. */
#ifndef TIMELINE_HTML_FINDINGS_H
#define TIMELINE_HTML_FINDINGS_H

#include <tracereel/analysis.h>

#include "base/buf.h"

/*
 * Appends a JSON object that holds, by name, the top tables of @result, those whose rows name a
 * moment, and their children. A row has its cells, its parent's number, and its lines as the command words them.
 */
void findings_add(struct buf *out, const struct tcmd_result *result);

/*
 * Runs the analyses over what @cursor has left, without using that up.
 * Appends their objects, with commas between. @pairs ends with NULL, or is NULL.
 */
struct tcmd_error *findings_gather(struct buf *out, struct tcmd_cursor *cursor,
				   const char *const *pairs);

#endif

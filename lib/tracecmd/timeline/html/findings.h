/* SPDX-License-Identifier: MIT */
/* What the analyses found, for the page to list. */
#ifndef TIMELINE_HTML_FINDINGS_H
#define TIMELINE_HTML_FINDINGS_H

#include <tracereel/analysis.h>

#include "base/buf.h"
#include "model/model.h"

/*
 * Appends a JSON object that holds, by name, the top tables of @result, those whose rows name a
 * moment, and their children. A row has its cells, its parent's number, and its lines as the command words them.
 */
void findings_add(struct buf *out, const struct tcmd_result *result);

/*
 * model_run(), with the analyses observing too. Puts their objects in @out, with commas between.
 * @model is that of @cursor.
 */
struct tcmd_error *findings_gather(struct buf *out, struct tcmd_cursor *cursor,
				   struct model *model);

#endif

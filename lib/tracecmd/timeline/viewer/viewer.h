/* SPDX-License-Identifier: MIT */
/* The page's markup, style and script, which go around its data. */
#ifndef TIMELINE_VIEWER_VIEWER_H
#define TIMELINE_VIEWER_VIEWER_H

#include "base/buf.h"

void viewer_add_start(struct buf *out);
void viewer_add_end(struct buf *out);

#endif

/* SPDX-License-Identifier: MIT */
/* The export formats. Each appends to @out from the start, and returns NULL without memory. */
#ifndef TIMELINE_FORMATS_H
#define TIMELINE_FORMATS_H

#include <tracereel/export.h>

#include "timeline/timeline.h"

struct export_format *export_perfetto_create(struct buf *out);
struct export_format *export_chrome_create(struct buf *out);
struct export_format *export_folded_create(struct buf *out, enum tcmd_export_weight weight);

/* @reader gives the page its title and its unit of time. */
struct export_format *export_html_create(struct buf *out, const struct tcmd_reader *reader);

#endif

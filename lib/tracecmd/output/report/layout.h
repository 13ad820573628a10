/* SPDX-License-Identifier: MIT */
/* The text of a line: prefix, task, flags, time, difference, event name and body. */
#ifndef OUTPUT_REPORT_LAYOUT_H
#define OUTPUT_REPORT_LAYOUT_H

#include "output/report/line.h"

/* One thread's caches. */
struct layout;

/* @style must outlive it. */
struct tcmd_error *layout_create(const struct style *style, struct layout **ret);
void layout_destroy(struct layout *layout);

/* Appends the line, after its notice of lost events if it has one. Fails only as @out does. */
void layout_line(struct layout *layout, const struct line *line, struct buf *out);

#endif

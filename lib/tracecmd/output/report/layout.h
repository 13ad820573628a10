/* SPDX-License-Identifier: MIT */
/* The text of a line: prefix, task, flags, time, difference, event name and body. */
#ifndef OUTPUT_REPORT_LAYOUT_H
#define OUTPUT_REPORT_LAYOUT_H

#include "output/report/line.h"

/* One thread's caches. */
struct layout;

/* @style must outlive it. It remembers @body_bytes of text: a power of two, and a MiB or more. */
struct tcmd_error *layout_create(const struct style *style, size_t body_bytes, struct layout **ret);
void layout_destroy(struct layout *layout);

/* NULL if some option adds to a line. Nothing may wait in it when layout_lines() is called. */
struct plain *layout_plain(const struct layout *layout);

/* Appends each line and its run, after any notice of lost events. Fails only as @out does. */
void layout_lines(struct layout *layout, const struct buf *lines, struct buf *out);

#endif

/* SPDX-License-Identifier: MIT */
/* The formats that a packed block gave, so that an equal block of another file need not be unpacked. */
#ifndef TRACE_DAT_META_FORMAT_SET_H
#define TRACE_DAT_META_FORMAT_SET_H

#include "trace-dat/meta/meta.h"

/* Adds the formats of @packed to @meta, if they are known. */
struct tcmd_error *dat_format_set_recall(struct dat_meta *meta, struct dat_span packed,
					 bool *ret_known);

/* @packed gave the formats of @meta from @first on. They are known for as long as @meta has them. */
void dat_format_set_remember(struct dat_meta *meta, struct dat_span packed, size_t first);

void dat_format_set_release(struct dat_format_set *set);

/* Appends @formats to those of @meta, without copying their text. */
struct tcmd_error *dat_share_formats(struct dat_meta *meta, const struct dat_format *formats,
				     size_t count);

#endif

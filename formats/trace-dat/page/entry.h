/* SPDX-License-Identifier: MIT */
/* An entry describes one chunk, with the same bytes in the index, the log and on the wire. */
#ifndef TRACE_DAT_PAGE_ENTRY_H
#define TRACE_DAT_PAGE_ENTRY_H

#include "base/buf.h"
#include "trace-dat/page/chunk.h"

/* The most that one entry may take. */
#define DAT_MAX_ENTRY_BYTES (8u << 20)

/* Append all of @entry but its data. */
void dat_entry_emit(const struct dat_packed *entry, struct buf *out);

/* @in must be little-endian. @ret borrows from it, and has no data. */
bool dat_entry_parse(struct bytes *in, struct dat_packed *ret);

/* An owning copy of @view, whose pointers may be borrowed. */
struct tcmd_error *dat_packed_copy(const struct dat_packed *view, struct dat_packed **ret);

#endif

/* SPDX-License-Identifier: MIT */
/* Writing one item at the end of a linked file's log, for appends and commits alike. */
#ifndef TRACE_DAT_WRITE_ITEM_H
#define TRACE_DAT_WRITE_ITEM_H

#include "trace-dat/write/linked.h"

/*
 * Write writer->item at writer->end, which the caller then advances. After a failure the
 * partial item is overwritten or cut off later.
 */
struct tcmd_error *dat_writer_write_item(struct dat_writer *writer);

#endif

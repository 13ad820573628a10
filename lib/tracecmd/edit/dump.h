/* SPDX-License-Identifier: MIT */
#ifndef EDIT_DUMP_H
#define EDIT_DUMP_H

#include "base/buf.h"
#include "trace-dat/meta/meta.h"

/* Append every option of @meta, decoded where its layout is known. */
struct tcmd_error *dump_options(const struct dat_meta *meta, struct buf *out);

#endif

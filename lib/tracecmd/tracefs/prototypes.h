/* SPDX-License-Identifier: MIT */
#ifndef TRACEFS_PROTOTYPES_H
#define TRACEFS_PROTOTYPES_H

#include "base/buf.h"
#include "tracefs/names.h"

/* Prints each "NAME" or "NAME [MODULE]" on a line, with its parameters where BTF has them. */
struct tcmd_error *prototypes_print(const struct names *functions, struct buf *out);

#endif

/* SPDX-License-Identifier: MIT */
/* Cutting the kernel's symbol table, most of a small file, down to what its events need. */
#ifndef RECORD_USED_SYMBOLS_H
#define RECORD_USED_SYMBOLS_H

#include "trace-dat/meta/meta.h"

/* Leaves in @meta the symbols with which the file at @path reports as it does with all. */
struct tcmd_error *used_symbols_keep(const char *path, struct dat_meta *meta);

#endif

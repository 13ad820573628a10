/* SPDX-License-Identifier: MIT */
/* Moving one boot's symbols to where another boot had them. @info is as in earlier_boot.h. */
#ifndef TRACE_DAT_META_MOVE_SYMBOLS_H
#define TRACE_DAT_META_MOVE_SYMBOLS_H

#include "trace-dat/meta/meta.h"

/* The name of the kernel itself in @info. Its address is that of the symbol _text. */
#define DAT_BOOT_KERNEL "[kernel]"

/*
 * Rewrites the symbols, printk formats and module list of @meta for the boot of
 * @info, leaving out whatever cannot be placed. @saved may be NULL. It is
 * metadata from that very boot, and is preferred for all that it has.
 */
struct tcmd_error *dat_meta_move_symbols(struct dat_meta *meta, const char *info,
					 const struct dat_meta *saved);

/* Whether the kernel and all modules of @meta are where @info has them. */
bool dat_meta_matches_boot(const struct dat_meta *meta, const char *info);

/* The address of _text, or 0 if it is unknown. */
uint64_t dat_meta_kernel_base(const struct dat_meta *meta);

/* Return: whether the text @kallsyms has the kernel's own symbol @name. */
bool dat_symbol_address(const char *kallsyms, const char *name, uint64_t *ret);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * A persistent buffer that is read after a reboot holds the addresses and pids
 * of the boot before. The option LAST_BOOT_INFO says where that boot had the
 * kernel and each module: lines of a hexadecimal address, a tab and a name.
 */
#ifndef TRACE_DAT_META_EARLIER_BOOT_H
#define TRACE_DAT_META_EARLIER_BOOT_H

#include "trace-dat/meta/meta.h"

struct tcmd_error *dat_meta_add_boot_info(struct dat_meta *meta, const char *name,
					  const char *info);

/* Rewrites @meta, which describes the later boot, so that it describes the boot of @info. */
typedef struct tcmd_error *dat_boot_describer(struct dat_meta *meta, const char *info,
					      const void *context);

/*
 * Gives every buffer of an earlier boot that boot's metadata. If all buffers are
 * of one such boot, @meta itself is rewritten, which serves any program that
 * reads the file. Otherwise each boot gets an origin. @describe may be NULL for
 * dat_meta_move_symbols() alone.
 */
struct tcmd_error *dat_meta_describe_boots(struct dat_meta *meta, bool top_has_pages,
					   dat_boot_describer *describe, const void *context);

/* Whether that remains to be done. */
bool dat_meta_has_undescribed_boot(const struct dat_meta *meta);

/* Whether @meta itself has been rewritten. Nothing of the running kernel belongs in it then. */
bool dat_meta_is_of_earlier_boot(const struct dat_meta *meta);

#endif

/* SPDX-License-Identifier: MIT */
#ifndef EDIT_CONVERT_H
#define EDIT_CONVERT_H

#include "edit/repacker.h"

/* Write all chunks of @file, from edit_open(), to @path under @meta, which has the same buffers. */
struct tcmd_error *edit_rewrite(const struct dat_file *file, const struct dat_meta *meta,
				const char *path, const struct edit_output *output);

#endif

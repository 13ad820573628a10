/* SPDX-License-Identifier: MIT */
/* Turning a pipe, or a file that gzip or zstd has packed whole, into a plain file that can seek. */
#ifndef TRACE_DAT_READ_UNPACK_H
#define TRACE_DAT_READ_UNPACK_H

#include "base/error.h"

/*
 * @ret_fd: a nameless file with the trace, or -1 if @fd can be read as it is
 * @ret_damage: set if the packing is damaged, and the file holds what came before that
 *
 * What is no trace is refused by its first bytes, and named if it is known.
 */
struct tcmd_error *dat_spool_input(int fd, int *ret_fd, struct tcmd_error **ret_damage);

#endif

/* SPDX-License-Identifier: MIT */
/* Metadata as stock's protocols carry it: the beginning of a trace file. */
#ifndef NET_STOCK_PREFIX_H
#define NET_STOCK_PREFIX_H

#include "base/buf.h"
#include "base/bytes.h"
#include "net/output.h"

/*
 * Version 7, with @buffer in the place of the top buffer, into the empty @out. Its
 * last section holds the options; @ret_options_at may be NULL.
 */
struct tcmd_error *net_prefix_emit(const struct dat_meta *meta, uint32_t buffer, struct buf *out,
				   size_t *ret_options_at);

/* Takes version 6 or 7. The handshake, and not the prefix, says how many @cpus there are. */
struct tcmd_error *net_prefix_parse(const struct buf *prefix, uint32_t cpus,
				    const struct net_limits *limits, struct dat_meta **ret);

/* Adds a bare run of options, each an id, a size and a payload. */
struct tcmd_error *net_options_parse(struct bytes *in, struct dat_meta *meta);

#endif

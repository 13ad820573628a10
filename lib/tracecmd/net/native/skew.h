/* SPDX-License-Identifier: MIT */
/* What a sender learns about the receiver's clock, and how its metadata says it. */
#ifndef NET_NATIVE_SKEW_H
#define NET_NATIVE_SKEW_H

#include "net/native/sender.h"
#include "net/samples.h"

struct net_skew {
	net_samples samples;
	uint64_t round_trip_ns; /* of the last sample */
};

struct tcmd_error *net_skew_add(struct net_skew *skew, uint64_t own_time, uint64_t peer_time,
				uint64_t round_trip_ns);
struct tcmd_error *net_skew_store(const struct net_skew *skew, const struct net_sender_opts *opts,
				  struct dat_meta *meta);

#endif

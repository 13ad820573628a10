// SPDX-License-Identifier: MIT
#include "net/native/skew.h"

#include "trace-dat/meta/clock.h"
#include "trace-dat/meta/wall_clock.h"

struct tcmd_error *net_skew_add(struct net_skew *skew, uint64_t own_time, uint64_t peer_time,
				uint64_t round_trip_ns)
{
	struct dat_shift_sample sample = { .time = (int64_t)own_time,
					   .offset = (int64_t)(peer_time - own_time),
					   .scale = 1 };

	skew->round_trip_ns = round_trip_ns;
	return net_samples_add(&skew->samples, &sample);
}

static struct tcmd_error *store_wall_clock(const struct net_skew *skew, bool in_ns,
					   struct dat_meta *meta)
{
	const struct dat_shift_sample *last = &skew->samples.items[skew->samples.count - 1];
	const struct dat_clock clock = { .tsc = dat_meta_tsc2nsec(meta) };
	uint64_t own_time = (uint64_t)last->time;
	uint64_t wall_ns = own_time + (uint64_t)last->offset;

	/* A clock that counts ticks cannot be related to a wall clock. */
	if (!in_ns && !clock.tsc.mult)
		return NULL;

	const struct dat_wall_clock wall = {
		.offset_ns = (int64_t)(wall_ns - dat_clock_correct(&clock, 0, own_time)),
		.error_ns = skew->round_trip_ns / 2 + NS_PER_US,
	};

	return dat_meta_set_wall_clock(meta, &wall);
}

struct tcmd_error *net_skew_store(const struct net_skew *skew, const struct net_sender_opts *opts,
				  struct dat_meta *meta)
{
	if (!skew->samples.count)
		return NULL;
	if (opts->peer_trace_id)
		return net_samples_store(&skew->samples, 1, opts->peer_trace_id, true, meta);
	return store_wall_clock(skew, opts->clock->in_ns, meta);
}

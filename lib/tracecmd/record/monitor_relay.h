/* SPDX-License-Identifier: MIT */
/*
 * Monitors a recording for any length of time in bounded memory. A cursor and a model remember every
 * task, so once they know too many, a new pair is started. It listens beside the old one until it
 * knows what is going on, and then takes over.
 */
#ifndef RECORD_MONITOR_RELAY_H
#define RECORD_MONITOR_RELAY_H

#include "analyze/latency/monitor.h"
#include "trace-dat/write/sink.h"

struct monitor_relay;

/* Zero selects the default of the last two. */
struct monitor_relay_opts {
	const struct tcmd_observer *observer;
	const struct conditions *conditions; /* borrowed */
	uint64_t max_names; /* of tasks, before a new monitor is started */
	uint64_t overlap_ns; /* of the trace's time; at least twice the longest limit is taken */
};

struct tcmd_error *monitor_relay_create(const struct monitor_relay_opts *opts,
					const struct dat_meta *meta, struct monitor_relay **ret);
void monitor_relay_destroy(struct monitor_relay *relay);

/* As a sink's chunk(). The rest is for one thread. */
struct tcmd_error *monitor_relay_add(struct monitor_relay *relay,
				     const struct dat_sink_chunk *chunk);

/* As a sink's commit(). */
struct tcmd_error *monitor_relay_commit(struct monitor_relay *relay, const struct dat_meta *meta);

/* Reads what is ready, but leaves off at @deadline_ns. @meta is the latest. */
struct tcmd_error *monitor_relay_read(struct monitor_relay *relay, const struct dat_meta *meta,
				      uint64_t deadline_ns, struct breaches *breaches);

/* Reads all the rest. */
struct tcmd_error *monitor_relay_finish(struct monitor_relay *relay, const struct dat_meta *meta,
					struct breaches *breaches);

/* These two are of the monitor in charge. The reader lasts until the next reading. */
struct monitor_progress monitor_relay_progress(const struct monitor_relay *relay);
struct tcmd_reader *monitor_relay_reader(const struct monitor_relay *relay);

#endif

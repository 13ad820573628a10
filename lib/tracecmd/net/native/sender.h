/* SPDX-License-Identifier: MIT */
/*
 * A sink that delivers a recording in our own protocol. Chunks wait in a bounded
 * spool until the receiver has them on disk, and a thread of the sink's sends
 * them again over a new connection whenever the old one breaks.
 */
#ifndef NET_NATIVE_SENDER_H
#define NET_NATIVE_SENDER_H

#include "net/native/frame.h"
#include "net/trace_clock.h"
#include "trace-dat/write/sink.h"

/* What these point to must outlive the sink. */
struct net_sender_opts {
	const struct tcmd_observer *observer;
	const char *peer_name;
	uint8_t token[NET_TOKEN_BYTES]; /* names the recording on each connection */
	uint64_t spool_bytes;
	uint64_t retry_ns;
	bool lossless; /* wait for room in the spool, as nothing is lost by waiting */
	const char *rescue_path; /* gets what could not be delivered; may be NULL */

	/* Connects the closed @conn again, up to where the frames begin. */
	struct tcmd_error *(*reconnect)(void *context, struct net_conn *conn);
	/* Not NULL for an agent: the receiver asks for the end, or is gone for good. */
	void (*stop)(void *context);
	void *context;

	const struct net_trace_clock *clock; /* NULL: clocks are not compared */
	uint64_t peer_trace_id; /* store a time shift to that trace; 0: the wall clock */
	uint64_t sync_interval_ns; /* 0: compare only when connecting and at the end */
};

/* Takes over @conn, which has been negotiated up to where the frames begin. */
struct tcmd_error *net_sender_create(const struct net_sender_opts *opts, struct net_conn *conn,
				     struct dat_sink **ret);

/* Tells the receiver that tracing is on. */
void net_sender_announce_start(struct dat_sink *sink);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * The chunks that a receiver has not yet confirmed, as frames ready to send. It
 * numbers each CPU's chunks and records, and counts what it has to drop.
 * Nothing here locks.
 */
#ifndef NET_NATIVE_SPOOL_H
#define NET_NATIVE_SPOOL_H

#include "net/native/frame.h"
#include "net/output.h"

struct net_queued_frame {
	struct net_queued_frame *next;
	uint64_t sequence; /* over all CPUs, from 1 */
	size_t bytes;
	char frame[];
};

/* One CPU of one buffer. It belongs to the thread that is delivering that CPU's chunk. */
struct net_frame_queue {
	uint64_t next_number;
	uint64_t next_ordinal;
	uint64_t lost; /* dropped since the last frame */
	uint64_t lost_ts;
};

struct net_spool {
	struct net_queued_frame *first;
	struct net_queued_frame *last;
	uint64_t bytes;
	uint64_t sequence; /* the newest frame's */
};

/* Makes the queue's next frame, to be pushed or freed. */
struct tcmd_error *net_frame_queue_wrap(struct net_frame_queue *queue,
					const struct dat_packed *packed,
					struct net_queued_frame **ret);
/* Notes that @packed will not be sent. */
void net_frame_queue_drop(struct net_frame_queue *queue, const struct dat_packed *packed);

void net_spool_push(struct net_spool *spool, struct net_queued_frame *queued);
/* Frees the frames up to and including @sequence. */
void net_spool_confirm(struct net_spool *spool, uint64_t sequence);

/* Writes what is left as a whole trace file. */
struct tcmd_error *net_spool_save(const struct net_spool *spool, const struct dat_meta *meta,
				  struct net_output *output);

#endif

/* SPDX-License-Identifier: MIT */
/* The frames of our own protocol; Documentation/network-protocol.md has their meaning. */
#ifndef NET_NATIVE_FRAME_H
#define NET_NATIVE_FRAME_H

#include "net/conn.h"
#include "net/stock/message.h"

#define NET_FRAME_HEADER_BYTES 24

enum net_frame_type {
	/* From the sender. */
	NET_FRAME_HELLO = 1,
	NET_FRAME_META,
	NET_FRAME_CHUNK,
	NET_FRAME_COMMIT,
	NET_FRAME_PING,
	NET_FRAME_STARTED,
	NET_FRAME_FINISH,
	NET_FRAME_BYE,

	/* From the receiver. */
	NET_FRAME_WELCOME = 32,
	NET_FRAME_ACK,
	NET_FRAME_ALIVE,
	NET_FRAME_PONG,
	NET_FRAME_STOP,
	NET_FRAME_SAFE,
	NET_FRAME_DONE,

	/* From either. */
	NET_FRAME_REFUSE = 64,
};

/* All zeros at first; each read reuses the payload's memory. */
struct net_frame {
	uint32_t type;
	uint64_t number;
	struct buf payload;
};

static inline void net_frame_deinit(struct net_frame *frame)
{
	buf_deinit(&frame->payload);
}
#define cleanup_frame __attribute__((cleanup(net_frame_deinit)))

/* A wrong sum is TCMD_ERROR_CORRUPT, and too large a frame TCMD_ERROR_LIMIT. */
struct tcmd_error *net_frame_read(struct net_conn *conn, size_t max_bytes, struct net_frame *frame);

/* To build a frame in the empty @out: begin, append the payload, end. */
void net_frame_begin(struct buf *out);
struct tcmd_error *net_frame_end(struct buf *out, enum net_frame_type type, uint64_t number);

/* @text may be NULL. */
struct tcmd_error *net_frame_send(struct net_conn *conn, enum net_frame_type type, uint64_t number,
				  const char *text);

/* Tells the peer why it must not come back, if it still listens. */
void net_frame_refuse(struct net_conn *conn, const struct tcmd_error *reason);

#endif

// SPDX-License-Identifier: MIT
#include "net/native/frame.h"

#include <xxhash.h>

#define TYPE_AT 4
#define NUMBER_AT 8
#define SUM_AT 16

/* An idle connection keeps no more than this, though it once carried a kernel's symbols. */
#define KEPT_BYTES (256 * KIB)

static uint64_t frame_sum(const void *header, const void *payload, size_t bytes)
{
	return XXH3_64bits_withSeed(payload, bytes, XXH3_64bits(header, SUM_AT));
}

struct tcmd_error *net_frame_read(struct net_conn *conn, size_t max_bytes, struct net_frame *frame)
{
	uint8_t header[NET_FRAME_HEADER_BYTES];

	if (frame->payload.cap > 2 * KEPT_BYTES) {
		buf_deinit(&frame->payload);
		frame->payload = (struct buf){};
	}
	frame->payload.len = 0;
	TRY(net_conn_read(conn, header, sizeof(header)));

	uint32_t bytes = load_u32(header, true);

	frame->type = load_u32(header + TYPE_AT, true);
	frame->number = load_u64(header + NUMBER_AT, true);
	if (bytes > max_bytes)
		return error_new(LIMIT,
				 "a message of %u bytes is past the limit of %zu (--max-message)",
				 bytes, max_bytes);
	TRY(net_conn_read_buf(conn, bytes, &frame->payload));
	if (frame_sum(header, frame->payload.data, bytes) != load_u64(header + SUM_AT, true))
		return error_new(CORRUPT, "a message was damaged on the way");
	return NULL;
}

void net_frame_begin(struct buf *out)
{
	buf_fill(out, 0, NET_FRAME_HEADER_BYTES);
}

struct tcmd_error *net_frame_end(struct buf *out, enum net_frame_type type, uint64_t number)
{
	TRY(buf_error(out));

	size_t bytes = out->len - NET_FRAME_HEADER_BYTES;

	store_u32(out->data, bytes, true);
	store_u32(out->data + TYPE_AT, type, true);
	store_u64(out->data + NUMBER_AT, number, true);
	store_u64(out->data + SUM_AT,
		  frame_sum(out->data, out->data + NET_FRAME_HEADER_BYTES, bytes), true);
	return NULL;
}

struct tcmd_error *net_frame_send(struct net_conn *conn, enum net_frame_type type, uint64_t number,
				  const char *text)
{
	cleanup_buf struct buf out = {};

	net_frame_begin(&out);
	buf_add_str(&out, text ?: "");
	TRY(net_frame_end(&out, type, number));
	return net_conn_write(conn, out.data, out.len);
}

void net_frame_refuse(struct net_conn *conn, const struct tcmd_error *reason)
{
	tcmd_error_destroy(net_frame_send(conn, NET_FRAME_REFUSE, 0, tcmd_error_message(reason)));
}

// SPDX-License-Identifier: MIT
#include "net/native/receiver.h"

#include "base/cleanup.h"

#define ALIVE_INTERVAL_NS (NS_PER_S / 2)

/* What has been received over one connection. */
struct reception {
	struct net_receiver *receiver;
	struct net_conn *conn;
	struct net_frame frame;
	bool has_meta;
	bool has_new_chunks;
	bool told_stop;
	uint64_t alive_due_ns;
};

struct tcmd_error *net_hello_read(struct net_conn *conn, struct net_hello *ret)
{
	cleanup_frame struct net_frame frame = {};

	TRY(net_frame_read(conn, NET_MESSAGE_MAX_BYTES, &frame));
	if (frame.type == NET_FRAME_REFUSE)
		return net_refusal(frame.payload.data, frame.payload.len);
	if (frame.type != NET_FRAME_HELLO || frame.payload.len < sizeof(ret->token))
		return error_new(PROTOCOL, "the peer did not say hello");
	memcpy(ret->token, frame.payload.data, sizeof(ret->token));
	ret->has_file = frame.number;
	return NULL;
}

/* It is written at once, so that the writer's copy is the only one, and the base of the next. */
static struct tcmd_error *take_meta(struct reception *reception)
{
	const struct net_receiver *receiver = reception->receiver;
	struct net_output *output = receiver->output;

	NET_PASS(output->meta_gate);

	cleanup_buf struct buf payload = reception->frame.payload;
	cleanup_dat_meta struct dat_meta *meta = NULL;

	reception->frame.payload = (struct buf){};
	TRY(net_limits_check_unpacked(&receiver->limits,
				      dat_meta_encoded_plain_bytes(payload.data, payload.len)));
	TRY(dat_meta_decode(payload.data, payload.len,
			    reception->has_meta ? dat_writer_meta(output->writer) : NULL, &meta));
	TRY(net_limits_check_cpus(&receiver->limits,
				  (uint64_t)meta->cpu_count * meta->buffer_count));
	if (receiver->tsc2nsec.mult)
		TRY(dat_meta_set_tsc2nsec(meta, &receiver->tsc2nsec));
	TRY(output->writer ? net_output_commit(output, meta) : net_output_create(output, meta));
	reception->conn->deadline_ns = 0;
	reception->has_meta = true;
	reception->has_new_chunks = false;
	return NULL;
}

/* After a break the sender repeats all that it has not seen confirmed. */
static struct tcmd_error *take_chunk(struct reception *reception)
{
	struct net_output *output = reception->receiver->output;
	const struct dat_meta *meta = dat_writer_meta(output->writer);
	const struct net_frame *frame = &reception->frame;
	cleanup_dat_packed struct dat_packed *packed = NULL;

	TRY(dat_packed_decode(frame->payload.data, frame->payload.len, &packed));
	if (packed->buffer >= meta->buffer_count || packed->cpu >= meta->cpu_count)
		return error_new(PROTOCOL, "a chunk is for a CPU that the sender does not have");

	uint64_t expected = dat_writer_totals(output->writer, packed->buffer, packed->cpu).chunks;

	if (frame->number > expected)
		return error_new(PROTOCOL, "the file lacks earlier chunks of CPU %u", packed->cpu);
	if (frame->number < expected)
		return NULL;
	reception->has_new_chunks = true;
	return net_output_append(output, packed);
}

static struct tcmd_error *commit(struct reception *reception)
{
	if (!reception->has_new_chunks)
		return NULL;
	reception->has_new_chunks = false;
	return net_output_commit(reception->receiver->output, NULL);
}

static struct tcmd_error *finish(struct reception *reception)
{
	TRY(net_output_finish(reception->receiver->output, NULL));
	reception->receiver->finished = true;
	reception->has_new_chunks = false;
	return NULL;
}

/* A failure here would repeat itself on any later connection. */
static struct tcmd_error *act(struct reception *reception)
{
	struct net_receiver *receiver = reception->receiver;
	uint32_t type = reception->frame.type;
	bool open = !receiver->finished;

	if (type == NET_FRAME_PING)
		return NULL;
	if (type == NET_FRAME_STARTED && reception->has_meta) {
		if (receiver->started)
			latch_raise(receiver->started);
		return NULL;
	}
	if (type == NET_FRAME_BYE && !open) {
		receiver->parted = true;
		return NULL;
	}
	if (type == NET_FRAME_META && open)
		return take_meta(reception);
	if (type == NET_FRAME_CHUNK && open && reception->has_meta)
		return take_chunk(reception);
	if (type == NET_FRAME_COMMIT && open && reception->has_meta)
		return commit(reception);
	if (type == NET_FRAME_FINISH && open && reception->has_meta)
		return finish(reception);
	return error_new(PROTOCOL, "the peer sent a message of type %u out of turn", type);
}

static struct tcmd_error *answer(struct reception *reception)
{
	const struct net_receiver *receiver = reception->receiver;
	struct net_conn *conn = reception->conn;

	switch (reception->frame.type) {
	case NET_FRAME_PING:
		return net_frame_send(conn, NET_FRAME_PONG,
				      receiver->clock ? net_trace_clock_now(receiver->clock) :
							clock_ns(CLOCK_REALTIME),
				      NULL);
	case NET_FRAME_COMMIT:
		return net_frame_send(conn, NET_FRAME_ACK, reception->frame.number, NULL);
	case NET_FRAME_CHUNK:
		if (net_now_ns() < reception->alive_due_ns)
			return NULL;
		reception->alive_due_ns = net_deadline(ALIVE_INTERVAL_NS);
		return net_frame_send(conn, NET_FRAME_ALIVE, 0, NULL);
	case NET_FRAME_FINISH: {
		struct tcmd_error *err = net_frame_send(conn, NET_FRAME_SAFE, 0, NULL);

		net_output_store(receiver->output, receiver->observer);
		return err ?: net_frame_send(conn, NET_FRAME_DONE, 0, NULL);
	}
	default:
		return NULL;
	}
}

static struct tcmd_error *pass_on_stop(struct reception *reception)
{
	const struct latch *stop = reception->receiver->stop;

	if (!stop || reception->told_stop)
		return NULL;
	if (!net_conn_has_input(reception->conn, stop, reception->conn->idle_ns) &&
	    !latch_is_raised(stop))
		return error_from_errno(ETIMEDOUT, "the peer stopped sending");
	reception->told_stop = latch_is_raised(stop);
	return reception->told_stop ? net_frame_send(reception->conn, NET_FRAME_STOP, 0, NULL) :
				      NULL;
}

static struct tcmd_error *refuse(struct reception *reception, struct tcmd_error *reason)
{
	reception->receiver->refused = true;
	net_frame_refuse(reception->conn, reason);
	return reason;
}

static struct tcmd_error *receive_recording(struct reception *reception)
{
	struct net_receiver *receiver = reception->receiver;
	const char *path = receiver->output->path;
	const char *slash = strrchr(path, '/');

	TRY(net_frame_send(reception->conn, NET_FRAME_WELCOME, receiver->finished,
			   slash ? slash + 1 : path));
	while (!receiver->parted) {
		TRY(pass_on_stop(reception));

		struct tcmd_error *err = net_frame_read(
			reception->conn, receiver->limits.max_message_bytes, &reception->frame);

		if (err)
			return tcmd_error_kind(err) == TCMD_ERROR_LIMIT ? refuse(reception, err) :
									  err;
		err = act(reception);
		if (err)
			return refuse(reception, err);
		TRY(answer(reception));
	}
	return NULL;
}

struct tcmd_error *net_receive(struct net_receiver *receiver, struct net_conn *conn)
{
	struct reception reception = { .receiver = receiver,
				       .conn = conn,
				       .alive_due_ns = net_deadline(ALIVE_INTERVAL_NS) };
	struct tcmd_error *err = receive_recording(&reception);

	err = error_first(err, commit(&reception));
	net_frame_deinit(&reception.frame);
	if (receiver->finished)
		tcmd_error_destroy(take_ptr(err));
	return err;
}

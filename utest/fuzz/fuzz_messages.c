// SPDX-License-Identifier: MIT
/* Whatever a network peer can send. The first byte picks who receives the rest. */
#include <stdio.h>

#include "base/cleanup.h"
#include "fuzz/fuzz.h"
#include "net/native/receiver.h"
#include "net/stock/exchange.h"
#include "net/stock/greeting.h"
#include "net/stock/prefix.h"
#include "tracefs/plan.h"

/* What a socket holds without a reader. */
#define MAX_INPUT_BYTES (64 * KIB)

static struct tcmd_error *as_listener(struct net_conn *conn)
{
	cleanup_dat_meta struct dat_meta *meta = NULL;
	cleanup_buf struct buf prefix = {};
	struct net_greeting greeting;

	TRY(net_greet_sender(conn, NULL, &greeting));
	TRY(net_limits_check_cpus(&NET_DEFAULT_LIMITS, greeting.tinit.cpus));
	TRY(net_data_read(conn, MAX_INPUT_BYTES, &prefix));
	return net_prefix_parse(&prefix, greeting.tinit.cpus, &NET_DEFAULT_LIMITS, &meta);
}

static struct tcmd_error *as_sender(struct net_conn *conn)
{
	cleanup_ports struct net_ports ports = {};
	struct net_message message;

	TRY(net_greet_listener(conn, NULL));
	TRY(net_message_expect(conn, NET_RINIT, &message));
	return net_rinit_parse(&message, &ports);
}

static struct tcmd_error *as_agent(struct net_conn *conn)
{
	__attribute__((cleanup(net_trace_req_deinit))) struct net_trace_req request = {};
	struct net_message message;
	struct tcmd_plan *plan;

	TRY(net_message_read(conn, &message));
	TRY(net_trace_req_parse(&message, &request));
	TRY(tcmd_plan_create(&plan));

	struct tcmd_error *err =
		plan_add_remote_words(plan, request.words.count, request.words.items);

	tcmd_plan_destroy(plan);
	return err;
}

static struct tcmd_error *as_recorder(struct net_conn *conn)
{
	const struct net_trace_clock stopped = { .fd = -1 };
	struct net_exchange exchange = { .method = NET_SYNC_PTP, .conn = conn, .clock = &stopped };
	cleanup_ports struct net_ports ports = {};
	struct dat_shift_sample sample;
	struct net_trace_resp response;
	struct net_message message;

	TRY(net_message_expect(conn, NET_TRACE_RESP, &message));
	TRY(net_trace_resp_parse(&message, &response, &ports));
	if (str_equal(response.sync_name, "kvm"))
		exchange.method = NET_SYNC_KVM;
	return response.fifos ? net_exchange_as_guest(&exchange) :
				net_exchange_as_host(&exchange, 0, &sample);
}

static struct tcmd_error *as_receiver(struct net_conn *conn)
{
	cleanup_output struct net_output output = {};
	struct net_receiver receiver = { .limits = NET_DEFAULT_LIMITS, .output = &output };
	struct net_hello hello;

	TRY(net_hello_read(conn, &hello));
	TRY(net_format(&output.path, "%s/fuzz-messages-%d.dat",
		       access("/dev/shm", W_OK) ? P_tmpdir : "/dev/shm", getpid()));

	struct tcmd_error *err = net_receive(&receiver, conn);

	if (output.writer)
		unlink(output.path);
	return err;
}

/* No mutation would survive the sums, so the input is u8 type, u8 number, u16 size and payload. */
static void seal_frames(struct bytes *in, struct buf *out)
{
	uint8_t type, number;
	struct bytes payload;

	for (uint16_t size; bytes_u8(in, &type) && bytes_u8(in, &number) && bytes_u16(in, &size) &&
			    bytes_sub(in, size, &payload);) {
		cleanup_buf struct buf frame = {};

		net_frame_begin(&frame);
		buf_add(&frame, payload.at, size);
		tcmd_error_destroy(net_frame_end(&frame, type, number));
		buf_add(out, frame.data, frame.len);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct tcmd_error *(*const roles[])(struct net_conn *) = {
		as_receiver, as_listener, as_sender, as_agent, as_recorder,
	};
	cleanup_conn struct net_conn conn = net_conn_closed(NULL, 0);
	struct bytes in = bytes_over(data, size, true, "input");
	cleanup_buf struct buf wire = {};
	uint8_t role;
	int ends[2];

	if (!bytes_u8(&in, &role) || role >= ARRAY_SIZE(roles))
		return 0;
	if (roles[role] == as_receiver)
		seal_frames(&in, &wire);
	buf_add(&wire, in.at, bytes_left(&in));
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends))
		abort();

	conn.fd = ends[0];
	send(ends[1], buf_str(&wire), MIN(wire.len, MAX_INPUT_BYTES), 0);
	shutdown(ends[1], SHUT_WR);
	tcmd_error_destroy(roles[role](&conn));
	close(ends[1]);
	return 0;
}

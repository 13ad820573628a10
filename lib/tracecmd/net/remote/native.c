// SPDX-License-Identifier: MIT
/* Receiving from an agent of ours. */
#include "base/cleanup.h"
#include "net/native/receiver.h"
#include "net/remote/remote.h"

#define REDIAL_PAUSE_NS (200 * NS_PER_MS)

static struct tcmd_error *receive(struct net_remote *remote, struct net_receiver *receiver)
{
	struct net_hello hello;

	TRY(net_hello_read(&remote->conn, &hello));
	return net_receive(receiver, &remote->conn);
}

static struct tcmd_error *reconnect(struct net_remote *remote, const struct tcmd_error *why)
{
	/* Half of the retry time was spent on the timeout that found the break. */
	uint64_t retry_ns = remote->link->opts.retry_ns;
	uint64_t deadline_ns =
		net_deadline(tcmd_error_errno(why) == ETIMEDOUT ? retry_ns / 2 : retry_ns);

	remote->request.resume = true;
	for (;;) {
		cleanup_ports struct net_ports ports = {};

		net_conn_close(&remote->conn);

		struct tcmd_error *err = net_remote_call(remote, &ports);

		if (!err && !remote->response.native)
			return error_new(PROTOCOL, "the agent can no longer resume");
		if (!err || net_now_ns() >= deadline_ns || net_is_refusal(err) ||
		    latch_wait(&remote->cancel, REDIAL_PAUSE_NS))
			return err;
		tcmd_error_destroy(err);
	}
}

struct tcmd_error *net_remote_native_run(struct net_remote *remote)
{
	const struct tcmd_link *link = remote->link;
	struct net_receiver receiver = { .observer = link->opts.observer,
					 .limits = NET_DEFAULT_LIMITS,
					 .output = &remote->output,
					 .clock = &link->clock,
					 .stop = &remote->stop,
					 .started = &remote->started,
					 .tsc2nsec = remote->tsc2nsec };

	/* The agent sends a heartbeat each second. */
	remote->conn.idle_ns = MAX(link->opts.retry_ns / 2, 2 * NS_PER_S);
	for (;;) {
		cleanup_error struct tcmd_error *err = receive(remote, &receiver);

		/* Or else the agent would wait for us to come back. */
		if (err && latch_is_raised(&remote->cancel)) {
			remote->conn.cancel = NULL;
			net_frame_refuse(&remote->conn, err);
			net_conn_close_gently(&remote->conn);
		}
		if (!err || receiver.refused || latch_is_raised(&remote->cancel))
			return take_ptr(err);
		notice_warning(link->opts.observer, "agent %s: %s; trying to resume", remote->label,
			       tcmd_error_message(err));
		TRY(reconnect(remote, err));
	}
}

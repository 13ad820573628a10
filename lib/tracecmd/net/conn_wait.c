// SPDX-License-Identifier: MIT
/* Waiting within a connection's limits, for plain and TLS transfers alike. */
#include "net/conn.h"

struct tcmd_error *net_conn_check_cancel(const struct net_conn *conn)
{
	return latch_is_raised(conn->cancel) ? error_new(INTERRUPTED, "told to stop") : NULL;
}

struct tcmd_error *net_conn_check_deadline(const struct net_conn *conn)
{
	if (conn->deadline_ns && net_now_ns() >= conn->deadline_ns)
		return error_from_errno(ETIMEDOUT, "the peer was idle or too slow");
	return NULL;
}

struct tcmd_error *net_conn_wait(struct net_conn *conn, int fd, short events)
{
	struct pollfd polled[] = { { .fd = fd, .events = events }, latch_pollfd(conn->cancel) };
	uint64_t start_ns = net_now_ns();
	uint64_t deadline_ns = MIN(net_deadline(conn->idle_ns), conn->deadline_ns ?: NET_FOREVER);

	if (net_poll(polled, ARRAY_SIZE(polled), deadline_ns))
		return net_conn_check_cancel(conn);
	TRY(net_conn_check_deadline(conn));
	return error_from_errno(ETIMEDOUT, "the peer was idle for %.1f s",
				(double)(net_now_ns() - start_ns) / NS_PER_S);
}

// SPDX-License-Identifier: MIT
#include "net/stock/ports.h"

#include "base/cleanup.h"

#define FIRST_PORT 1500
#define LAST_PORT 6000
#define CONNECT_PATIENCE_NS (10 * NS_PER_S)
#define CONNECT_PAUSE_NS (20 * NS_PER_MS)

static struct tcmd_error *bind_free_port(const struct net_address *local, int type, uint32_t first,
					 int *ret)
{
	if (local->any.sa_family == AF_VSOCK) {
		struct net_address any = net_address_with_port(local, VMADDR_PORT_ANY);

		any.vsock.svm_cid = VMADDR_CID_ANY;
		return net_bind(&any, type, ret);
	}

	for (uint32_t port = first;; port++) {
		struct net_address address =
			net_address_with_port(local, port > LAST_PORT ? 0 : port);
		struct tcmd_error *err = net_bind(&address, type, ret);

		if (!err || port > LAST_PORT || tcmd_error_errno(err) != EADDRINUSE)
			return err;
		tcmd_error_destroy(err);
	}
}

struct tcmd_error *net_port_open(const struct net_conn *control, int type, struct net_ports *ports,
				 int *ret)
{
	struct net_address local = net_local_address(control->fd);
	size_t count = ports->numbers.count;
	uint32_t first = count ? MAX(ports->numbers.items[count - 1] + 1, FIRST_PORT) : FIRST_PORT;
	cleanup_close int fd = -1;

	TRY(bind_free_port(&local, type, first, &fd));
	local = net_local_address(fd);
	if (!vec_push(&ports->numbers, net_address_port(&local)))
		return error_nomem();
	*ret = take_fd(fd);
	return NULL;
}

bool net_port_try_accept(const struct net_conn *control, int listening_fd, struct net_conn *conn)
{
	if (!net_conn_accept(conn, listening_fd))
		return false;
	if (net_address_same_host(&conn->peer, &control->peer))
		return true;
	net_conn_close(conn);
	return false;
}

struct tcmd_error *net_port_accept(const struct net_conn *control, int listening_fd,
				   struct net_conn *conn)
{
	uint64_t deadline_ns = net_deadline(conn->idle_ns);

	while (!net_port_try_accept(control, listening_fd, conn)) {
		struct pollfd polled[] = { { .fd = listening_fd, .events = POLLIN },
					   { .fd = control->fd, .events = POLLRDHUP },
					   latch_pollfd(conn->cancel) };

		if (net_now_ns() > deadline_ns ||
		    !net_poll(polled, ARRAY_SIZE(polled), deadline_ns))
			return error_from_errno(ETIMEDOUT, "the peer did not connect to its port");
		if (!polled[0].revents)
			return error_new(PROTOCOL, "the peer left before connecting to its port");
	}
	return NULL;
}

struct tcmd_error *net_port_connect(const struct net_conn *control, uint32_t port, int type,
				    struct net_conn *conn)
{
	struct net_address address = net_address_with_port(&control->peer, port);
	uint64_t deadline_ns = net_deadline(CONNECT_PATIENCE_NS);

	for (;;) {
		struct tcmd_error *err = net_conn_connect(conn, &address, type);
		int code = err ? tcmd_error_errno(err) : 0;

		if ((code != ECONNREFUSED && code != ECONNRESET) || net_now_ns() > deadline_ns ||
		    latch_wait(conn->cancel, CONNECT_PAUSE_NS))
			return error_wrap(err, "port %u", port);
		tcmd_error_destroy(err);
	}
}

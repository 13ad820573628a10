// SPDX-License-Identifier: MIT
#include "net/conn.h"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "net/tls.h"

#define READ_STEP_BYTES (256 * KIB)
#define GENTLE_CLOSE_NS NS_PER_S
#define DRAIN_POLL_NS (5 * NS_PER_MS)

/* A peer that vanished without closing is noticed after about a minute. */
#define KEEPALIVE_IDLE_S 30
#define KEEPALIVE_INTERVAL_S 10
#define KEEPALIVE_PROBES 3

static void set_option(int fd, int level, int name, int value)
{
	setsockopt(fd, level, name, &value, sizeof(value));
}

/* Failures are ignored: vsock and UDP have none of these, and need none. */
static void tune(int fd)
{
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
	set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
	set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
}

void net_conn_close(struct net_conn *conn)
{
	net_tls_destroy(take_ptr(conn->tls));
	if (conn->fd >= 0)
		close(take_fd(conn->fd));
}

void net_conn_move(struct net_conn *to, struct net_conn *from)
{
	to->fd = take_fd(from->fd);
	to->tls = take_ptr(from->tls);
	to->peer = from->peer;
	to->is_fifo = from->is_fifo;
}

/* Closing over unread input resets the connection, which discards what we last wrote. */
void net_conn_close_gently(struct net_conn *conn)
{
	uint64_t deadline_ns = net_deadline(GENTLE_CLOSE_NS);
	struct pollfd polled = { .fd = conn->fd, .events = POLLIN };
	char unwanted[16 * KIB];

	if (conn->fd >= 0 && !shutdown(conn->fd, SHUT_WR)) {
		while (net_now_ns() < deadline_ns && net_poll(&polled, 1, deadline_ns) &&
		       read(conn->fd, unwanted, sizeof(unwanted)) > 0)
			;
	}
	net_conn_close(conn);
}

bool net_conn_has_input(struct net_conn *conn, const struct latch *other, uint64_t timeout_ns)
{
	struct pollfd polled[] = { { .fd = conn->fd, .events = POLLIN },
				   latch_pollfd(conn->cancel),
				   latch_pollfd(other) };

	if (conn->tls && net_tls_has_input(conn->tls))
		return true;
	/* After cancelling, the caller's next read reports it. */
	return net_poll(polled, ARRAY_SIZE(polled), net_deadline(timeout_ns)) &&
	       (polled[0].revents || polled[1].revents);
}

static struct tcmd_error *finish_connecting(struct net_conn *conn)
{
	int code = errno;
	socklen_t bytes = sizeof(code);

	if (code == EINPROGRESS) {
		TRY(net_conn_wait(conn, conn->fd, POLLOUT));
		getsockopt(conn->fd, SOL_SOCKET, SO_ERROR, &code, &bytes);
	}
	return code ? error_from_errno(code, "cannot connect") : NULL;
}

struct tcmd_error *net_conn_connect(struct net_conn *conn, const struct net_address *address,
				    int type)
{
	conn->fd = socket(address->any.sa_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (conn->fd < 0)
		return error_from_errno(errno, "cannot create a socket");
	conn->peer = *address;
	tune(conn->fd);
	if (!connect(conn->fd, &address->any, net_address_bytes(address)))
		return NULL;

	struct tcmd_error *err = finish_connecting(conn);

	if (err)
		net_conn_close(conn);
	return err;
}

struct tcmd_error *net_conn_dial(struct net_conn *conn, const struct net_endpoint *endpoint)
{
	cleanup_error struct tcmd_error *err = NULL;
	struct net_addresses addresses;

	TRY(net_resolve(endpoint, &addresses));
	for (size_t i = 0; i < addresses.count; i++) {
		struct tcmd_error *failure =
			net_conn_connect(conn, &addresses.items[i], SOCK_STREAM);

		if (!failure)
			return NULL;
		err = error_first(err, failure);
	}
	return take_ptr(err);
}

bool net_conn_accept(struct net_conn *conn, int listening_fd)
{
	socklen_t bytes = sizeof(conn->peer);

	conn->fd = accept4(listening_fd, &conn->peer.any, &bytes, SOCK_CLOEXEC | SOCK_NONBLOCK);
	if (conn->fd < 0)
		return false;
	net_address_unmap(&conn->peer);
	tune(conn->fd);
	return true;
}

static struct tcmd_error *wait_to_retry(struct net_conn *conn, short events)
{
	if (errno != EAGAIN && errno != EINTR)
		return error_from_errno(errno, "the connection failed");
	return net_conn_wait(conn, conn->fd, events);
}

struct tcmd_error *net_conn_read_some(struct net_conn *conn, void *data, size_t room, size_t *ret)
{
	TRY(net_conn_check_cancel(conn));
	if (conn->tls)
		return net_tls_read(conn, data, room, ret);

	ssize_t got;

	while ((got = read(conn->fd, data, room)) < 0)
		TRY(wait_to_retry(conn, POLLIN));
	*ret = got;
	return NULL;
}

struct tcmd_error *net_conn_read(struct net_conn *conn, void *data, size_t bytes)
{
	for (size_t done = 0, got; done < bytes; done += got) {
		TRY(net_conn_read_some(conn, (char *)data + done, bytes - done, &got));
		if (!got)
			return error_new(PROTOCOL, "the peer closed the connection");
	}
	return NULL;
}

struct tcmd_error *net_conn_read_buf(struct net_conn *conn, size_t bytes, struct buf *out)
{
	while (bytes) {
		size_t step = MIN(bytes, READ_STEP_BYTES);
		char *at = buf_reserve(out, step);

		if (!at)
			return error_nomem();
		TRY(net_conn_read(conn, at, step));
		buf_commit(out, at + step);
		bytes -= step;
	}
	return NULL;
}

struct tcmd_error *net_conn_read_cstr(struct net_conn *conn, char *text, size_t room)
{
	for (size_t i = 0; i < room; i++) {
		TRY(net_conn_read(conn, &text[i], 1));
		if (!text[i])
			return NULL;
	}
	text[room - 1] = '\0';
	return error_new(PROTOCOL, "the peer does not speak trace-cmd's protocol");
}

struct tcmd_error *net_conn_write(struct net_conn *conn, const void *data, size_t bytes)
{
	TRY(net_conn_check_cancel(conn));
	if (conn->tls)
		return net_tls_write(conn, data, bytes);

	for (const char *at = data, *end = at + bytes; at < end;) {
		ssize_t sent = conn->is_fifo ? write(conn->fd, at, end - at) :
					       send(conn->fd, at, end - at, MSG_NOSIGNAL);

		if (sent < 0)
			TRY(wait_to_retry(conn, POLLOUT));
		else
			at += sent;
	}
	return NULL;
}

struct tcmd_error *net_conn_drain(struct net_conn *conn)
{
	uint64_t deadline_ns = 0;

	for (int queued, before = -1; !ioctl(conn->fd, SIOCOUTQ, &queued) && queued > 0;
	     before = queued) {
		struct pollfd broken = { .fd = conn->fd };

		if (queued != before)
			deadline_ns = net_deadline(conn->idle_ns);
		if (net_now_ns() > deadline_ns)
			return error_from_errno(ETIMEDOUT, "the peer stopped taking data");
		if (net_poll(&broken, 1, net_deadline(DRAIN_POLL_NS)))
			return error_new(PROTOCOL, "the peer closed the connection");
	}
	return NULL;
}

struct tcmd_error *net_bind(const struct net_address *address, int type, int *ret)
{
	int family = address->any.sa_family;
	cleanup_close int fd = socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return error_from_errno(errno, "cannot create %s socket",
					family == AF_VSOCK ? "a vsock" : "an IP");
	/* For UDP this would let two sockets share a port. */
	if (type == SOCK_STREAM)
		set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	if (family == AF_INET6)
		set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
	if (bind(fd, &address->any, net_address_bytes(address)) ||
	    (type == SOCK_STREAM && listen(fd, SOMAXCONN)))
		return error_from_errno(errno, "cannot listen on port %u",
					net_address_port(address));
	*ret = take_fd(fd);
	return NULL;
}

struct net_address net_local_address(int fd)
{
	struct net_address address = {};
	socklen_t bytes = sizeof(address);

	getsockname(fd, &address.any, &bytes);
	net_address_unmap(&address);
	return address;
}

void net_make_printable(char *text, bool keep_newlines)
{
	for (; *text; text++) {
		if ((*text < ' ' || *text > '~') && !(keep_newlines && *text == '\n'))
			*text = *text == '\n' ? ' ' : '?';
	}
}

/* SPDX-License-Identifier: MIT */
/*
 * One connection, plain or under TLS. Calls block, but never for longer than the
 * connection's limits, and another thread can end them through its latch.
 */
#ifndef NET_CONN_H
#define NET_CONN_H

#include "base/buf.h"
#include "net/address.h"
#include "base/latch.h"

struct net_tls;

struct net_conn {
	int fd; /* a non-blocking socket or FIFO; -1 while closed */
	struct net_tls *tls;
	struct net_address peer;
	bool is_fifo;

	/* The owner may change these between calls. */
	const struct latch *cancel; /* may be NULL */
	uint64_t idle_ns; /* the longest wait for the next byte, or NET_FOREVER */
	uint64_t deadline_ns; /* when all waiting ends; 0: never */
};

static inline struct net_conn net_conn_closed(const struct latch *cancel, uint64_t idle_ns)
{
	return (struct net_conn){ .fd = -1, .cancel = cancel, .idle_ns = idle_ns };
}

/* Keeps the limits, so that @conn can be connected again. */
void net_conn_close(struct net_conn *conn);
#define cleanup_conn __attribute__((cleanup(net_conn_close)))

/* Moves the connection of @from, but not its limits, into the closed @to. */
void net_conn_move(struct net_conn *to, struct net_conn *from);

/* Closes so that the peer can read what was last written, though it is still sending. */
void net_conn_close_gently(struct net_conn *conn);

/* @type is SOCK_STREAM or SOCK_DGRAM. */
struct tcmd_error *net_conn_connect(struct net_conn *conn, const struct net_address *address,
				    int type);
/* Tries each address of @endpoint. */
struct tcmd_error *net_conn_dial(struct net_conn *conn, const struct net_endpoint *endpoint);
/* Does not wait. Returns false, with errno set, if no connection could be taken. */
bool net_conn_accept(struct net_conn *conn, int listening_fd);

/* Fails, with the kind INTERRUPTED, once the latch is raised. */
struct tcmd_error *net_conn_check_cancel(const struct net_conn *conn);

/* Fails, with the errno ETIMEDOUT, once the deadline has passed. Waiting checks it by itself. */
struct tcmd_error *net_conn_check_deadline(const struct net_conn *conn);

/* Waits for poll() @events. A timeout has the errno ETIMEDOUT; cancelling, the kind INTERRUPTED. */
struct tcmd_error *net_conn_wait(struct net_conn *conn, int fd, short events);

/* Waits until there is input, @other is raised or the time is up, and says if there is input. */
bool net_conn_has_input(struct net_conn *conn, const struct latch *other, uint64_t timeout_ns);

/* Reads at least one byte, or none at the end of the input. */
struct tcmd_error *net_conn_read_some(struct net_conn *conn, void *data, size_t room, size_t *ret);
struct tcmd_error *net_conn_read(struct net_conn *conn, void *data, size_t bytes);
/* Appends to @out, which grows only as the bytes arrive. */
struct tcmd_error *net_conn_read_buf(struct net_conn *conn, size_t bytes, struct buf *out);
/* Reads through a NUL, which must come within @room bytes. */
struct tcmd_error *net_conn_read_cstr(struct net_conn *conn, char *text, size_t room);
struct tcmd_error *net_conn_write(struct net_conn *conn, const void *data, size_t bytes);

/* Waits until the peer's kernel has all that was written. */
struct tcmd_error *net_conn_drain(struct net_conn *conn);

/* Makes a non-blocking socket bound to @address, and listening if @type is SOCK_STREAM. */
struct tcmd_error *net_bind(const struct net_address *address, int type, int *ret);
struct net_address net_local_address(int fd);

/* Replaces in @text what could mislead a terminal or a log. */
void net_make_printable(char *text, bool keep_newlines);

#endif

// SPDX-License-Identifier: MIT
#include "net/server.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/io.h"

#define LOG_LINE_BYTES 1024
#define OUT_OF_DESCRIPTORS_PAUSE_NS (100 * NS_PER_MS)

static struct tcmd_error *bind_everywhere(struct net_server *server,
					  const struct tcmd_server_opts *opts)
{
	struct net_address address = { .any.sa_family = AF_INET6 };

	if (opts->vsock) {
		address.vsock = (struct sockaddr_vm){ .svm_family = AF_VSOCK,
						      .svm_cid = VMADDR_CID_ANY,
						      .svm_port = opts->port ?: VMADDR_PORT_ANY };
		return net_bind(&address, SOCK_STREAM, &server->fd);
	}

	address.v6 =
		(struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(opts->port) };

	struct tcmd_error *err = net_bind(&address, SOCK_STREAM, &server->fd);

	if (!err || tcmd_error_errno(err) != EAFNOSUPPORT)
		return err;
	tcmd_error_destroy(err);
	address.v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(opts->port) };
	return net_bind(&address, SOCK_STREAM, &server->fd);
}

static struct tcmd_error *bind_named(struct net_server *server, const struct tcmd_server_opts *opts)
{
	struct net_endpoint endpoint = { .port = opts->port, .vsock = opts->vsock };
	struct net_addresses addresses;

	snprintf(endpoint.host, sizeof(endpoint.host), "%s", opts->bind);
	TRY(net_resolve(&endpoint, &addresses));
	return error_wrap(net_bind(&addresses.items[0], SOCK_STREAM, &server->fd), "%s",
			  opts->bind);
}

static struct tcmd_error *choose_peers(struct net_server *server,
				       const struct tcmd_server_opts *opts)
{
	const struct net_default_peers *peers = server->peers;

	for (const char *const *list = opts->allow; list && *list; list++)
		TRY(net_allow_add(&server->allow, *list, opts->vsock));
	if (opts->allow && *opts->allow)
		return NULL;
	/* Over vsock the local address narrows nothing: a machine has one. */
	if (opts->key_file || (opts->bind && !opts->vsock)) {
		server->allow.anyone = true;
		return NULL;
	}

	const char *list = io_setting(peers->variable);

	if (list && *list)
		return error_wrap(net_allow_add(&server->allow, list, opts->vsock), "%s",
				  peers->variable);
	server->by_default = true;
	return net_allow_add(&server->allow, peers->allow, opts->vsock);
}

struct tcmd_error *net_server_open(struct net_server *server, const struct tcmd_server_opts *opts,
				   const struct net_default_peers *peers)
{
	*server = (struct net_server){ .fd = -1, .observer = opts->observer, .peers = peers };
	if (!opts->vsock && opts->port > UINT16_MAX)
		return error_new(INVALID, "%u is not a port number", opts->port);
	TRY(choose_peers(server, opts));
	TRY(net_key_load(opts->key_file, opts->observer, &server->key));
	TRY(latch_open(&server->stop));
	TRY(opts->bind ? bind_named(server, opts) : bind_everywhere(server, opts));
	server->address = net_local_address(server->fd);
	/* Now, since a daemon has no terminal by the time that it runs. */
	if (server->by_default)
		notice_info(server->observer, "%s; for others, use %s or %s", peers->notice,
			    peers->flag, peers->variable);
	return NULL;
}

bool net_server_is_exposed(const struct net_server *server)
{
	return !server->key && server->address.any.sa_family != AF_VSOCK &&
	       !net_address_is_loopback(&server->address) &&
	       !net_allow_only_loopback(&server->allow);
}

struct tcmd_error *net_server_check_peer(const struct net_server *server,
					 const struct net_address *peer)
{
	char host[NET_HOST_BYTES];

	if (net_allow_has(&server->allow, peer))
		return NULL;
	net_address_host(peer, host);
	return error_new(PERMISSION, "this address is not allowed%s%s; %s %s would let it in",
			 server->by_default ? ": " : "",
			 server->by_default ? server->peers->notice : "", server->peers->flag,
			 host);
}

void net_server_close(struct net_server *server)
{
	if (server->fd >= 0)
		close(server->fd);
	latch_close(&server->stop);
	net_key_destroy(server->key);
	vec_deinit(&server->allow.ranges);
}

void net_server_announce(const struct net_server *server)
{
	notice_info(server->observer, "listening on %sport %u",
		    server->address.any.sa_family == AF_VSOCK ? "vsock " : "",
		    net_address_port(&server->address));
}

bool net_server_accept(struct net_server *server, const struct latch *other, struct net_conn *conn)
{
	struct pollfd polled[] = { { .fd = server->fd, .events = POLLIN },
				   latch_pollfd(&server->stop),
				   latch_pollfd(other) };

	for (;;) {
		net_poll(polled, ARRAY_SIZE(polled), NET_FOREVER);
		if (polled[1].revents || polled[2].revents)
			return false;
		if (net_conn_accept(conn, server->fd))
			return true;
		/* The connection stays queued, so without a pause this would spin. */
		if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS)
			latch_wait(&server->stop, OUT_OF_DESCRIPTORS_PAUSE_NS);
	}
}

void net_server_log(const struct net_server *server, enum tcmd_notice_level level,
		    const struct net_address *peer, const char *format, ...)
{
	char name[NET_NAME_BYTES], line[LOG_LINE_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	net_make_printable(line, false);
	net_address_name(peer, true, name);
	observer_notice(server->observer, level, "%s: %s", name, line);
}

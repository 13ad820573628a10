/* SPDX-License-Identifier: MIT */
/* What listeners and agents share: a port, who may use it, and a log. */
#ifndef NET_SERVER_H
#define NET_SERVER_H

#include "net/tls.h"
#include "private/net.h"

struct net_server {
	const struct tcmd_observer *observer;
	int fd;
	struct net_address address;
	struct net_allow allow;
	struct net_key *key;
	struct net_latch stop;
};

/* Close it after a failure too. */
struct tcmd_error *net_server_open(struct net_server *server, const struct tcmd_server_opts *given);
void net_server_close(struct net_server *server);

/* Says where it listens. */
void net_server_announce(const struct net_server *server);

/* Waits for the next connection. Returns false if the server stops, or @other is raised, first. */
bool net_server_accept(struct net_server *server, const struct net_latch *other,
		       struct net_conn *conn);

/* Says "PEER: TEXT", in one printable line whatever the peer has sent. */
void net_server_log(const struct net_server *server, enum tcmd_notice_level level,
		    const struct net_address *peer, const char *format, ...) TCMD_PRINTF(4, 5);

#endif

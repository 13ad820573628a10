/* SPDX-License-Identifier: MIT */
/* What listeners and agents share: a port, who may use it, and a log. */
#ifndef NET_SERVER_H
#define NET_SERVER_H

#include "net/allow.h"
#include "net/tls.h"
#include "private/net.h"

/* Whom a server lets in when its options do not say. */
struct net_default_peers {
	const char *allow; /* as for net_allow_add() */
	const char *variable; /* of the environment, which replaces @allow */
	const char *notice; /* what @allow means, for the start and for refusals */
	const char *flag; /* that takes another peer */
};

struct net_server {
	const struct tcmd_observer *observer;
	int fd;
	struct net_address address;
	struct net_allow allow;
	const struct net_default_peers *peers;
	bool by_default; /* @allow is the default's own */
	struct net_key *key;
	struct latch stop;
};

/* @peers applies if @opts name no peers, key or TCP address. Close it after a failure too. */
struct tcmd_error *net_server_open(struct net_server *server, const struct tcmd_server_opts *opts,
				   const struct net_default_peers *peers);
void net_server_close(struct net_server *server);

/* Whether other machines can get in over TCP without a key. */
bool net_server_is_exposed(const struct net_server *server);

/* Refuses a @peer that is not allowed, naming the flag that would allow it. */
struct tcmd_error *net_server_check_peer(const struct net_server *server,
					 const struct net_address *peer);

/* Says where it listens. */
void net_server_announce(const struct net_server *server);

/* Waits for the next connection. Returns false if the server stops, or @other is raised, first. */
bool net_server_accept(struct net_server *server, const struct latch *other, struct net_conn *conn);

/* Says "PEER: TEXT", in one printable line whatever the peer has sent. */
void net_server_log(const struct net_server *server, enum tcmd_notice_level level,
		    const struct net_address *peer, const char *format, ...) TCMD_PRINTF(4, 5);

#endif

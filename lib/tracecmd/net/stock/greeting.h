/* SPDX-License-Identifier: MIT */
/* The words that a listener and a sender exchange before any message. */
#ifndef NET_STOCK_GREETING_H
#define NET_STOCK_GREETING_H

#include "net/stock/message.h"
#include "net/tls.h"

/* With a @key, TLS is running afterwards and our protocol follows; without, TINIT is next. */
struct tcmd_error *net_greet_listener(struct net_conn *conn, const struct net_key *key);

struct net_greeting {
	bool version_1; /* the oldest senders, whose metadata is not framed */
	struct net_tinit tinit;
};

/* Reads through the sender's TINIT or, with a @key, through the TLS handshake. */
struct tcmd_error *net_greet_sender(struct net_conn *conn, const struct net_key *key,
				    struct net_greeting *ret);

/* Answers the greeting with the data ports. */
struct tcmd_error *net_greeting_accept(struct net_conn *conn, const struct net_greeting *greeting,
				       const struct net_ports *ports);

/* Turns a sender away, in place of the greeting. Does not wait. */
void net_greeting_refuse(struct net_conn *conn, const char *reason);

#endif

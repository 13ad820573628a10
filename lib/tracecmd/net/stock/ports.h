/* SPDX-License-Identifier: MIT */
/* The extra ports of stock's protocols: one for each CPU, and one for aligning clocks. */
#ifndef NET_STOCK_PORTS_H
#define NET_STOCK_PORTS_H

#include "net/stock/message.h"

/*
 * Opens a free port on the address that @control arrived at, and appends its number
 * to @ports. Like stock it counts up from 1500, for the sake of firewall rules.
 */
struct tcmd_error *net_port_open(const struct net_conn *control, int type, struct net_ports *ports,
				 int *ret);

/* Takes a waiting connection if it comes from the host of @control; others are closed. */
bool net_port_try_accept(const struct net_conn *control, int listening_fd, struct net_conn *conn);
/* Waits for such a connection, within the limits of @conn. */
struct tcmd_error *net_port_accept(const struct net_conn *control, int listening_fd,
				   struct net_conn *conn);

/* Connects to @port on the host of @control. Stock names a port before it listens there. */
struct tcmd_error *net_port_connect(const struct net_conn *control, uint32_t port, int type,
				    struct net_conn *conn);

#endif

/* SPDX-License-Identifier: MIT */
/* Socket addresses of three families. */
#ifndef NET_ADDRESS_H
#define NET_ADDRESS_H

#include <netinet/in.h>
#include <sys/socket.h>

#include <linux/vm_sockets.h>

#include "base/error.h"
#include "base/vec.h"

#define NET_HOST_BYTES 256
#define NET_NAME_BYTES (NET_HOST_BYTES + 16)

/* An IPv4 address mapped into IPv6 is always stored as plain IPv4. */
struct net_address {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_vm vsock;
	};
};

/* A peer as the user named it. */
struct net_endpoint {
	char host[NET_HOST_BYTES]; /* for vsock, the CID in decimal */
	uint32_t port;
	bool vsock;
};

struct net_addresses {
	struct net_address items[16];
	size_t count;
};

/* Accepts only decimal digits. */
bool net_parse_number(const char *text, uint32_t max, uint32_t *ret);

/* Takes HOST:PORT or [IPV6]:PORT, and with a @default_port also HOST and IPV6. */
struct tcmd_error *net_endpoint_parse(const char *text, bool vsock, uint32_t default_port,
				      struct net_endpoint *ret);
struct tcmd_error *net_resolve(const struct net_endpoint *endpoint, struct net_addresses *ret);

void net_address_unmap(struct net_address *address);
socklen_t net_address_bytes(const struct net_address *address);
uint32_t net_address_port(const struct net_address *address);
struct net_address net_address_with_port(const struct net_address *address, uint32_t port);
/* How long the part that names the host is. */
unsigned int net_address_bits(const struct net_address *address);
bool net_address_same_prefix(const struct net_address *a, const struct net_address *b,
			     unsigned int prefix_bits);
bool net_address_same_host(const struct net_address *a, const struct net_address *b);
bool net_address_is_loopback(const struct net_address *address);

/* The host in numbers, or the CID. */
void net_address_host(const struct net_address *address, char ret[NET_HOST_BYTES]);

/* "HOST:PORT", or "VCID:PORT". Safe as part of a file name, whatever the name service says. */
void net_address_name(const struct net_address *address, bool numeric, char ret[NET_NAME_BYTES]);

#endif

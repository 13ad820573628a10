/* SPDX-License-Identifier: MIT */
/* Which peers a listener or an agent lets in. */
#ifndef NET_ALLOW_H
#define NET_ALLOW_H

#include "base/vec.h"
#include "net/address.h"

struct net_range {
	struct net_address address;
	unsigned int bits;
};

/* All zeros allows nobody. */
struct net_allow {
	VEC(struct net_range) ranges;
	bool anyone;
};

/* Adds a list of host names, addresses, ADDRESS/BITS or, for @vsock, CIDs; or "any". */
struct tcmd_error *net_allow_add(struct net_allow *allow, const char *list, bool vsock);
bool net_allow_has(const struct net_allow *allow, const struct net_address *address);
bool net_allow_only_loopback(const struct net_allow *allow);

#endif

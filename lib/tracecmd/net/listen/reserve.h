/* SPDX-License-Identifier: MIT */
/* The part of its disk that a listener leaves free. Any thread may call. */
#ifndef NET_LISTEN_RESERVE_H
#define NET_LISTEN_RESERVE_H

#include <pthread.h>

#include "base/error.h"

struct net_reserve {
	const char *directory; /* borrowed */
	uint64_t bytes;

	pthread_mutex_t lock;
	uint64_t granted_bytes; /* to all clients, and perhaps not yet written */
};

/* With 0 @bytes it is 1 GiB, or a twentieth of the file system if that is less. */
struct tcmd_error *net_reserve_init(struct net_reserve *reserve, const char *directory,
				    uint64_t bytes);

/*
 * Lets one client write @bytes more, or refuses. @granted is that client's last grant, which it
 * has written by now: the file system's own count then covers it.
 */
struct tcmd_error *net_reserve_grant(struct net_reserve *reserve, uint64_t bytes,
				     uint64_t *granted);
void net_reserve_release(struct net_reserve *reserve, uint64_t *granted);

#endif

/* SPDX-License-Identifier: MIT */
/* TLS 1.3 with a shared key. There are no certificates: holding the key is the identity. */
#ifndef NET_TLS_H
#define NET_TLS_H

#include "net/conn.h"

/* The first byte that a TLS client sends. */
#define NET_TLS_HANDSHAKE 0x16

struct net_key;

/* Sets @ret to NULL for a NULL @path. Any number of threads may use a key at once. */
struct tcmd_error *net_key_load(const char *path, const struct tcmd_observer *observer,
				struct net_key **ret);
void net_key_destroy(struct net_key *key);

/* Does the handshake; from then on all that passes through @conn is encrypted. */
struct tcmd_error *net_tls_start(struct net_conn *conn, const struct net_key *key, bool server);

/* For conn.c. */
void net_tls_destroy(struct net_tls *tls);
bool net_tls_has_input(const struct net_tls *tls);
struct tcmd_error *net_tls_read(struct net_conn *conn, void *data, size_t room, size_t *ret);
struct tcmd_error *net_tls_write(struct net_conn *conn, const void *data, size_t bytes);

#endif

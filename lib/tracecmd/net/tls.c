// SPDX-License-Identifier: MIT
#include "net/tls.h"

#ifdef HAVE_OPENSSL

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/cleanup.h"
#include "net/key_file.h"

/* OpenSSL ties a bare shared key to SHA-256. */
#define CIPHER_SUITES "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256"

static const char key_identity[] = "tracereel";

struct net_key {
	uint8_t secret[NET_KEY_BYTES];
	SSL_CTX *context;
	BIO_METHOD *transport;
};

struct net_tls {
	SSL *ssl;
	int fd;
	int socket_errno; /* of the last failure; 0 for the end of the input */
};

static int transport_result(BIO *bio, ssize_t result, int direction)
{
	struct net_tls *tls = BIO_get_data(bio);

	BIO_clear_retry_flags(bio);
	tls->socket_errno = result < 0 ? errno : 0;
	if (tls->socket_errno == EAGAIN || tls->socket_errno == EINTR)
		BIO_set_flags(bio, BIO_FLAGS_SHOULD_RETRY | direction);
	return (int)result;
}

static int transport_read(BIO *bio, char *data, int room)
{
	const struct net_tls *tls = BIO_get_data(bio);

	return transport_result(bio, recv(tls->fd, data, room, 0), BIO_FLAGS_READ);
}

/* OpenSSL's own socket transport would raise SIGPIPE in the application. */
static int transport_write(BIO *bio, const char *data, int bytes)
{
	const struct net_tls *tls = BIO_get_data(bio);

	return transport_result(bio, send(tls->fd, data, bytes, MSG_NOSIGNAL), BIO_FLAGS_WRITE);
}

static long transport_control(BIO *bio, int command, long number, void *pointer)
{
	return command == BIO_CTRL_FLUSH;
}

static unsigned int lend_secret(SSL *ssl, unsigned char *secret, unsigned int room)
{
	const struct net_key *key = SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl));

	if (room < sizeof(key->secret))
		return 0;
	memcpy(secret, key->secret, sizeof(key->secret));
	return sizeof(key->secret);
}

static unsigned int client_secret(SSL *ssl, const char *hint, char *identity,
				  unsigned int identity_room, unsigned char *secret,
				  unsigned int room)
{
	if (identity_room < sizeof(key_identity))
		return 0;
	memcpy(identity, key_identity, sizeof(key_identity));
	return lend_secret(ssl, secret, room);
}

static unsigned int server_secret(SSL *ssl, const char *identity, unsigned char *secret,
				  unsigned int room)
{
	return identity && str_equal(identity, key_identity) ? lend_secret(ssl, secret, room) : 0;
}

static struct tcmd_error *openssl_error(const char *what)
{
	const char *reason = ERR_reason_error_string(ERR_peek_error());

	ERR_clear_error();
	return error_new(PROTOCOL, "%s: %s", what, reason ?: "unknown failure");
}

static struct tcmd_error *set_up(struct net_key *key)
{
	key->context = SSL_CTX_new(TLS_method());
	key->transport = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "socket");
	if (!key->context || !key->transport ||
	    !SSL_CTX_set_min_proto_version(key->context, TLS1_3_VERSION) ||
	    !SSL_CTX_set_ciphersuites(key->context, CIPHER_SUITES) ||
	    !SSL_CTX_set_num_tickets(key->context, 0) || !SSL_CTX_set_app_data(key->context, key) ||
	    !BIO_meth_set_read(key->transport, transport_read) ||
	    !BIO_meth_set_write(key->transport, transport_write) ||
	    !BIO_meth_set_ctrl(key->transport, transport_control))
		return openssl_error("cannot set up TLS");

	SSL_CTX_set_psk_client_callback(key->context, client_secret);
	SSL_CTX_set_psk_server_callback(key->context, server_secret);
	return NULL;
}

void net_key_destroy(struct net_key *key)
{
	if (!key)
		return;
	SSL_CTX_free(key->context);
	BIO_meth_free(key->transport);
	explicit_bzero(key->secret, sizeof(key->secret));
	free(key);
}
DEFINE_CLEANUP(struct net_key *, net_key_destroy)

struct tcmd_error *net_key_load(const char *path, const struct tcmd_observer *observer,
				struct net_key **ret)
{
	*ret = NULL;
	if (!path)
		return NULL;

	cleanup_with(net_key_destroy) struct net_key *key = calloc(1, sizeof(*key));

	if (!key)
		return error_nomem();
	TRY(net_key_file_read(path, observer, key->secret));
	TRY(set_up(key));
	*ret = take_ptr(key);
	return NULL;
}

/* NULL means that the call that gave @result may be repeated. */
static struct tcmd_error *wait_to_retry(struct net_conn *conn, int result)
{
	switch (SSL_get_error(conn->tls->ssl, result)) {
	case SSL_ERROR_WANT_READ:
		return net_conn_wait(conn, conn->fd, POLLIN);
	case SSL_ERROR_WANT_WRITE:
		return net_conn_wait(conn, conn->fd, POLLOUT);
	case SSL_ERROR_SSL:
		return openssl_error("TLS");
	default:
		ERR_clear_error();
		if (conn->tls->socket_errno)
			return error_from_errno(conn->tls->socket_errno, "the connection failed");
		return error_new(PROTOCOL, "the peer closed the connection");
	}
}

static struct tcmd_error *handshake(struct net_conn *conn)
{
	ERR_clear_error();
	for (int result; (result = SSL_do_handshake(conn->tls->ssl)) != 1;)
		TRY(wait_to_retry(conn, result));

	/* A peer with a certificate in place of the key must not pass. */
	if (!SSL_session_reused(conn->tls->ssl))
		return error_new(PROTOCOL, "the peer did not use the key");
	return NULL;
}

struct tcmd_error *net_tls_start(struct net_conn *conn, const struct net_key *key, bool server)
{
	conn->tls = calloc(1, sizeof(*conn->tls));
	if (!conn->tls)
		return error_nomem();

	SSL *ssl = SSL_new(key->context);
	BIO *bio = ssl ? BIO_new(key->transport) : NULL;

	*conn->tls = (struct net_tls){ .ssl = ssl, .fd = conn->fd };
	if (!bio)
		return openssl_error("cannot set up TLS");
	BIO_set_data(bio, conn->tls);
	BIO_set_init(bio, 1);
	SSL_set_bio(ssl, bio, bio);
	if (server)
		SSL_set_accept_state(ssl);
	else
		SSL_set_connect_state(ssl);
	return error_wrap(handshake(conn), "the handshake failed; do both ends have the same key?");
}

void net_tls_destroy(struct net_tls *tls)
{
	if (tls)
		SSL_free(tls->ssl);
	free(tls);
}

bool net_tls_has_input(const struct net_tls *tls)
{
	return SSL_has_pending(tls->ssl);
}

struct tcmd_error *net_tls_read(struct net_conn *conn, void *data, size_t room, size_t *ret)
{
	while (!SSL_read_ex(conn->tls->ssl, data, room, ret))
		TRY(wait_to_retry(conn, 0));
	return NULL;
}

struct tcmd_error *net_tls_write(struct net_conn *conn, const void *data, size_t bytes)
{
	size_t written;

	while (bytes && !SSL_write_ex(conn->tls->ssl, data, bytes, &written))
		TRY(wait_to_retry(conn, 0));
	return NULL;
}

#else /* Without OpenSSL no key loads, so no connection has TLS. */

static struct tcmd_error *missing(void)
{
	return error_new(UNSUPPORTED, "keys need OpenSSL, which this build lacks");
}

struct tcmd_error *net_key_load(const char *path, const struct tcmd_observer *observer,
				struct net_key **ret)
{
	*ret = NULL;
	return path ? missing() : NULL;
}

void net_key_destroy(struct net_key *key)
{
}

struct tcmd_error *net_tls_start(struct net_conn *conn, const struct net_key *key, bool server)
{
	return missing();
}

void net_tls_destroy(struct net_tls *tls)
{
}

bool net_tls_has_input(const struct net_tls *tls)
{
	return false;
}

struct tcmd_error *net_tls_read(struct net_conn *conn, void *data, size_t room, size_t *ret)
{
	return missing();
}

struct tcmd_error *net_tls_write(struct net_conn *conn, const void *data, size_t bytes)
{
	return missing();
}

#endif

// SPDX-License-Identifier: MIT
#include "net/stock/greeting.h"

#include <stdio.h>

#define WORD_BYTES 32
#define REFUSAL_BYTES 256
#define MAX_HELLOS 3
#define MAX_V1_OPTIONS 8

static const char banner[] = "tracecmd"; /* sent without its NUL, as is the next */
static const char refused[] = "refused:";
static const char plain_hello[] = "-1V3";
static const char plain_answer[] = "V3";
static const char keyed_hello[] = "-1VK";
static const char keyed_answer[] = "VK";
static const char magic[] = "766679\0";
static const char agreed[] = { 'O', 'K' };

void net_greeting_refuse(struct net_conn *conn, const char *reason)
{
	char text[REFUSAL_BYTES];

	snprintf(text, sizeof(text), "%s%s", refused, reason);
	send(conn->fd, text, strlen(text) + 1, MSG_NOSIGNAL);
}

static struct tcmd_error *not_a_listener(void)
{
	return error_new(PROTOCOL, "the peer is not a trace-cmd listener");
}

static struct tcmd_error *read_banner(struct net_conn *conn)
{
	char text[REFUSAL_BYTES] = "";

	TRY(net_conn_read(conn, text, strlen(banner)));
	if (!str_equal(text, refused))
		return str_equal(text, banner) ? NULL : not_a_listener();
	TRY(net_conn_read_cstr(conn, text, sizeof(text)));
	return net_refusal(text, strlen(text));
}

struct tcmd_error *net_greet_listener(struct net_conn *conn, const struct net_key *key)
{
	char text[REFUSAL_BYTES];

	TRY(read_banner(conn));
	TRY(net_conn_write(conn, key ? keyed_hello : plain_hello, sizeof(plain_hello)));
	TRY(net_conn_read_cstr(conn, text, sizeof(text)));
	if (str_has_prefix(text, refused))
		return net_refusal(text + strlen(refused), strlen(text) - strlen(refused));
	if (key && !str_equal(text, keyed_answer))
		return error_new(PROTOCOL, "the listener has no key, so nothing was sent");
	if (key)
		return net_tls_start(conn, key, false);
	if (!str_equal(text, plain_answer))
		return error_new(PROTOCOL, "the listener is too old: it lacks protocol version 3");

	TRY(net_conn_write(conn, magic, sizeof(magic)));
	TRY(net_conn_read(conn, text, sizeof(agreed)));
	return memcmp(text, agreed, sizeof(agreed)) != 0 ? not_a_listener() : NULL;
}

static struct tcmd_error *not_a_sender(void)
{
	return error_new(PROTOCOL, "the peer is not a trace-cmd sender");
}

static struct tcmd_error *read_number(struct net_conn *conn, uint32_t *ret)
{
	char word[WORD_BYTES];

	TRY(net_conn_read_cstr(conn, word, sizeof(word)));
	return net_parse_number(word, UINT32_MAX, ret) ? NULL : not_a_sender();
}

static struct tcmd_error *read_version_1(struct net_conn *conn, const char *cpus,
					 struct net_greeting *ret)
{
	uint32_t options, bytes;
	char option[WORD_BYTES];

	ret->version_1 = true;
	if (!net_parse_number(cpus, UINT32_MAX, &ret->tinit.cpus))
		return not_a_sender();
	TRY(read_number(conn, &ret->tinit.page_bytes));
	TRY(read_number(conn, &options));
	if (options > MAX_V1_OPTIONS)
		return not_a_sender();
	for (; options; options--) {
		TRY(read_number(conn, &bytes));
		TRY(net_conn_read_cstr(conn, option, sizeof(option)));
		if (bytes != sizeof("TCP") || !str_equal(option, "TCP"))
			return not_a_sender();
		ret->tinit.stream = true;
	}
	return NULL;
}

static struct tcmd_error *read_version_3(struct net_conn *conn, struct net_greeting *ret)
{
	struct net_message message;
	char word[sizeof(magic)];

	TRY(net_conn_read(conn, word, sizeof(word)));
	if (memcmp(word, magic, sizeof(magic)) != 0)
		return not_a_sender();
	TRY(net_conn_write(conn, agreed, sizeof(agreed)));
	TRY(net_message_expect(conn, NET_TINIT, &message));
	return net_tinit_parse(&message, &ret->tinit);
}

static struct tcmd_error *read_keyed(struct net_conn *conn, const struct net_key *key,
				     struct net_greeting *ret)
{
	static const char reason[] = "this listener takes only senders that have its key (--key)";
	char hello[WORD_BYTES];

	TRY(net_conn_read_cstr(conn, hello, sizeof(hello)));
	if (!str_equal(hello, keyed_hello)) {
		net_greeting_refuse(conn, reason);
		return error_new(PERMISSION, "%s", reason);
	}
	TRY(net_conn_write(conn, keyed_answer, sizeof(keyed_answer)));
	ret->tinit.native = true;
	return net_tls_start(conn, key, true);
}

struct tcmd_error *net_greet_sender(struct net_conn *conn, const struct net_key *key,
				    struct net_greeting *ret)
{
	char hello[WORD_BYTES];

	*ret = (struct net_greeting){};
	TRY(net_conn_write(conn, banner, strlen(banner)));
	if (key)
		return read_keyed(conn, key, ret);

	/* A sender of another version is told ours, and may try again. */
	for (int attempt = 0; attempt < MAX_HELLOS; attempt++) {
		TRY(net_conn_read_cstr(conn, hello, sizeof(hello)));
		if (!str_has_prefix(hello, "-1V"))
			return read_version_1(conn, hello, ret);
		TRY(net_conn_write(conn, plain_answer, sizeof(plain_answer)));
		if (str_equal(hello, plain_hello))
			return read_version_3(conn, ret);
		if (str_equal(hello, keyed_hello))
			return error_new(PROTOCOL, "the sender has a key, and this listener none");
	}
	return not_a_sender();
}

struct tcmd_error *net_greeting_accept(struct net_conn *conn, const struct net_greeting *greeting,
				       const struct net_ports *ports)
{
	cleanup_buf struct buf list = {};

	if (conn->tls)
		return NULL;
	if (!greeting->version_1)
		return net_rinit_send(conn, ports);

	vec_for_each(port, &ports->numbers)
		buf_printf(&list, "%s%u", list.len ? "," : "", *port);
	buf_add_char(&list, '\0');
	return buf_error(&list) ?: net_conn_write(conn, list.data, list.len);
}

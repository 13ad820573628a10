// SPDX-License-Identifier: MIT
#include "net/stock/message.h"

#include <stdio.h>

#include "trace-dat/meta/bounds.h"

#define MAX_PAYLOAD_BYTES (NET_MESSAGE_MAX_BYTES - NET_MESSAGE_HEADER_BYTES)
#define REFUSED "refused: "
#define REFUSAL_BYTES 2048
#define FLAG_FIFOS 1u

/* "REEL", then the version of our protocol. */
#define NATIVE_MARK UINT64_C(0x5245454c00000001)

enum parameter {
	PARAMETER_WORDS,
	PARAMETER_SYNC_NAMES,
	PARAMETER_NATIVE = 0x5245454c,
};

static void add_u32(struct buf *out, uint32_t value)
{
	buf_add_uint(out, value, sizeof(value), true);
}

static void add_u64(struct buf *out, uint64_t value)
{
	buf_add_uint(out, value, sizeof(value), true);
}

static void add_cstr(struct buf *out, const char *text)
{
	buf_add(out, text, strlen(text) + 1);
}

static struct tcmd_error *malformed(const char *name)
{
	return error_new(PROTOCOL, "the peer sent a malformed %s message", name);
}

struct tcmd_error *net_refusal(const void *text, size_t bytes)
{
	char reason[REFUSAL_BYTES] = "it does not support the request";

	if (bytes)
		snprintf(reason, sizeof(reason), "%.*s", (int)MIN(bytes, sizeof(reason) - 1),
			 (const char *)text);
	net_make_printable(reason, true);
	return error_new(PROTOCOL, REFUSED "%s", reason);
}

bool net_is_refusal(const struct tcmd_error *err)
{
	return str_has_prefix(tcmd_error_message(err), REFUSED);
}

struct tcmd_error *net_message_read(struct net_conn *conn, struct net_message *ret)
{
	TRY(net_conn_read(conn, ret->data, NET_MESSAGE_HEADER_BYTES));

	uint32_t bytes = load_u32(ret->data, true) - NET_MESSAGE_HEADER_BYTES;
	uint32_t fixed_bytes = load_u32(ret->data + 2 * sizeof(uint32_t), true);

	ret->command = load_u32(ret->data + sizeof(uint32_t), true);
	if (bytes > MAX_PAYLOAD_BYTES || fixed_bytes > bytes)
		return error_new(PROTOCOL, "the peer does not speak trace-cmd's protocol");
	TRY(net_conn_read(conn, ret->data, bytes));

	ret->fixed = bytes_over(ret->data, fixed_bytes, true, "message");
	ret->payload = bytes_over(ret->data + fixed_bytes, bytes - fixed_bytes, true, "message");
	if (ret->command == NET_NOT_SUPP)
		return net_refusal(ret->payload.at, bytes_left(&ret->payload));
	return NULL;
}

static struct tcmd_error *unexpected(const struct net_message *message, enum net_command wanted)
{
	return error_new(PROTOCOL, "the peer sent message %u in place of %d", message->command,
			 wanted);
}

struct tcmd_error *net_message_expect(struct net_conn *conn, enum net_command command,
				      struct net_message *ret)
{
	TRY(net_message_read(conn, ret));
	return ret->command == command ? NULL : unexpected(ret, command);
}

struct tcmd_error *net_message_send(struct net_conn *conn, enum net_command command,
				    const struct buf *fixed, const void *payload, size_t bytes)
{
	size_t fixed_bytes = fixed ? fixed->len : 0;
	cleanup_buf struct buf out = {};

	if (fixed_bytes + bytes > MAX_PAYLOAD_BYTES)
		return error_new(LIMIT, "%zu bytes of options or ports exceed the protocol's %d",
				 fixed_bytes + bytes, MAX_PAYLOAD_BYTES);
	add_u32(&out, NET_MESSAGE_HEADER_BYTES + fixed_bytes + bytes);
	add_u32(&out, command);
	add_u32(&out, fixed_bytes);
	if (fixed) {
		TRY(buf_error(fixed));
		buf_add(&out, fixed->data, fixed_bytes);
	}
	buf_add(&out, payload, bytes);
	return buf_error(&out) ?: net_conn_write(conn, out.data, out.len);
}

static struct tcmd_error *send_parts(struct net_conn *conn, enum net_command command,
				     const struct buf *fixed, const struct buf *payload)
{
	TRY(buf_error(payload));
	return net_message_send(conn, command, fixed, payload->data, payload->len);
}

struct tcmd_error *net_message_send_bare(struct net_conn *conn, enum net_command command)
{
	return net_message_send(conn, command, NULL, NULL, 0);
}

void net_message_refuse(struct net_conn *conn, const struct tcmd_error *reason)
{
	const char *text = tcmd_error_message(reason);

	tcmd_error_destroy(
		net_message_send(conn, NET_NOT_SUPP, NULL, text, strnlen(text, REFUSAL_BYTES)));
}

struct tcmd_error *net_data_send(struct net_conn *conn, const char *data, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += MAX_PAYLOAD_BYTES)
		TRY(net_message_send(conn, NET_SEND_DATA, NULL, data + at,
				     MIN(bytes - at, MAX_PAYLOAD_BYTES)));
	return NULL;
}

struct tcmd_error *net_data_read(struct net_conn *conn, size_t max_bytes, struct buf *out)
{
	struct net_message message;

	for (;;) {
		TRY(net_message_read(conn, &message));
		if (message.command == NET_FIN_DATA)
			return buf_error(out);
		if (message.command != NET_SEND_DATA)
			return unexpected(&message, NET_SEND_DATA);
		if (out->len + bytes_left(&message.payload) > max_bytes)
			return error_new(LIMIT, "the metadata exceeds the limit of %zu bytes",
					 max_bytes);
		buf_add(out, message.payload.at, bytes_left(&message.payload));
	}
}

static bool has_native_mark(struct bytes *in)
{
	uint64_t mark = 0;

	return bytes_u64(in, &mark) && mark == NATIVE_MARK;
}

struct tcmd_error *net_tinit_send(struct net_conn *conn, const struct net_tinit *tinit)
{
	cleanup_buf struct buf fixed = {};
	cleanup_buf struct buf options = {};

	add_u32(&fixed, tinit->cpus);
	add_u32(&fixed, tinit->page_bytes);
	add_u32(&fixed, tinit->stream);
	if (tinit->native)
		add_u64(&fixed, NATIVE_MARK);
	if (tinit->stream)
		add_cstr(&options, conn->peer.any.sa_family == AF_VSOCK ? "vsock" : "tcp");
	return send_parts(conn, NET_TINIT, &fixed, &options);
}

struct tcmd_error *net_tinit_parse(struct net_message *message, struct net_tinit *ret)
{
	uint32_t options;

	*ret = (struct net_tinit){};
	if (!bytes_u32(&message->fixed, &ret->cpus) ||
	    !bytes_u32(&message->fixed, &ret->page_bytes) || !bytes_u32(&message->fixed, &options))
		return malformed("TINIT");
	ret->native = has_native_mark(&message->fixed);

	for (const char *option; options; options--) {
		if (!bytes_cstr(&message->payload, &option))
			return malformed("TINIT");
		ret->stream |= str_equal(option, "tcp") || str_equal(option, "vsock");
	}
	return NULL;
}

static void add_ports(struct buf *out, const struct net_ports *ports)
{
	vec_for_each(port, &ports->numbers) {
		buf_printf(out, "%u", *port);
		buf_add_char(out, '\0');
	}
}

static struct tcmd_error *parse_ports(struct bytes *in, uint32_t count, struct net_ports *ret)
{
	for (uint32_t port; count; count--) {
		const char *text;

		if (!bytes_cstr(in, &text) || !net_parse_number(text, UINT32_MAX, &port))
			return error_new(PROTOCOL, "the peer sent a malformed list of ports");
		if (!vec_push(&ret->numbers, port))
			return error_nomem();
	}
	return NULL;
}

struct tcmd_error *net_rinit_send(struct net_conn *conn, const struct net_ports *ports)
{
	cleanup_buf struct buf fixed = {};
	cleanup_buf struct buf payload = {};

	add_u32(&fixed, ports->numbers.count);
	if (!ports->numbers.count)
		add_u64(&fixed, NATIVE_MARK);
	add_ports(&payload, ports);
	return send_parts(conn, NET_RINIT, &fixed, &payload);
}

struct tcmd_error *net_rinit_parse(struct net_message *message, struct net_ports *ret)
{
	uint32_t cpus;

	if (!bytes_u32(&message->fixed, &cpus) || !cpus != has_native_mark(&message->fixed))
		return malformed("RINIT");
	return parse_ports(&message->payload, cpus, ret);
}

/* Empties @value. */
static void add_parameter(struct buf *out, enum parameter id, struct buf *value)
{
	add_u32(out, id);
	add_u32(out, value->len);
	buf_add(out, value->data, value->len);
	out->failed |= value->failed;
	value->len = 0;
}

static void add_parameters(struct buf *out, const struct net_trace_req *request)
{
	cleanup_buf struct buf value = {};

	add_u32(&value, request->words.count);
	vec_for_each(word, &request->words)
		add_cstr(&value, *word);
	add_parameter(out, PARAMETER_WORDS, &value);

	if (request->offers_kvm)
		add_cstr(&value, "kvm");
	if (request->offers_ptp)
		add_cstr(&value, "ptp");
	if (value.len) {
		add_cstr(&value, "");
		add_parameter(out, PARAMETER_SYNC_NAMES, &value);
	}

	if (request->native) {
		add_u64(&value, NATIVE_MARK);
		add_u32(&value, request->resume);
		add_u32(&value, request->sync_interval_ms);
		buf_add(&value, request->token, sizeof(request->token));
		add_parameter(out, PARAMETER_NATIVE, &value);
	}
}

struct tcmd_error *net_trace_req_send(struct net_conn *conn, const struct net_trace_req *request)
{
	cleanup_buf struct buf fixed = {};
	cleanup_buf struct buf payload = {};

	add_u32(&fixed, request->fifos ? FLAG_FIFOS : 0);
	add_u32(&fixed, 0);
	add_u64(&fixed, request->trace_id);
	if (request->proxy) {
		add_u32(&fixed, request->proxy_cpus);
		add_u32(&fixed, 0);
	}
	add_parameters(&payload, request);
	return send_parts(conn, request->proxy ? NET_TRACE_PROXY : NET_TRACE_REQ, &fixed, &payload);
}

static bool parse_words(struct bytes *in, struct net_trace_req *ret)
{
	uint32_t count;

	if (!bytes_u32(in, &count))
		return false;
	for (const char *word; count; count--) {
		if (!bytes_cstr(in, &word) || !vec_push(&ret->words, word))
			return false;
	}
	return true;
}

static void parse_sync_names(struct bytes *in, struct net_trace_req *ret)
{
	for (const char *name; bytes_cstr(in, &name);) {
		ret->offers_kvm |= str_equal(name, "kvm");
		ret->offers_ptp |= str_equal(name, "ptp");
	}
}

/* Another version's offer is left unanswered, as stock would leave it. */
static void parse_native_offer(struct bytes *in, struct net_trace_req *ret)
{
	uint32_t resume;

	if (!has_native_mark(in) || !bytes_u32(in, &resume) ||
	    !bytes_u32(in, &ret->sync_interval_ms) || bytes_left(in) < sizeof(ret->token))
		return;
	memcpy(ret->token, in->at, sizeof(ret->token));
	ret->native = true;
	ret->resume = resume;
}

struct tcmd_error *net_trace_req_parse(struct net_message *message, struct net_trace_req *ret)
{
	uint32_t flags, unused;

	ret->proxy = message->command == NET_TRACE_PROXY;
	if (!ret->proxy && message->command != NET_TRACE_REQ)
		return unexpected(message, NET_TRACE_REQ);
	if (!bytes_u32(&message->fixed, &flags) || !bytes_u32(&message->fixed, &unused) ||
	    !bytes_u64(&message->fixed, &ret->trace_id) ||
	    (ret->proxy && (!bytes_u32(&message->fixed, &ret->proxy_cpus) || !ret->proxy_cpus ||
			    ret->proxy_cpus > DAT_MAX_CPUS)))
		return malformed("TRACE_REQ");
	ret->fifos = flags & FLAG_FIFOS;

	while (bytes_left(&message->payload)) {
		uint32_t id, bytes;
		struct bytes value;

		if (!bytes_u32(&message->payload, &id) || !bytes_u32(&message->payload, &bytes) ||
		    !bytes_sub(&message->payload, bytes, &value) ||
		    (id == PARAMETER_WORDS && !parse_words(&value, ret)))
			return malformed("TRACE_REQ");
		if (id == PARAMETER_SYNC_NAMES)
			parse_sync_names(&value, ret);
		else if (id == PARAMETER_NATIVE)
			parse_native_offer(&value, ret);
	}
	return NULL;
}

struct tcmd_error *net_trace_resp_send(struct net_conn *conn, const struct net_trace_resp *response,
				       const struct net_ports *ports)
{
	cleanup_buf struct buf fixed = {};
	cleanup_buf struct buf payload = {};

	add_u32(&fixed, response->fifos ? FLAG_FIFOS : 0);
	add_u32(&fixed, response->cpus);
	add_u32(&fixed, response->page_bytes);
	add_u64(&fixed, response->trace_id);
	buf_add(&fixed, response->sync_name, NET_SYNC_NAME_BYTES);
	add_u32(&fixed, response->sync_port);
	if (response->native)
		add_u64(&fixed, NATIVE_MARK);
	add_ports(&payload, ports);

	/* Stock wants a number for each CPU, even where it uses none. */
	for (uint32_t cpu = 0; response->fifos && cpu < response->cpus; cpu++)
		add_cstr(&payload, "0");
	return send_parts(conn, NET_TRACE_RESP, &fixed, &payload);
}

struct tcmd_error *net_trace_resp_parse(struct net_message *message, struct net_trace_resp *ret,
					struct net_ports *ret_ports)
{
	struct bytes *in = &message->fixed;
	struct bytes name;
	uint32_t flags;

	*ret = (struct net_trace_resp){};
	if (!bytes_u32(in, &flags) || !bytes_u32(in, &ret->cpus) ||
	    !bytes_u32(in, &ret->page_bytes) || !bytes_u64(in, &ret->trace_id) ||
	    !bytes_sub(in, NET_SYNC_NAME_BYTES, &name) || !bytes_u32(in, &ret->sync_port) ||
	    !ret->cpus || ret->cpus > DAT_MAX_CPUS)
		return malformed("TRACE_RESP");
	memcpy(ret->sync_name, name.at, NET_SYNC_NAME_BYTES);
	net_make_printable(ret->sync_name, false);
	ret->fifos = flags & FLAG_FIFOS;
	ret->native = has_native_mark(in);
	if (ret->fifos || ret->native)
		return NULL;
	return parse_ports(&message->payload, ret->cpus, ret_ports);
}

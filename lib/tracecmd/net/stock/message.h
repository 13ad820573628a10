/* SPDX-License-Identifier: MIT */
/*
 * The messages of stock's two protocols; Documentation/network-protocol.md has
 * the layouts. Parsed values borrow from the message. Peers of ours recognise
 * each other by a mark after a fixed part, where stock skips what it does not know.
 */
#ifndef NET_STOCK_MESSAGE_H
#define NET_STOCK_MESSAGE_H

#include "base/bytes.h"
#include "net/conn.h"

#define NET_MESSAGE_MAX_BYTES 8192
#define NET_MESSAGE_HEADER_BYTES 12
#define NET_SYNC_NAME_BYTES 16
#define NET_TOKEN_BYTES 16

/* Stock can take long over some steps, on a slow machine most of all. */
#define NET_STOCK_PATIENCE_NS (60 * NS_PER_S)

enum net_command {
	NET_CLOSE,
	NET_TINIT,
	NET_RINIT,
	NET_SEND_DATA,
	NET_FIN_DATA,
	NET_NOT_SUPP, /* ours carries the reason as text */
	NET_TRACE_REQ,
	NET_TRACE_RESP,
	NET_CLOSE_RESP,
	NET_TIME_SYNC,
	NET_TRACE_PROXY,
	NET_CONT,
};

struct net_message {
	uint32_t command;
	struct bytes fixed;
	struct bytes payload;
	uint8_t data[NET_MESSAGE_MAX_BYTES];
};

/* A NOT_SUPP becomes an error that quotes the peer. */
struct tcmd_error *net_message_read(struct net_conn *conn, struct net_message *ret);
struct tcmd_error *net_message_expect(struct net_conn *conn, enum net_command command,
				      struct net_message *ret);

/* @fixed may be NULL. */
struct tcmd_error *net_message_send(struct net_conn *conn, enum net_command command,
				    const struct buf *fixed, const void *payload, size_t bytes);
struct tcmd_error *net_message_send_bare(struct net_conn *conn, enum net_command command);

/* Tells the peer why it is turned away, if it still listens. */
void net_message_refuse(struct net_conn *conn, const struct tcmd_error *reason);

/* The error "refused: TEXT" for a peer's @bytes of text. */
struct tcmd_error *net_refusal(const void *text, size_t bytes);
bool net_is_refusal(const struct tcmd_error *err);

/* A run of SEND_DATA. The sender ends it with NET_FIN_DATA, up to which the receiver reads. */
struct tcmd_error *net_data_send(struct net_conn *conn, const char *data, size_t bytes);
struct tcmd_error *net_data_read(struct net_conn *conn, size_t max_bytes, struct buf *out);

/* TINIT: a sender's opening. */
struct net_tinit {
	uint32_t cpus;
	uint32_t page_bytes;
	bool stream; /* TCP or vsock, not UDP */
	bool native; /* it offers our protocol */
};

struct tcmd_error *net_tinit_send(struct net_conn *conn, const struct net_tinit *tinit);
struct tcmd_error *net_tinit_parse(struct net_message *message, struct net_tinit *ret);

struct net_ports {
	VEC(uint32_t) numbers;
};

static inline void net_ports_deinit(struct net_ports *ports)
{
	vec_deinit(&ports->numbers);
}
#define cleanup_ports __attribute__((cleanup(net_ports_deinit)))

/* RINIT: a port for each CPU, or none at all to accept our protocol. */
struct tcmd_error *net_rinit_send(struct net_conn *conn, const struct net_ports *ports);
struct tcmd_error *net_rinit_parse(struct net_message *message, struct net_ports *ret);

/* TRACE_REQ or TRACE_PROXY: a recorder's request to an agent. */
struct net_trace_req {
	uint64_t trace_id;
	bool fifos;
	bool proxy;
	uint32_t proxy_cpus; /* of the recorder, which is the guest */
	bool offers_ptp;
	bool offers_kvm;
	VEC(const char *) words;

	/* It offers our protocol, with these. */
	bool native;
	bool resume; /* it asks only to go on with the recording that has this token */
	uint8_t token[NET_TOKEN_BYTES];
	uint32_t sync_interval_ms;
};

static inline void net_trace_req_deinit(struct net_trace_req *request)
{
	vec_deinit(&request->words);
}

struct tcmd_error *net_trace_req_send(struct net_conn *conn, const struct net_trace_req *request);
/* @ret starts as all zeros. */
struct tcmd_error *net_trace_req_parse(struct net_message *message, struct net_trace_req *ret);

/* TRACE_RESP. If it accepts our protocol, only the trace id and the CPU count are set. */
struct net_trace_resp {
	bool native;
	bool fifos;
	uint32_t cpus;
	uint32_t page_bytes;
	uint64_t trace_id;
	char sync_name[NET_SYNC_NAME_BYTES + 1];
	uint32_t sync_port;
};

struct tcmd_error *net_trace_resp_send(struct net_conn *conn, const struct net_trace_resp *response,
				       const struct net_ports *ports);
struct tcmd_error *net_trace_resp_parse(struct net_message *message, struct net_trace_resp *ret,
					struct net_ports *ret_ports);

#endif

// SPDX-License-Identifier: MIT
#include "net/stock/exchange.h"

#include <netinet/tcp.h>
#include <sched.h>

enum {
	STEER_PROBE = 1,
	STEER_STOP
};
enum {
	PTP_START = 1,
	PTP_PROBE,
	PTP_PROBES,
	PTP_OFFSET,
	PTP_END
};
enum {
	KVM_REQUEST = 1,
	KVM_RESPONSE
};

/* Use the fastest probe, and stamp with the trace clock. */
#define PTP_FLAGS 3
#define PTP_OUR_PROBES 64
#define PTP_SLOTS 678
#define PTP_SLOT_BYTES 12
#define PTP_TABLE_BYTES (8 + PTP_SLOTS * PTP_SLOT_BYTES)

const char *net_sync_method_name(enum net_sync_method method)
{
	return method == NET_SYNC_PTP ? "ptp" : method == NET_SYNC_KVM ? "kvm" : "none";
}

static struct tcmd_error *send_as(struct net_conn *conn, enum net_sync_method method, uint32_t id,
				  const void *payload, size_t bytes)
{
	cleanup_buf struct buf fixed = {};

	buf_add_str(&fixed, net_sync_method_name(method));
	buf_fill(&fixed, 0, NET_SYNC_NAME_BYTES - fixed.len);
	buf_add_uint(&fixed, id, sizeof(id), true);
	return net_message_send(conn, NET_TIME_SYNC, &fixed, payload, bytes);
}

static struct tcmd_error *send_sync_message(struct net_exchange *exchange, uint32_t id,
					    const void *payload, size_t bytes)
{
	return send_as(exchange->conn, exchange->method, id, payload, bytes);
}

static struct tcmd_error *malformed(void)
{
	return error_new(PROTOCOL, "the peer sent a malformed clock message");
}

static struct tcmd_error *read_sync_message(struct net_exchange *exchange,
					    struct net_message *message, uint32_t *id)
{
	int on = 1;

	/* Stock writes a message in two parts, and holds the second until the first is acknowledged. */
	setsockopt(exchange->conn->fd, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof(on));
	TRY(net_message_expect(exchange->conn, NET_TIME_SYNC, message));
	if (!bytes_take(&message->fixed, NET_SYNC_NAME_BYTES) || !bytes_u32(&message->fixed, id))
		return malformed();
	return NULL;
}

static struct tcmd_error *expect(struct net_exchange *exchange, uint32_t wanted, size_t bytes,
				 struct net_message *message)
{
	uint32_t id = 0;

	TRY(read_sync_message(exchange, message, &id));
	return id == wanted && bytes_left(&message->payload) >= bytes ? NULL : malformed();
}

static struct tcmd_error *echo(struct net_exchange *exchange, uint32_t id,
			       const struct net_message *message)
{
	return send_sync_message(exchange, id, message->payload.at, bytes_left(&message->payload));
}

static struct tcmd_error *ptp_stamp_probes(struct net_exchange *exchange, uint8_t *table)
{
	struct net_message message;

	for (uint32_t count = 0, id = 0; count <= PTP_SLOTS; count++) {
		TRY(read_sync_message(exchange, &message, &id));

		uint64_t now = net_trace_clock_now(exchange->clock);
		uint8_t *slot = table + 8 + (size_t)count * PTP_SLOT_BYTES;

		store_u32(table + sizeof(uint32_t), count, true);
		if (id == PTP_END)
			return NULL;
		if (id != PTP_PROBE || count == PTP_SLOTS ||
		    bytes_left(&message.payload) < sizeof(uint32_t))
			break;
		TRY(echo(exchange, id, &message));
		store_u64(slot, now, true);
		memcpy(slot + sizeof(now), message.payload.at, sizeof(uint32_t));
	}
	return malformed();
}

static struct tcmd_error *ptp_as_host(struct net_exchange *exchange, struct dat_shift_sample *ret)
{
	uint8_t table[PTP_TABLE_BYTES] = { 0 };
	struct net_message message;

	TRY(expect(exchange, PTP_START, 2 * sizeof(uint32_t), &message));
	memcpy(table, message.payload.at, sizeof(uint32_t));
	TRY(echo(exchange, PTP_START, &message));
	TRY(ptp_stamp_probes(exchange, table));
	TRY(send_sync_message(exchange, PTP_PROBES, table, sizeof(table)));
	TRY(expect(exchange, PTP_OFFSET, 2 * sizeof(uint64_t), &message));
	*ret = (struct dat_shift_sample){
		.time = (int64_t)load_u64(message.payload.at, true),
		.offset = (int64_t)load_u64(message.payload.at + sizeof(uint64_t), true),
		.scale = 1,
	};
	return NULL;
}

/* Finds the probe with the shortest round trip, and when it was half-way. */
static struct tcmd_error *ptp_send_probes(struct net_exchange *exchange, uint32_t *best,
					  uint64_t *time)
{
	uint64_t shortest = UINT64_MAX;
	struct net_message message;

	for (uint32_t probe = 0; probe < PTP_OUR_PROBES; probe++) {
		uint32_t number = htonl(probe + 1);
		uint64_t before = net_trace_clock_now(exchange->clock);

		TRY(send_sync_message(exchange, PTP_PROBE, &number, sizeof(number)));
		TRY(expect(exchange, PTP_PROBE, 0, &message));

		uint64_t round_trip = net_trace_clock_now(exchange->clock) - before;

		if (round_trip < shortest) {
			shortest = round_trip;
			*best = probe;
			*time = before + round_trip / 2;
		}
	}
	return NULL;
}

static struct tcmd_error *ptp_as_guest(struct net_exchange *exchange)
{
	uint32_t start[] = { htonl(++exchange->series), htonl(PTP_FLAGS) }, best = 0;
	uint8_t result[2 * sizeof(uint64_t)];
	struct net_message message;
	uint64_t time = 0;

	TRY(send_sync_message(exchange, PTP_START, start, sizeof(start)));
	TRY(expect(exchange, PTP_START, 0, &message));
	TRY(ptp_send_probes(exchange, &best, &time));
	TRY(send_sync_message(exchange, PTP_END, NULL, 0));
	TRY(expect(exchange, PTP_PROBES, 8 + PTP_OUR_PROBES * PTP_SLOT_BYTES, &message));

	uint64_t host_time = load_u64(message.payload.at + 8 + (size_t)best * PTP_SLOT_BYTES, true);

	store_u64(result, time, true);
	/* Stock drops a sample whose offset is zero. */
	store_u64(result + sizeof(time), (host_time - time) ?: 1, true);
	return send_sync_message(exchange, PTP_OFFSET, result, sizeof(result));
}

/* Host and guest share a processor, so a sample travels as it lies in memory. */
static struct tcmd_error *kvm_as_host(struct net_exchange *exchange, uint32_t cpu,
				      struct dat_shift_sample *ret)
{
	struct net_message message;

	TRY(expect(exchange, KVM_REQUEST, sizeof(*ret), &message));
	memcpy(ret, message.payload.at, sizeof(*ret));
	if (!net_vm_read_tsc(&exchange->vm, cpu, ret))
		return error_new(NOT_FOUND, "KVM does not show the clock of virtual CPU %u", cpu);
	return send_sync_message(exchange, KVM_RESPONSE, ret, sizeof(*ret));
}

static struct tcmd_error *kvm_as_guest(struct net_exchange *exchange)
{
	struct dat_shift_sample sample = { .time = (int64_t)net_trace_clock_now(exchange->clock),
					   .scale = 1 };
	struct net_message message;

	TRY(send_sync_message(exchange, KVM_REQUEST, &sample, sizeof(sample)));
	return expect(exchange, KVM_RESPONSE, 0, &message);
}

struct tcmd_error *net_exchange_as_host(struct net_exchange *exchange, uint32_t cpu,
					struct dat_shift_sample *ret)
{
	uint16_t native_cpu = cpu;

	TRY(send_as(exchange->conn, NET_SYNC_NONE, STEER_PROBE, &native_cpu, sizeof(native_cpu)));
	return exchange->method == NET_SYNC_KVM ? kvm_as_host(exchange, cpu, ret) :
						  ptp_as_host(exchange, ret);
}

struct tcmd_error *net_exchange_end(struct net_exchange *exchange)
{
	return send_as(exchange->conn, NET_SYNC_NONE, STEER_STOP, NULL, 0);
}

/* Where the CPU is offline or out of bounds, the measurement is made on another. */
static void move_to_cpu(const struct bytes *payload)
{
	cpu_set_t set;

	if (bytes_left(payload) < sizeof(uint16_t))
		return;

	size_t cpu = load_u16(payload->at, HOST_BIG_ENDIAN);

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

struct tcmd_error *net_exchange_as_guest(struct net_exchange *exchange)
{
	struct net_message message;

	for (uint32_t id = 0;;) {
		net_conn_has_input(exchange->conn, NULL, NET_FOREVER);
		TRY(read_sync_message(exchange, &message, &id));
		if (id != STEER_PROBE)
			return id == STEER_STOP ? NULL : malformed();
		move_to_cpu(&message.payload);
		TRY(exchange->method == NET_SYNC_KVM ? kvm_as_guest(exchange) :
						       ptp_as_guest(exchange));
	}
}

// SPDX-License-Identifier: MIT
/* Receiving from an agent in stock's protocol. */
#include "base/cleanup.h"
#include "net/remote/remote.h"
#include "net/stock/ports.h"
#include "net/stock/prefix.h"

/* Sockets end by themselves, but a hypervisor holds its FIFOs open. */
#define SOCKET_QUIET_NS (5 * NS_PER_S)
#define BRIEF_QUIET_NS (NS_PER_S / 2)

static struct tcmd_error *start_sync(struct net_remote *remote)
{
	const struct net_trace_resp *response = &remote->response;
	cleanup_conn struct net_conn conn = net_conn_closed(NULL, NET_STOCK_PATIENCE_NS);
	struct net_sync_opts opts = { .clock = &remote->link->clock,
				      .host = !remote->proxy,
				      .guest_cpus = response->cpus,
				      .vm = remote->vm,
				      .interval_ns = remote->request.sync_interval_ms * NS_PER_MS };

	if (remote->request.offers_ptp && str_equal(response->sync_name, "ptp"))
		opts.method = NET_SYNC_PTP;
	else if (remote->request.offers_kvm && str_equal(response->sync_name, "kvm"))
		opts.method = NET_SYNC_KVM;
	else if (response->sync_port)
		return error_new(PROTOCOL,
				 "it chose '%s' for aligning clocks, which was not offered",
				 response->sync_name);

	if (!opts.method) {
		if (remote->request.offers_ptp)
			notice_warning(remote->link->opts.observer,
				       "agent %s cannot align its clock", remote->label);
		return NULL;
	}
	notice_debug(remote->link->opts.observer, "agent %s: aligning clocks by %s", remote->label,
		     response->sync_name);
	TRY(net_port_connect(&remote->conn, response->sync_port, SOCK_STREAM, &conn));
	return net_sync_start(&opts, &conn, &remote->sync);
}

static struct tcmd_error *read_meta(struct net_remote *remote, struct dat_meta **ret)
{
	TRY(net_prefix_parse(&remote->prefix, remote->response.cpus, &NET_DEFAULT_LIMITS, ret));
	if (!dat_meta_trace_id(*ret))
		TRY(dat_meta_set_trace_id(*ret, remote->response.trace_id));
	if (remote->tsc2nsec.mult && !remote->proxy)
		TRY(dat_meta_set_tsc2nsec(*ret, &remote->tsc2nsec));
	if (remote->sync && !remote->proxy)
		TRY(net_sync_store(remote->sync, remote->request.trace_id, *ret));
	return NULL;
}

static struct tcmd_error *connect_cpus(struct net_remote *remote, const struct net_ports *ports)
{
	const struct net_trace_resp *response = &remote->response;

	if (response->fifos && remote->fifos.count < response->cpus)
		return error_new(NOT_FOUND,
				 "it has %u CPUs but %zu FIFOs; see `trace-cmd setup-guest`",
				 response->cpus, remote->fifos.count);
	for (uint32_t cpu = 0; cpu < response->cpus; cpu++) {
		struct net_conn conn = net_conn_closed(NULL, NET_STOCK_PATIENCE_NS);

		if (response->fifos)
			conn.fd = take_fd(remote->fifos.items[cpu]);
		else
			TRY(net_port_connect(&remote->conn, ports->numbers.items[cpu], SOCK_STREAM,
					     &conn));
		net_intake_adopt(remote->intake, cpu, conn.fd);
	}
	return NULL;
}

struct tcmd_error *net_remote_stock_start(struct net_remote *remote, const struct net_ports *ports)
{
	cleanup_dat_meta struct dat_meta *meta = NULL;

	TRY(start_sync(remote));
	TRY(net_data_read(&remote->conn, NET_DEFAULT_LIMITS.max_message_bytes, &remote->prefix));
	TRY(read_meta(remote, &meta));
	TRY(net_output_create(&remote->output, meta));
	TRY(net_intake_create(&remote->conn, remote->response.cpus, &remote->intake));
	TRY(connect_cpus(remote, ports));
	TRY(net_intake_start(remote->intake, &remote->output));
	latch_raise(&remote->started);
	return NULL;
}

static struct tcmd_error *run_and_close(struct net_remote *remote)
{
	size_t max_bytes = NET_DEFAULT_LIMITS.max_message_bytes;
	struct net_conn *conn = &remote->conn;
	struct net_message message;

	TRY(net_intake_run(remote->intake, &remote->stop, NET_FOREVER));
	if (net_conn_has_input(conn, NULL, 0))
		return net_message_read(conn, &message) ?:
			       error_new(PROTOCOL, "it sent a message out of turn");

	/* Somebody is waiting for the end, perhaps after Ctrl-C. */
	conn->idle_ns = remote->link->opts.retry_ns;
	TRY(net_message_send_bare(conn, NET_CLOSE));
	net_sync_stop(remote->sync);
	TRY(net_intake_run(remote->intake, NULL, conn->idle_ns));
	if (remote->proxy) {
		TRY(net_data_read(conn, max_bytes, &remote->prefix));
		TRY(net_message_send_bare(conn, NET_CONT));
		TRY(net_data_read(conn, max_bytes, &remote->own_options));
	}
	return net_message_expect(conn, NET_CLOSE_RESP, &message);
}

struct tcmd_error *net_remote_stock_run(struct net_remote *remote)
{
	const struct tcmd_observer *observer = remote->link->opts.observer;
	cleanup_dat_meta struct dat_meta *meta = NULL;
	struct tcmd_error *err = run_and_close(remote);
	uint64_t quiet_ns = err || remote->response.fifos ? BRIEF_QUIET_NS : SOCKET_QUIET_NS;

	TRY(error_first(err, net_intake_drain(remote->intake, quiet_ns)));
	if (!remote->response.fifos)
		TRY(net_intake_check_ended(remote->intake));

	/* The first round's samples still stand. */
	cleanup_error struct tcmd_error *unaligned = net_sync_finish(remote->sync);

	if (unaligned)
		notice_warning(observer, "agent %s: %s", remote->label,
			       tcmd_error_message(unaligned));
	TRY(read_meta(remote, &meta));
	TRY(net_output_finish(&remote->output, meta));
	net_output_store(&remote->output, observer);
	return NULL;
}

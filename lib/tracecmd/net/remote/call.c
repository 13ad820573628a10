// SPDX-License-Identifier: MIT
/* Connecting to an agent and sending it the request: at the start, and again after a break. */
#include "net/remote/remote.h"

struct tcmd_error *net_remote_call(struct net_remote *remote, struct net_ports *ports)
{
	struct net_message message;

	TRY(net_conn_dial(&remote->conn, &remote->endpoint));
	if (remote->link->key)
		TRY(net_tls_start(&remote->conn, remote->link->key, false));
	TRY(net_trace_req_send(&remote->conn, &remote->request));

	struct tcmd_error *err = net_message_expect(&remote->conn, NET_TRACE_RESP, &message);

	/* That is all that stock's agent says about a bad option, or another recorder. */
	if (err && !net_is_refusal(err))
		return error_wrap(err, "no answer to the request (the agent's log may say why)");
	TRY(err);
	TRY(net_trace_resp_parse(&message, &remote->response, ports));
	if (remote->response.native ? !remote->request.native : !!remote->link->key)
		return error_new(PROTOCOL, "the agent answered in the wrong protocol");
	return net_limits_check_cpus(&NET_DEFAULT_LIMITS, remote->response.cpus);
}

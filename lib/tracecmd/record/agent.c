// SPDX-License-Identifier: MIT
/* An agent's work: a recorder for each request that comes in. */
#include "net/agent/agent.h"

#include <tracereel/record.h>

#include "base/error.h"

static void request_stop(void *recorder)
{
	tcmd_recorder_request_stop(recorder);
}

static struct tcmd_error *record(struct net_request *request, struct tcmd_recorder *recorder)
{
	TRY(tcmd_recorder_start(recorder));

	struct tcmd_error *err = net_request_started(request);

	if (!err)
		tcmd_recorder_wait(recorder);
	return error_first(err, tcmd_recorder_finish(recorder));
}

static struct tcmd_error *serve(struct net_request *request)
{
	struct tcmd_recorder *recorder;
	struct net_order order;

	TRY(net_request_prepare(request, &order));

	const struct tcmd_recorder_opts opts = { .size = sizeof(opts),
						 .observer = order.observer,
						 .link = order.link,
						 .date = order.date,
						 .tsc2nsec = order.tsc2nsec,
						 .busy_poll = order.busy_poll,
						 .interval_us = order.interval_us,
						 .rt_priority = (int)order.rt_priority,
						 .hide_process = true };

	TRY(tcmd_recorder_create(order.plan, &opts, &recorder));
	net_request_on_stop(request, request_stop, recorder);

	struct tcmd_error *err = record(request, recorder);

	net_request_on_stop(request, NULL, NULL);
	tcmd_recorder_destroy(recorder);
	return err;
}

struct tcmd_error *tcmd_agent_run(struct tcmd_agent *agent)
{
	TRY(net_agent_open(agent));
	for (struct net_request *request; (request = net_agent_next(agent));)
		net_request_end(request, serve(request));
	net_agent_close(agent);
	return NULL;
}

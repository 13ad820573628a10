// SPDX-License-Identifier: MIT
/* One recorder's request, from its options to its end. */
#include "base/cleanup.h"
#include "net/agent/state.h"
#include "tracefs/plan.h"

struct tcmd_error *net_request_create(struct tcmd_agent *agent, struct net_request **ret)
{
	cleanup_free struct net_request *request = calloc(1, sizeof(*request));

	if (!request)
		return error_nomem();
	request->agent = agent;
	request->conn = net_conn_closed(&agent->server.stop, NET_STOCK_PATIENCE_NS);
	request->new_conn = net_conn_closed(NULL, 0);
	TRY(latch_open(&request->came_back));
	*ret = take_ptr(request);
	return NULL;
}

void net_request_destroy(struct net_request *request)
{
	if (!request)
		return;
	net_conn_close_gently(&request->conn);
	net_conn_close(&request->new_conn);
	latch_close(&request->came_back);
	net_trace_req_deinit(&request->asked);
	tcmd_link_destroy(request->link);
	tcmd_plan_destroy(request->plan);
	free(request);
}

static struct tcmd_error *open_sink(void *context, struct dat_sink **ret)
{
	struct net_request *request = context;

	TRY(request->asked.native ? net_agent_native_sink(request, &request->sink) :
				    net_agent_stock_sink(request, &request->sink));
	*ret = request->sink;
	return NULL;
}

static struct tcmd_error *take_number(const struct net_trace_req *asked, size_t *at, uint32_t *ret)
{
	const char *option = asked->words.items[(*at)++];

	if (*at == asked->words.count || !net_parse_number(asked->words.items[*at], INT32_MAX, ret))
		return error_new(INVALID, "%s needs a number", option);
	return NULL;
}

/*
 * Takes out the options that say how to record, and leaves the plan's. Stock also
 * passes on some that concern only its own end.
 */
static struct tcmd_error *take_recorder_options(struct net_trace_req *asked,
						struct net_order *order)
{
	size_t kept = 0;

	for (size_t at = 0; at < asked->words.count; at++) {
		const char *word = asked->words.items[at];

		if (str_equal(word, "--date"))
			order->date = true;
		else if (str_equal(word, "--poll"))
			order->busy_poll = true;
		else if (str_equal(word, "-s"))
			TRY(take_number(asked, &at, &order->interval_us));
		else if (str_equal(word, "-r"))
			TRY(take_number(asked, &at, &order->rt_priority));
		else if (str_equal(word, "--tsync-interval"))
			at++;
		else if (!str_equal(word, "-q") && !str_equal(word, "--no-fifos") &&
			 !str_equal(word, "--nofifos"))
			asked->words.items[kept++] = word;
	}
	asked->words.count = kept;
	return NULL;
}

struct tcmd_error *net_request_prepare(struct net_request *request, struct net_order *ret)
{
	const struct net_server *server = &request->agent->server;
	struct net_trace_req *asked = &request->asked;
	cleanup_buf struct buf line = {};

	vec_for_each(word, &asked->words)
		buf_printf(&line, " %s", *word);
	net_server_log(server, TCMD_NOTICE_INFO, &request->peer, "asks for%s", buf_str(&line));

	*ret = (struct net_order){ .observer = server->observer };
	TRY(take_recorder_options(asked, ret));
	TRY(tcmd_plan_create(&request->plan));
	TRY(plan_add_remote_words(request->plan, asked->words.count, asked->words.items));

	/* Stock picks this clock by itself, and a date needs nanoseconds. */
	ret->tsc2nsec = ret->date && str_equal(request->plan->buffers[0].clock ?: "", "x86-tsc");
	TRY(tcmd_link_create(NULL, &request->link));
	request->link->open_sink = open_sink;
	request->link->context = request;
	ret->plan = request->plan;
	ret->link = request->link;
	return NULL;
}

struct tcmd_error *net_request_started(struct net_request *request)
{
	return request->asked.native ? net_agent_native_started(request->sink) :
				       net_agent_stock_started(request->sink);
}

void net_request_end(struct net_request *request, struct tcmd_error *err)
{
	struct tcmd_agent *agent = request->agent;

	pthread_mutex_lock(&agent->lock);
	agent->current = NULL;
	pthread_mutex_unlock(&agent->lock);

	net_server_log(&agent->server, err ? TCMD_NOTICE_WARNING : TCMD_NOTICE_INFO, &request->peer,
		       "%s", err ? tcmd_error_message(err) : "finished");
	if (err && request->conn.fd >= 0)
		net_message_refuse(&request->conn, err);
	tcmd_error_destroy(err);
	net_request_destroy(request);
}

// SPDX-License-Identifier: MIT
#include "options/net.h"

#include <limits.h>

#include "base/cleanup.h"

const struct cli_option net_send_options[] = {
	{ 'N', NULL, "HOST:PORT", "send the trace to a listener",
	  CLI_STRING(struct net_args, listener) },
	{ 'V', NULL, "CID:PORT", "the same over vsock", CLI_STRING(struct net_args, vsock_listener),
	  .rare = true },
	{ 't', "tcp", NULL, "use TCP, as is the default", CLI_FLAG(struct net_args, tcp),
	  .rare = true },
	{ 0, "udp", NULL, "use UDP, which can lose pages unnoticed", CLI_FLAG(struct net_args, udp),
	  .rare = true },
	{ 0, "key", "FILE", "encrypt, with a key that the peer shares",
	  CLI_STRING(struct net_args, key_file), .rare = true },
	{ 0, "spool", "SIZE", "memory for data not yet confirmed (64M)",
	  CLI_SIZE(struct net_args, spool_bytes, KIB), .rare = true },
	{ 0, "retry-time", "TIME", "how long to wait for a lost peer (10s)",
	  CLI_DURATION(struct net_args, retry_ns, NS_PER_S), .rare = true },
	{},
};

static struct tcmd_error *add_agent(void *context, const struct cli_option *option,
				    const char *address)
{
	struct net_args *args = context;
	struct net_agent_args *agent = vec_add(&args->agents);

	if (!agent)
		return tcmd_error_create(TCMD_ERROR_NOMEM, "out of memory");
	*agent = (struct net_agent_args){ .address = address, .proxy = option->tag };

	struct tcmd_error *err = tcmd_plan_create(&agent->plan);

	*args->current_plan = agent->plan;
	return err;
}

static struct tcmd_error *name_agent(void *context, const struct cli_option *option,
				     const char *name)
{
	struct net_args *args = context;

	if (!args->agents.count)
		return cli_usage_error("it must follow the -A that it names");
	args->agents.items[args->agents.count - 1].name = name;
	return NULL;
}

const struct cli_option net_record_options[] = {
	{ .action = CLI_ACTION_INCLUDE, .table = net_send_options },
	{ 'A', NULL, "AGENT", "trace another machine too, with the options that follow",
	  CLI_CALL(add_agent), .rare = true },
	{ 0, "proxy", "CID", "the same from a guest, for its host", CLI_CALL(add_agent),
	  .tag = true, .rare = true },
	{ 0, "name", "NAME", "a label for the last agent's file", CLI_CALL(name_agent),
	  .rare = true },
	{ 0, "tsync-interval", "MS", "align agents' clocks this often; -1 for never",
	  CLI_INT(struct net_args, sync_interval_ms, INT_MIN, INT_MAX), .rare = true },
	{ 0, "no-fifos", NULL, "use sockets even if a guest has FIFOs",
	  CLI_FLAG(struct net_args, no_fifos), .rare = true },
	{ 0, "nofifos", NULL, "the same, as stock spells it", CLI_FLAG(struct net_args, no_fifos),
	  .rare = true },
	{},
};

struct tcmd_error *net_args_check(const struct net_args *args)
{
	bool has_listener = net_args_has_listener(args);

	if (args->listener && args->vsock_listener)
		return cli_usage_error("-N and -V exclude each other");
	if (args->tcp && args->udp)
		return cli_usage_error("-t and --udp exclude each other");
	if (!has_listener && (args->udp || args->spool_bytes))
		return cli_usage_error("--udp and --spool need a listener (-N)");
	if (!has_listener && !args->agents.count && (args->tcp || args->key_file || args->retry_ns))
		return cli_usage_error("-t, --key and --retry-time need a peer (-N)");
	if (!args->agents.count && (args->sync_interval_ms || args->no_fifos))
		return cli_usage_error("--tsync-interval and --no-fifos need an agent (-A)");
	return NULL;
}

static struct tcmd_error *add_agents(const struct net_args *args, struct tcmd_link *link)
{
	struct tcmd_error *err = NULL;

	for (size_t i = 0; i < args->agents.count && !err; i++) {
		const struct net_agent_args *agent = &args->agents.items[i];
		const struct tcmd_remote_opts opts = { .size = sizeof(opts),
						       .address = agent->address,
						       .name = agent->name,
						       .plan = agent->plan,
						       .date = args->date,
						       .proxy = agent->proxy };

		err = tcmd_link_add_agent(link, &opts);
	}
	return err;
}

struct tcmd_error *net_args_link(const struct net_args *args, struct tcmd_link **ret)
{
	const struct tcmd_link_opts opts = { .size = sizeof(opts),
					     .observer = &cli_observer,
					     .listener = args->listener ?: args->vsock_listener,
					     .vsock = args->vsock_listener,
					     .udp = args->udp,
					     .key_file = args->key_file,
					     .spool_bytes = args->spool_bytes,
					     .retry_ns = args->retry_ns,
					     .sync_interval_ms = args->sync_interval_ms,
					     .no_fifos = args->no_fifos };
	struct tcmd_error *err = net_args_check(args);

	*ret = NULL;
	if (err || (!opts.listener && !args->agents.count))
		return err;
	err = tcmd_link_create(&opts, ret) ?: add_agents(args, *ret);
	if (err)
		tcmd_link_destroy(take_ptr(*ret));
	return err;
}

struct tcmd_error *net_args_send(const struct net_args *args, const char *path, double speed)
{
	const struct tcmd_send_opts opts = { .size = sizeof(opts), .speed = speed };
	struct tcmd_link *link = NULL;

	if (!net_args_has_listener(args))
		return cli_usage_error("name a listener with -N HOST:PORT");

	struct tcmd_error *err = net_args_link(args, &link) ?: tcmd_link_send(link, path, &opts);

	tcmd_link_destroy(link);
	return err;
}

void net_args_deinit(struct net_args *args)
{
	vec_for_each(agent, &args->agents)
		tcmd_plan_destroy(agent->plan);
	vec_deinit(&args->agents);
}

// SPDX-License-Identifier: MIT
#include "base/cleanup.h"
#include "net/serving.h"

#define DEFAULT_PORT 823

struct args {
	struct serving_args serving;
	const char *client;
	const char *guest;
	bool vsock;
};

static const struct cli_option options[] = {
	{ 'N', NULL, "CLIENT", "use TCP, and take this host", CLI_STRING(struct args, client) },
	{ 'P', "proxy", "CID", "on a host: let this guest trace it",
	  CLI_STRING(struct args, guest) },
	{ 'V', "vsock", NULL, "use vsock, even with --key, --allow or --bind",
	  CLI_FLAG(struct args, vsock) },
	{ CLI_INCLUDE(serving_options, struct args, serving) },
	{},
};

static struct tcmd_error *run_agent(void *agent)
{
	return tcmd_agent_run(agent);
}

static void stop_agent(void *agent)
{
	tcmd_agent_request_stop(agent);
}

static struct tcmd_error *serve(const struct args *args)
{
	const struct serving_args *serving = &args->serving;
	bool tcp = args->client || serving->key_file || serving->allow.count || serving->bind;
	struct tcmd_server_opts server = serving_opts(serving, !tcp || args->vsock || args->guest);
	const struct tcmd_agent_opts opts = { .size = sizeof(opts), .proxy = args->guest };
	cleanup_free const char **allow = calloc(serving->allow.count + 2, sizeof(*allow));
	struct tcmd_agent *agent;

	if (args->client && server.vsock)
		return cli_usage_error("-N is for TCP, and -P and -V are for vsock");
	if (!allow)
		return tcmd_error_create(TCMD_ERROR_NOMEM, "out of memory");
	for (size_t i = 0; i < serving->allow.count; i++)
		allow[i] = serving->allow.items[i];
	allow[serving->allow.count] = args->client ?: args->guest;
	server.allow = allow;

	struct tcmd_error *err = tcmd_agent_create(&server, &opts, &agent);

	if (err)
		return err;
	err = serving_run(serving, &(struct serving){ agent, run_agent, stop_agent,
						      "/var/run/trace-cmd-agent.pid" });
	tcmd_agent_destroy(agent);
	return err;
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = { .serving.port = DEFAULT_PORT };
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, NULL) ?: serve(&args);

	free((void *)args.serving.allow.items);
	return cli_finish(err);
}

CLI_COMMAND(agent, .name = "agent", .group = CLI_GROUP_NETWORK,
	    .summary = "let another machine's recorder trace this one", .usage = "[OPTION]...",
	    .example = "trace-cmd agent -D\ntrace-cmd agent -p 7001 --key fleet.key",
	    .options = options, .run = run);

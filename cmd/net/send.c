// SPDX-License-Identifier: MIT
#include "options/net.h"

struct args {
	struct net_args net;
	const char *input;
};

static const struct cli_option options[] = {
	{ 'i', "input", "FILE", "the trace to send (trace.dat)", CLI_TRACE(struct args, input) },
	{ CLI_INCLUDE(net_send_options, struct args, net) },
	{},
};

static struct tcmd_error *send_files(const struct args *args, const struct cli_words *files)
{
	struct tcmd_error *err = NULL;

	if (args->input || !files->count)
		err = net_args_send(&args->net, args->input ?: "trace.dat", 0);
	for (size_t i = 0; i < files->count && !err; i++)
		err = net_args_send(&args->net, files->items[i], 0);
	return err;
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct cli_words files;

	return cli_finish(cli_parse(command, argc, argv, &args, &files) ?:
									  send_files(&args, &files));
}

CLI_COMMAND(send, .name = "send", .group = CLI_GROUP_NETWORK,
	    .summary = "deliver trace files to a listener",
	    .usage = "-N HOST:PORT [OPTION]... [FILE]...",
	    .example = "trace-cmd send -N collector:7000 --key fleet.key trace.dat",
	    .options = options, .max_operands = CLI_ANY_OPERANDS, .run = run);

// SPDX-License-Identifier: MIT
#include <tracereel/report.h>

#include "kernel/common.h"

struct args {
	bool no_plugins;
};

static const struct cli_option options[] = {
	{ 'N', NULL, NULL, "load no plug-ins", CLI_FLAG(struct args, no_plugins) },
	{},
};

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, NULL);
	struct tcmd_report_opts opts = {
		.size = sizeof(opts),
		.observer = &cli_observer,
		.plugins = args.no_plugins ? TCMD_REPORT_PLUGINS_NONE : TCMD_REPORT_PLUGINS_ALL,
	};

	return cli_finish(err ?: tcmd_kernel_check_formats(&opts, STDOUT_FILENO));
}

CLI_COMMAND(check_events, .name = "check-events", .group = CLI_GROUP_KERNEL,
	    .summary = "list this kernel's unprintable event formats", .usage = "[-N]",
	    .example = "trace-cmd check-events", .options = options, .run = run);

// SPDX-License-Identifier: MIT
/* start and set: put a plan in force and leave it. */
#include "kernel/common.h"
#include "plan_options.h"

struct args {
	struct plan_args plan;
	const char *user;
	bool fork, quiet, to_stderr;
};

#define ONLY_RECORDS "it is for recording; use `trace-cmd record`"

static const struct cli_option options[] = {
	{ CLI_INCLUDE(plan_options, struct args, plan) },
	{ 0, "fork", NULL, "do not wait for the command", CLI_FLAG(struct args, fork) },
	{ 0, "user", "NAME", "run the command as this user", CLI_STRING(struct args, user),
	  .rare = true },
	{ 'q', "quiet", NULL, "print only warnings and errors", CLI_FLAG(struct args, quiet),
	  .rare = true },
	{ 0, "stderr", NULL, "messages go to standard error (they always do)",
	  CLI_FLAG(struct args, to_stderr), .rare = true },
	{ 'o', NULL, "FILE", ONLY_RECORDS, CLI_REFUSE, .rare = true },
	{ 's', NULL, "TIME", ONLY_RECORDS, CLI_REFUSE, .rare = true },
	{ 'N', NULL, "HOST", ONLY_RECORDS, CLI_REFUSE, .rare = true },
	{ 't', NULL, NULL, ONLY_RECORDS, CLI_REFUSE, .rare = true },
	{ 'm', NULL, "SIZE", "it limits a recorded file; -b sizes the kernel's buffer", CLI_REFUSE,
	  .rare = true },
	{},
};

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct cli_words operands = {};
	struct tcmd_error *err =
		cli_parse(command, argc, argv, &args, &operands) ?: plan_args_finish(&args.plan);
	const struct tcmd_apply_opts opts = {
		.size = sizeof(opts),
		.observer = &cli_observer,
		.settings_only = str_equal(command->name, "set"),
		.command = (const char *const *)operands.items,
		.user = args.user,
		.no_wait = args.fork,
	};

	if (args.quiet)
		cli_set_quiet();
	err = err ?: tcmd_kernel_apply(args.plan.plan, &opts);
	plan_args_deinit(&args.plan);
	return cli_finish(err);
}

CLI_COMMAND(start, .name = "start", .group = CLI_GROUP_KERNEL,
	    .summary = "trace into the kernel's buffer, without recording",
	    .usage = "[OPTION]... [COMMAND [ARG]...]", .example = "trace-cmd start -e sched -b 10M",
	    .options = options, .max_operands = CLI_ANY_OPERANDS, .runs_command = true, .run = run);

CLI_COMMAND(set, .name = "set", .group = CLI_GROUP_KERNEL,
	    .summary = "change tracing settings, leaving the rest alone",
	    .usage = "[OPTION]... [COMMAND [ARG]...]",
	    .example = "trace-cmd set -e irq -v -e softirq_raise", .options = options,
	    .max_operands = CLI_ANY_OPERANDS, .runs_command = true, .run = run);

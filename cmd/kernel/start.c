// SPDX-License-Identifier: MIT
/* start and set: put a plan in force and leave it. */
#include "kernel/common.h"
#include "options/plan.h"

struct args {
	struct plan_args plan;
	const char *user;
	struct cli_words hooks;
	bool fork, quiet, to_stderr, profile, only_named;
};

/* Scripts pass one list of options to both start and record, so these must not be fatal. */
static struct tcmd_error *warn_no_effect(void *args, const struct cli_option *option,
					 const char *value)
{
	cli_warning("%s%s has no effect, as nothing is being recorded", option->name ? "--" : "-",
		    option->name ?: (char[]){ option->letter, '\0' });
	return NULL;
}

#define NO_EFFECT "only for recording; gets a warning", CLI_CALL(warn_no_effect), .rare = true
#define ONLY_RECORDS "it is for recording; use `trace-cmd record`"

static const struct cli_option options[] = {
	/* These three come first, to hide their namesakes among the plan's options. */
	{ 'a', NULL, NULL, NO_EFFECT },
	{ 'k', NULL, NULL, NO_EFFECT },
	{ 0, "no-filter", NULL, NO_EFFECT },
	{ CLI_INCLUDE(plan_options, struct args, plan) },
	{ 0, "fork", NULL, "do not wait for the command", CLI_FLAG(struct args, fork) },
	{ 0, "user", "NAME", "run the command as this user", CLI_STRING(struct args, user),
	  .rare = true },
	{ 'q', "quiet", NULL, "print only warnings and errors", CLI_FLAG(struct args, quiet),
	  .rare = true },
	{ 0, "stderr", NULL, "messages go to standard error (they always do)",
	  CLI_FLAG(struct args, to_stderr), .rare = true },
	{ 0, "profile", NULL, "trace what 'report --profile' needs", CLI_FLAG(struct args, profile),
	  .rare = true },
	{ 'S', NULL, NULL, "with --profile, trace only what is named",
	  CLI_FLAG(struct args, only_named), .rare = true },
	{ 'H', NULL, "HOOK", "trace a pair of events for 'report --profile'",
	  CLI_LIST(struct args, hooks), .rare = true },
	{ 'o', NULL, "FILE", ONLY_RECORDS, CLI_REFUSE, .rare = true },
	{ 'N', NULL, "HOST", ONLY_RECORDS, CLI_REFUSE, .rare = true },
	{ 's', NULL, "TIME", NO_EFFECT },
	{ 't', NULL, NULL, NO_EFFECT },
	{ 'm', NULL, "SIZE", NO_EFFECT },
	{ 'r', NULL, "PRIORITY", NO_EFFECT },
	{ 'G', NULL, NULL, NO_EFFECT },
	{ 0, "date", NULL, NO_EFFECT },
	{ 0, "poll", NULL, NO_EFFECT },
	{ 0, "proc-map", NULL, NO_EFFECT },
	{ 0, "tsc2nsec", NULL, NO_EFFECT },
	{ 0, "ts-offset", "OFFSET", NO_EFFECT },
	{ 0, "temp", "DIR", NO_EFFECT },
	{ 0, "file-version", "N", NO_EFFECT },
	{ 0, "compression", "NAME", NO_EFFECT },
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
		.profile = args.profile && !args.only_named,
		.hooks = (const char *const *)args.hooks.items,
	};

	if (args.quiet)
		cli_set_quiet();
	if (!err && args.only_named && !args.profile)
		err = cli_usage_error("-S needs --profile");
	err = err ?: tcmd_kernel_apply(args.plan.plan, &opts);
	plan_args_deinit(&args.plan);
	free((void *)args.hooks.items);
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

/* SPDX-License-Identifier: MIT */
/*
 * The options that say what to trace, shared by every command that runs a plan:
 *
 *	{ CLI_INCLUDE(plan_options, struct args, plan) },
 *	...
 *	err = cli_parse(...) ?: plan_args_finish(&args.plan);
 */
#ifndef CMD_OPTIONS_PLAN_H
#define CMD_OPTIONS_PLAN_H

#include <tracereel/plan.h>

#include "cli/cli.h"

/* All zero at first. */
struct plan_args {
	struct tcmd_plan *plan;
	/* Not NULL: another plan, such as an agent's, gets the settings until the next -B. */
	struct tcmd_plan *current;
};

extern const struct cli_option plan_options[];

/* For a table whose arguments are a struct plan_args: CLI_CALL(plan_args_add), with the key as .tag. */
struct tcmd_error *plan_args_add(void *context, const struct cli_option *option, const char *value);

/* Makes sure that there is a plan, if only an empty one. */
struct tcmd_error *plan_args_finish(struct plan_args *args);

void plan_args_deinit(struct plan_args *args);

#endif

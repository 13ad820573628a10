// SPDX-License-Identifier: MIT
#include "kernel/common.h"

static struct tcmd_error *set_action(void *context, const struct cli_option *option,
				     const char *value)
{
	enum tcmd_stack_action *action = context;

	if (*action != TCMD_STACK_SHOW)
		return cli_usage_error("give only one of --start, --stop and --reset");
	*action = (enum tcmd_stack_action)option->tag;
	return NULL;
}

static const struct cli_option options[] = {
	{ 0, "start", NULL, "check the stack at every function", CLI_CALL(set_action),
	  .tag = TCMD_STACK_START },
	{ 0, "stop", NULL, "stop checking", CLI_CALL(set_action), .tag = TCMD_STACK_STOP },
	{ 0, "reset", NULL, "forget the deepest stack", CLI_CALL(set_action),
	  .tag = TCMD_STACK_RESET },
	{},
};

static int run(const struct cli_command *command, int argc, char **argv)
{
	enum tcmd_stack_action action = TCMD_STACK_SHOW;
	cleanup_free char *text = NULL;
	struct tcmd_error *err = cli_parse(command, argc, argv, &action, NULL) ?:
					 tcmd_kernel_stack_tracer(action, &text);

	if (!err && action == TCMD_STACK_SHOW)
		fputs(text, stdout);
	return cli_finish(err);
}

CLI_COMMAND(stack, .name = "stack", .group = CLI_GROUP_KERNEL,
	    .summary = "find the deepest use of the kernel's stack", .usage = "[OPTION]",
	    .example = "trace-cmd stack --start", .options = options, .run = run);

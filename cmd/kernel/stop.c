// SPDX-License-Identifier: MIT
/* stop, restart and clear: one action on a choice of buffers. */
#include "kernel/common.h"

struct args {
	struct cli_words buffers;
	bool all, top;
};

static const struct cli_option switch_options[] = {
	{ 'B', NULL, "NAME", "this buffer, instead of the top one",
	  CLI_LIST(struct args, buffers) },
	{ 'a', NULL, NULL, "every buffer but the top one", CLI_FLAG(struct args, all) },
	{ 't', NULL, NULL, "the top buffer as well", CLI_FLAG(struct args, top) },
	{},
};

static const struct cli_option clear_options[] = {
	{ 'B', NULL, "NAME", "this buffer, instead of the top one",
	  CLI_LIST(struct args, buffers) },
	{ 'a', NULL, NULL, "every buffer, the top one included", CLI_FLAG(struct args, all) },
	{},
};

static struct tcmd_error *act_on(const char *buffer, const void *action)
{
	return tcmd_kernel_act(buffer, *(const enum tcmd_buffer_action *)action, TCMD_EVERY_CPU);
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	const enum tcmd_buffer_action action =
		str_equal(command->name, "stop")  ? TCMD_BUFFER_STOP :
		str_equal(command->name, "clear") ? TCMD_BUFFER_CLEAR :
						    TCMD_BUFFER_RESTART;
	struct args args = {};
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, NULL);
	bool top = args.top || (args.all ? action == TCMD_BUFFER_CLEAR : !args.buffers.count);

	if (!err && top)
		err = act_on("", &action);
	for (size_t i = 0; !err && i < args.buffers.count; i++)
		err = act_on(args.buffers.items[i], &action);
	if (!err && args.all)
		err = kernel_for_each(TCMD_LIST_BUFFERS, NULL, act_on, &action);
	free((void *)args.buffers.items);
	return cli_finish(err);
}

CLI_COMMAND(stop, .name = "stop", .group = CLI_GROUP_KERNEL,
	    .summary = "stop writing to the kernel's buffer", .usage = "[OPTION]...",
	    .example = "trace-cmd stop", .options = switch_options, .run = run);

CLI_COMMAND(restart, .name = "restart", .group = CLI_GROUP_KERNEL,
	    .summary = "go on writing to the kernel's buffer", .usage = "[OPTION]...",
	    .example = "trace-cmd restart", .options = switch_options, .run = run);

CLI_COMMAND(clear, .name = "clear", .group = CLI_GROUP_KERNEL,
	    .summary = "empty the kernel's buffer", .usage = "[OPTION]...",
	    .example = "trace-cmd clear -a", .options = clear_options, .run = run);

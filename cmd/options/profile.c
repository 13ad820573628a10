// SPDX-License-Identifier: MIT
#include "options/profile.h"

const struct cli_option profile_options[] = {
	{ 'G', NULL, NULL, "profile interrupts by CPU, not by task",
	  CLI_FLAG(struct profile_args, global_irqs), .rare = true },
	{ 'H', NULL, "HOOK", "profile the time between two events",
	  CLI_LIST(struct profile_args, hooks), .rare = true },
	{ 0, "by-comm", NULL, "profile tasks of one name together",
	  CLI_FLAG(struct profile_args, by_comm), .rare = true },
	{ 0, "by", "thread|process|cgroup", "which tasks to profile together (thread)",
	  CLI_STRING(struct profile_args, answer.by), .rare = true },
	{},
};

struct tcmd_error *profile_write(struct profile_args *args, struct tcmd_cursor *cursor, int fd)
{
	for (size_t i = 0; i < args->hooks.count; i++)
		answer_pass(&args->answer, "hook", args->hooks.items[i]);
	answer_pass(&args->answer, "global_irqs", args->global_irqs ? "" : NULL);
	answer_pass(&args->answer, "by_comm", args->by_comm ? "" : NULL);
	return answer_write(&args->answer, cursor, "profile", fd);
}

void profile_args_deinit(struct profile_args *args)
{
	answer_args_deinit(&args->answer);
	free((void *)args->hooks.items);
}

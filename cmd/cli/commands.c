// SPDX-License-Identifier: MIT
/* Finding commands among those that the linker gathered. */

#include "cli/options.h"
#include "private/parse.h"

extern const struct cli_command *const first_command[] __asm__("__start_cli_commands");
extern const struct cli_command *const end_of_commands[] __asm__("__stop_cli_commands");

const struct cli_command *cli_next_command(const struct cli_command *previous)
{
	const struct cli_command *next = NULL;

	for (const struct cli_command *const *at = first_command; at < end_of_commands; at++) {
		if (previous && strcmp((*at)->name, previous->name) <= 0)
			continue;
		if (!next || strcmp((*at)->name, next->name) < 0)
			next = *at;
	}
	return next;
}

const struct cli_command *cli_find_command(const char *name)
{
	cli_for_each_command(command) {
		if (str_equal(command->name, name))
			return command;
	}
	return NULL;
}

struct tcmd_error *cli_unknown_command(const char *name)
{
	struct tcmd_nearest nearest = { .wanted = name };

	cli_for_each_command(command) {
		if (command->group != CLI_GROUP_HIDDEN)
			tcmd_nearest_offer(&nearest, command->name);
	}
	return cli_usage_error("unknown command '%s'%s", name,
			       nearest.count ? tcmd_nearest_hint(&nearest) :
					       "; 'trace-cmd help' lists them");
}

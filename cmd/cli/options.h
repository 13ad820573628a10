/* SPDX-License-Identifier: MIT */
/* A command's options as one flat list, for the parser, help and completion. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/cli.h"

#define CLI_MAX_OPTIONS 256

struct cli_bound_option {
	const struct cli_option *option;
	size_t args_offset; /* where its table's arguments lie within the command's */
	/* The spellings that no earlier option has taken. */
	char letter;
	const char *name;
};

struct cli_option_list {
	struct cli_bound_option items[CLI_MAX_OPTIONS];
	size_t count;
};

/* -h and --help, which every list ends with. */
extern const struct cli_option cli_brief_help_option, cli_full_help_option;

void cli_list_options(const struct cli_command *command, struct cli_option_list *ret);

#define cli_for_each_option(bound, list)                           \
	for (const struct cli_bound_option *bound = (list)->items; \
	     bound < (list)->items + (list)->count; bound++)

const struct cli_bound_option *cli_find_letter(const struct cli_option_list *list, char letter);
const struct cli_bound_option *cli_find_name(const struct cli_option_list *list, const char *name);

static inline bool cli_needs_value(const struct cli_option *option)
{
	return option->value && option->value[0] != '[';
}

/* Print a command's help: all of it, or what fits a screen. */
void cli_print_help(const struct cli_command *command, bool full);

/* Print the version banner. */
void cli_print_version(void);

/* Print that, the commands that most people need, and the names of the rest. */
void cli_print_overview(void);

/* Print the banner, and every command with its summary. */
void cli_print_commands(void);

/* The error for a command that does not exist. */
struct tcmd_error *cli_unknown_command(const char *name);

#endif

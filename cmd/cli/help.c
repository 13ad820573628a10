// SPDX-License-Identifier: MIT
/* The help texts. */
#include <stdio.h>

#include "cli/options.h"

/* The release of upstream trace-cmd whose commands and text scripts can count on. */
#define COMPATIBLE_VERSION "3.1.6"
#define HELP_COLUMN 26
#define GROUP_COLUMN 19
#define SCREEN_WIDTH 80

static const char *const group_titles[] = {
	[CLI_GROUP_RECORD] = "Record",	   [CLI_GROUP_READ] = "Read a trace",
	[CLI_GROUP_EDIT] = "Edit a trace", [CLI_GROUP_KERNEL] = "Control the kernel",
	[CLI_GROUP_NETWORK] = "Network",   [CLI_GROUP_OTHER] = "Other",
};

void cli_print_version(void)
{
	printf("\ntrace-cmd version " COMPATIBLE_VERSION " (Tracereel %s)\n\n", tcmd_version());
}

/* Most people need no others. */
static const char *const first_commands[] = { "record", "why", "latency", "report", "export" };

static bool is_first(const struct cli_command *command)
{
	for (size_t i = 0; i < ARRAY_SIZE(first_commands); i++) {
		if (str_equal(first_commands[i], command->name))
			return true;
	}
	return false;
}

static void print_summary(const struct cli_command *command)
{
	printf("  %-13s %s\n", command->name, command->summary);
}

void cli_print_overview(void)
{
	cli_print_version();
	puts("usage: trace-cmd COMMAND [OPTION]...");
	for (size_t i = 0; i < ARRAY_SIZE(first_commands); i++)
		print_summary(cli_find_command(first_commands[i]));
	puts("\nTo learn why a command is slow:  sudo trace-cmd why -- COMMAND\n");
	for (size_t group = 0; group < ARRAY_SIZE(group_titles); group++) {
		int width = printf("%-*s", GROUP_COLUMN, group_titles[group]);

		cli_for_each_command(command) {
			if (command->group != group || is_first(command))
				continue;
			if (width + (int)strlen(command->name) >= SCREEN_WIDTH)
				width = printf("\n%*s", GROUP_COLUMN, "") - 1;
			width += printf(" %s", command->name);
		}
		putchar('\n');
	}
	puts("\n'trace-cmd help' says what each does, and 'trace-cmd COMMAND -h' how.");
}

void cli_print_commands(void)
{
	cli_print_version();
	puts("usage: trace-cmd COMMAND [OPTION]...");
	for (size_t group = 0; group < ARRAY_SIZE(group_titles); group++) {
		printf("\n%s:\n", group_titles[group]);
		cli_for_each_command(command) {
			if (command->group == group)
				print_summary(command);
		}
	}
	puts("\n'trace-cmd COMMAND -h' shows a command's options and an example.");
}

static void print_option(const struct cli_bound_option *bound)
{
	const struct cli_option *option = bound->option;
	int width = bound->letter ? printf("  -%c", bound->letter) : printf("    ");

	if (bound->name)
		width += printf("%s --%s", bound->letter ? "," : " ", bound->name);
	if (cli_needs_value(option) || option->takes_next)
		width += printf(" %s", option->value);
	else if (option->value)
		width += printf("[%s%s", bound->name ? "=" : "", option->value + 1);
	printf("%*s%s%s\n", MAX(HELP_COLUMN - width, 2), "",
	       option->action == CLI_ACTION_REFUSE ? "refused: " : "", option->help);
}

static void print_indented(const char *lines)
{
	while (*lines) {
		int len = (int)strcspn(lines, "\n");

		printf("  %.*s\n", len, lines);
		lines += len + (lines[len] == '\n');
	}
}

void cli_print_help(const struct cli_command *command, bool full)
{
	struct cli_option_list list;
	const char *gap = "\n";

	printf("trace-cmd %s - %s\n", command->name, command->summary);
	printf("usage: trace-cmd %s%s%s\n", command->name, command->usage ? " " : "",
	       command->usage ? command->usage : "");
	cli_list_options(command, &list);
	cli_for_each_option(bound, &list) {
		if (!full && (bound->option->rare || bound->option->action == CLI_ACTION_REFUSE))
			continue;
		fputs(gap, stdout);
		gap = "";
		print_option(bound);
	}
	puts("\nExample:");
	print_indented(command->example);
	printf("\nMore: %sman trace-cmd-%s\n", full ? "" : "--help, ", command->name);
}

// SPDX-License-Identifier: MIT
#include "cli/options.h"

#include <assert.h>

const struct cli_option cli_brief_help_option = { 'h', NULL, NULL, "show the common options",
						  .rare = true };
const struct cli_option cli_full_help_option = { 0, "help", NULL, "show every option",
						 .rare = true };
static const struct cli_option verbose_option = {
	0,
	"verbose",
	"[LEVEL]",
	"how much to say: none, error, warning, info or debug",
	.action = CLI_ACTION_VERBOSE,
	.rare = true
};

const struct cli_bound_option *cli_find_letter(const struct cli_option_list *list, char letter)
{
	cli_for_each_option(bound, list) {
		if (letter && bound->letter == letter)
			return bound;
	}
	return NULL;
}

const struct cli_bound_option *cli_find_name(const struct cli_option_list *list, const char *name)
{
	cli_for_each_option(bound, list) {
		if (name && bound->name && str_equal(bound->name, name))
			return bound;
	}
	return NULL;
}

static void add_option(struct cli_option_list *list, const struct cli_option *option,
		       size_t args_offset)
{
	struct cli_bound_option bound = { option, args_offset, option->letter, option->name };

	if (cli_find_letter(list, bound.letter))
		bound.letter = 0;
	if (cli_find_name(list, bound.name))
		bound.name = NULL;
	if (!bound.letter && !bound.name)
		return;
	assert(list->count < CLI_MAX_OPTIONS);
	list->items[list->count++] = bound;
}

static void add_table(struct cli_option_list *list, const struct cli_option *table,
		      size_t args_offset)
{
	for (; table && table->action != CLI_ACTION_END; table++) {
		if (table->action == CLI_ACTION_INCLUDE)
			add_table(list, table->table, args_offset + table->offset);
		else
			add_option(list, table, args_offset);
	}
}

void cli_list_options(const struct cli_command *command, struct cli_option_list *ret)
{
	ret->count = 0;
	add_table(ret, command->options, 0);
	add_option(ret, &verbose_option, 0);
	add_option(ret, &cli_brief_help_option, 0);
	add_option(ret, &cli_full_help_option, 0);
}

// SPDX-License-Identifier: MIT
/*
 * Shell completion. The shells' scripts know no command or option: they pass the
 * words typed so far to "trace-cmd complete", which answers from the option
 * tables. Its first line says what belongs in the last word (WORD, FILE, DIR,
 * EVENT, TRACE_EVENT, TRACER or COMMAND), and after WORD come the candidates.
 */
#include <stdio.h>

#include "base/embed.h"
#include "cli/options.h"

EMBED_TEXT(completion_bash, "cmd/cli/completion.bash");
EMBED_TEXT(completion_zsh, "cmd/cli/completion.zsh");

static void offer_commands(void)
{
	puts("WORD");
	cli_for_each_command(command) {
		if (command->group != CLI_GROUP_HIDDEN)
			puts(command->name);
	}
}

static void offer_options(const struct cli_option_list *list)
{
	puts("WORD");
	cli_for_each_option(bound, list) {
		if (bound->option->action == CLI_ACTION_REFUSE)
			continue;
		if (bound->letter)
			printf("-%c\n", bound->letter);
		if (bound->name)
			printf("--%s\n", bound->name);
	}
}

static void offer_value(const struct cli_command *command, const char *value)
{
	static const char *const kinds[] = { "FILE", "DIR", "TRACER" };
	bool offline = command->group == CLI_GROUP_READ || command->group == CLI_GROUP_EDIT;

	value += value[0] == '[';
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (str_has_prefix(value, kinds[i])) {
			puts(kinds[i]);
			return;
		}
	}
	if (str_has_prefix(value, "EVENT") || (offline && str_has_prefix(value, "FILTER"))) {
		puts(offline ? "TRACE_EVENT" : "EVENT");
		return;
	}
	puts("WORD");
	for (const char *at = strchr(value, '|') ? value : ""; *at; at += strspn(at, "|]")) {
		int len = (int)strcspn(at, "|]");

		printf("%.*s\n", len, at);
		at += len;
	}
}

/* The option that @word ends with, if its value is the next word. */
static const struct cli_option *awaiting_value(const struct cli_option_list *list, const char *word)
{
	const struct cli_bound_option *bound = NULL;

	if (str_has_prefix(word, "--")) {
		bound = cli_find_name(list, word + 2);
	} else if (word[0] == '-') {
		while (*++word && (bound = cli_find_letter(list, *word))) {
			if (bound->option->value && word[1])
				return NULL;
		}
	}
	return bound && (cli_needs_value(bound->option) || bound->option->takes_next) ?
		       bound->option :
		       NULL;
}

/* @words follow the command's name, and the last is the one being typed. */
static void offer_argument(const struct cli_command *command, char **words, int count)
{
	const struct cli_option *awaiting = NULL;
	struct cli_option_list list;
	bool options_ended = false, names_command = command->runs_command;

	cli_list_options(command, &list);
	for (int i = 0; i < count - 1 && !options_ended; i++) {
		/* bash makes three words of --name=value. */
		if (awaiting && str_equal(words[i], "="))
			continue;
		options_ended = !awaiting && (str_equal(words[i], "--") ||
					      (command->runs_command && words[i][0] != '-'));
		names_command = options_ended ? str_equal(words[i], "--") && i == count - 2 &&
							strstr(command->usage, "COMMAND") :
						names_command;
		awaiting = awaiting ? NULL : awaiting_value(&list, words[i]);
	}

	bool is_option = !options_ended && words[count - 1][0] == '-';

	if (awaiting && awaiting->offer) {
		puts("WORD");
		awaiting->offer(command);
		return;
	}
	if (awaiting && (cli_needs_value(awaiting) || !is_option))
		offer_value(command, awaiting->value);
	else if (is_option || command->max_operands == 0)
		offer_options(&list);
	else if (str_equal(command->name, "help"))
		offer_commands();
	else if (str_equal(command->name, "completion"))
		offer_value(command, command->usage);
	else
		puts(names_command ? "COMMAND" : "FILE");
}

static int run_complete(const struct cli_command *command, int argc, char **argv)
{
	const struct cli_command *subject = argc > 2 ? cli_find_command(argv[1]) : NULL;

	if (subject)
		offer_argument(subject, argv + 2, argc - 2);
	else if (argc <= 2)
		offer_commands();
	return cli_finish(NULL);
}

CLI_COMMAND(complete, .name = "complete", .group = CLI_GROUP_HIDDEN,
	    .summary = "answer a shell's completion script", .usage = "WORD...",
	    .example = "trace-cmd complete report --", .run = run_complete);

static int run_completion(const struct cli_command *command, int argc, char **argv)
{
	struct cli_words shell;
	struct tcmd_error *err = cli_parse(command, argc, argv, NULL, &shell);

	if (err)
		return cli_finish(err);
	if (shell.count && str_equal(shell.items[0], "bash"))
		fputs(completion_bash, stdout);
	else if (shell.count && str_equal(shell.items[0], "zsh"))
		fputs(completion_zsh, stdout);
	else
		err = cli_usage_error("completion needs the shell's name: bash or zsh");
	return cli_finish(err);
}

CLI_COMMAND(completion, .name = "completion", .group = CLI_GROUP_OTHER,
	    .summary = "print a shell's completion script", .usage = "bash|zsh",
	    .example = "source <(trace-cmd completion bash)", .max_operands = 1,
	    .run = run_completion);

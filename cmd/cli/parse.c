// SPDX-License-Identifier: MIT
/* Applying a command line to a command's option tables. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/options.h"
#include "private/parse.h"

/* getopt_long() returns this plus a long option's position in the list. */
#define FIRST_LONG_CODE 256
#define OPERAND_CODE 1

struct parser {
	const struct cli_command *command;
	struct cli_option_list list;
	char letters[3 * CLI_MAX_OPTIONS + 3];
	struct option names[CLI_MAX_OPTIONS + 1];
	bool has_trace;
};

static void describe_for_getopt(struct parser *parser)
{
	char *letters = stpcpy(parser->letters, parser->command->runs_command ? "+:" : "-:");
	struct option *names = parser->names;

	cli_for_each_option(bound, &parser->list) {
		int has_arg = !bound->option->value	     ? no_argument :
			      cli_needs_value(bound->option) ? required_argument :
							       optional_argument;

		if (bound->letter)
			letters += sprintf(letters, "%c%.*s", bound->letter, has_arg, "::");
		if (bound->name)
			*names++ = (struct option){ bound->name, has_arg, NULL,
						    FIRST_LONG_CODE +
							    (int)(bound - parser->list.items) };
	}
}

static const struct cli_bound_option *option_of_code(const struct parser *parser, int code)
{
	return code >= FIRST_LONG_CODE ? &parser->list.items[code - FIRST_LONG_CODE] :
					 cli_find_letter(&parser->list, (char)code);
}

/* Prefix @err with the option as the user spelt it. */
static struct tcmd_error *blame(const struct parser *parser, int code, struct tcmd_error *err)
{
	if (code >= FIRST_LONG_CODE)
		return tcmd_error_wrap(err, "--%s", option_of_code(parser, code)->name);
	return tcmd_error_wrap(err, "-%c", code);
}

/* Such a word is no slip of the finger. */
static bool is_anothers_option(const char *typed)
{
	struct cli_option_list list;

	cli_for_each_command(command) {
		cli_list_options(command, &list);
		if (str_has_prefix(typed, "--") && cli_find_name(&list, typed + 2))
			return true;
	}
	return false;
}

/* @word holds the unknown option; @letter is the unknown one in it, or 0 if it is a long one. */
static struct tcmd_error *unknown_option(const struct parser *parser, const char *word, int letter)
{
	char typed[128], wanted[sizeof(typed) + 2], candidate[sizeof(typed)];
	struct tcmd_nearest nearest = { .wanted = wanted };
	const char *command = parser->command->name;

	snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(word, "="), word);
	if (parser->command->group == CLI_GROUP_READ &&
	    (str_equal(typed, "-o") || str_equal(typed, "--output")))
		return cli_usage_error(
			"%s has no option '%s'; it writes to standard output, so use > FILE",
			command, typed);
	if (str_equal(typed, "--json") && cli_find_name(&parser->list, "format"))
		return cli_usage_error("%s has no option '--json'; see --format", command);
	/* A long option typed with one dash looks like a run of letters. */
	snprintf(wanted, sizeof(wanted), "%s%s", letter && typed[2] ? "-" : "", typed);
	cli_for_each_option(bound, &parser->list) {
		if (bound->option->action == CLI_ACTION_REFUSE)
			continue;
		if (bound->name && strlen(wanted) > 3) {
			snprintf(candidate, sizeof(candidate), "--%s", bound->name);
			tcmd_nearest_offer(&nearest, candidate);
		}
		if (letter && bound->letter == (letter ^ ('a' ^ 'A')))
			tcmd_nearest_offer(&nearest, (char[]){ '-', bound->letter, '\0' });
	}
	if (nearest.count && (nearest.distance < 2 || !is_anothers_option(typed)))
		return cli_usage_error("%s has no option '%s'%s", command, typed,
				       tcmd_nearest_hint(&nearest));
	if (letter)
		snprintf(typed, sizeof(typed), "-%c", letter);
	return cli_usage_error("%s has no option '%s'; 'trace-cmd %s --help' lists them", command,
			       typed, command);
}

/* Gives @value the choice's own case. */
static struct tcmd_error *check_choice(const char *choices, char *value)
{
	size_t value_len = strlen(value);

	if (!strchr(choices, '|'))
		return NULL;
	for (const char *at = choices + (choices[0] == '['); *at; at += strspn(at, "|]")) {
		size_t len = strcspn(at, "|]");

		if (len == value_len && !strncasecmp(at, value, len)) {
			memcpy(value, at, len);
			return NULL;
		}
		at += len;
	}
	return cli_usage_error("'%s' is not one of %s", value, choices);
}

static struct tcmd_error *append_word(struct cli_words *words, char *word)
{
	char **items = reallocarray(words->items, words->count + 2, sizeof(*items));

	if (!items)
		return tcmd_error_create(TCMD_ERROR_NOMEM, "out of memory");
	items[words->count++] = word;
	items[words->count] = NULL;
	words->items = items;
	return NULL;
}

struct tcmd_error *cli_parse_offset(const char *text, int64_t *ret)
{
	uint64_t ns = 0;
	struct tcmd_error *err = tcmd_parse_duration(text + (*text == '-' || *text == '+'), 1, &ns);

	if (!err && ns > INT64_MAX)
		return cli_usage_error("the offset %s is too large", text);
	*ret = *text == '-' ? -(int64_t)ns : (int64_t)ns;
	return err;
}

struct tcmd_error *cli_append_item(char **list, const char *item)
{
	char *joined;

	if (asprintf(&joined, "%s%s%s", *list ?: "", *list ? "," : "", item) < 0)
		return tcmd_error_create(TCMD_ERROR_NOMEM, "out of memory");
	free(*list);
	*list = joined;
	return NULL;
}

static struct tcmd_error *store_int(const struct cli_option *option, const char *value, int *ret)
{
	int64_t number;
	struct tcmd_error *err = tcmd_parse_int(value, option->min, option->max, &number);

	if (!err)
		*ret = (int)number;
	return err;
}

static struct tcmd_error *apply(const struct cli_option *option, void *args, char *value)
{
	void *member = (char *)args + option->offset;
	const char *text = value ? value : "";

	switch (option->action) {
	case CLI_ACTION_FLAG:
		*(bool *)member = true;
		return NULL;
	case CLI_ACTION_STRING:
	case CLI_ACTION_TRACE:
		*(const char **)member = text;
		return value ? check_choice(option->value, value) : NULL;
	case CLI_ACTION_LIST:
		return append_word(member, value);
	case CLI_ACTION_INT:
		return store_int(option, text, member);
	case CLI_ACTION_SIZE:
		return tcmd_parse_size(text, option->bare_unit, member);
	case CLI_ACTION_DURATION:
		return tcmd_parse_duration(text, option->bare_unit, member);
	case CLI_ACTION_CALL:
		return option->call(args, option, value);
	case CLI_ACTION_VERBOSE:
		return cli_set_verbosity(value);
	default:
		return cli_usage_error("%s", option->help);
	}
}

struct tcmd_error *cli_second_trace(const struct cli_command *command)
{
	return cli_usage_error("%s takes one trace; 'trace-cmd merge' joins several",
			       command->name);
}

/* Act on what getopt_long() returned for @word. */
static struct tcmd_error *take_option(struct parser *parser, int code, const char *word,
				      char **argv, void *args)
{
	if (code == ':')
		return blame(parser, optopt,
			     cli_usage_error("a value is missing (%s)",
					     option_of_code(parser, optopt)->option->value));
	if (code == '?' && optopt >= FIRST_LONG_CODE)
		return blame(parser, optopt, cli_usage_error("this option takes no value"));
	if (code == '?')
		return unknown_option(parser, word, optopt);

	const struct cli_bound_option *bound = option_of_code(parser, code);
	const struct cli_option *option = bound->option;
	char *value = optarg;

	if (option == &cli_brief_help_option || option == &cli_full_help_option) {
		cli_print_help(parser->command, option == &cli_full_help_option);
		exit(cli_finish(NULL));
	}
	if (option->action == CLI_ACTION_TRACE && parser->has_trace)
		return cli_second_trace(parser->command);
	parser->has_trace |= option->action == CLI_ACTION_TRACE;
	if (!value && option->takes_next && argv[optind] && argv[optind][0] != '-')
		value = argv[optind++];
	return blame(parser, code, apply(option, (char *)args + bound->args_offset, value));
}

struct tcmd_error *cli_parse(const struct cli_command *command, int argc, char **argv, void *args,
			     struct cli_words *operands)
{
	struct parser parser = { .command = command };
	struct cli_words words = { .items = argv + 1 };

	if (operands)
		*operands = words;
	cli_list_options(command, &parser.list);
	describe_for_getopt(&parser);
	for (optind = 0; MAX(optind, 1) < argc;) {
		const char *word = argv[MAX(optind, 1)];
		int code = getopt_long(argc, argv, parser.letters, parser.names, NULL);

		if (code == -1)
			break;
		if (code == OPERAND_CODE) {
			words.items[words.count++] = optarg;
			continue;
		}

		struct tcmd_error *err = take_option(&parser, code, word, argv, args);

		if (err)
			return err;
	}
	for (int i = MAX(optind, 1); i < argc; i++)
		words.items[words.count++] = argv[i];
	words.items[words.count] = NULL;
	if (words.count > command->max_operands)
		return cli_usage_error("%s does not expect '%s'", command->name,
				       words.items[command->max_operands]);
	if (operands)
		*operands = words;
	return NULL;
}

int cli_cut_command(int argc, char **argv, struct cli_words *ret)
{
	for (int i = 1; i < argc; i++) {
		if (str_equal(argv[i], "--")) {
			*ret = (struct cli_words){ argv + i + 1, (size_t)(argc - i - 1) };
			argv[i] = NULL;
			return i;
		}
	}
	return argc;
}

/* SPDX-License-Identifier: MIT */
/*
 * Commands and their options. Each is declared once, in tables that feed
 * parsing, help and shell completion.
 *
 *	struct args { const char *input; bool quiet; struct window_args window; };
 *
 *	static const struct cli_option options[] = {
 *		{ 'i', "input", "FILE", "the trace to read", CLI_TRACE(struct args, input) },
 *		{ 'q', NULL, NULL, "say less", CLI_FLAG(struct args, quiet), .rare = true },
 *		{ 'F', NULL, "FILTER", "keep what matches", CLI_CALL(add_filter) },
 *		{ CLI_INCLUDE(window_options, struct args, window) },
 *		{},
 *	};
 *
 *	static int run(const struct cli_command *command, int argc, char **argv)
 *	{
 *		struct args args = {};
 *		struct cli_words operands;
 *		struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);
 *
 *		return cli_finish(err ?: show(&args, &operands));
 *	}
 *
 *	CLI_COMMAND(show, .name = "show", .group = CLI_GROUP_READ, .summary = "print a trace",
 *		    .usage = "[OPTION]... [FILE]", .example = "trace-cmd show trace.dat",
 *		    .options = options, .max_operands = 1, .run = run);
 */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <tracereel/base.h>

#include "base/util.h"
#include "private/error.h"

/* The same for every command. */
enum cli_exit {
	CLI_EXIT_OK = 0,
	CLI_EXIT_FAILURE = 1,
	CLI_EXIT_USAGE = 2, /* TCMD_ERROR_INVALID: a bad flag, value or filter */
	CLI_EXIT_DAMAGED = 3, /* TCMD_ERROR_CORRUPT: any output holds what survived */
	CLI_EXIT_LOST = 4, /* events were lost, and the user asked to fail on that */
	CLI_EXIT_LIMIT = 5, /* a figure passed the limit that the user set */
};

/* Words borrowed from the command line, with a NULL after the last. */
struct cli_words {
	char **items;
	size_t count;
};

enum cli_action {
	CLI_ACTION_END,
	CLI_ACTION_FLAG,
	CLI_ACTION_STRING,
	CLI_ACTION_TRACE,
	CLI_ACTION_LIST,
	CLI_ACTION_INT,
	CLI_ACTION_SIZE,
	CLI_ACTION_DURATION,
	CLI_ACTION_CALL,
	CLI_ACTION_VERBOSE,
	CLI_ACTION_REFUSE,
	CLI_ACTION_INCLUDE,
};

struct cli_command;

struct cli_option {
	char letter; /* 0 for none */
	const char *name; /* the long name, without dashes; NULL for none */
	/*
	 * The value's name in help, or NULL if there is none. It also selects
	 * completion: FILE, DIR, EVENT, TRACER, or the choices in "a|b|c". In
	 * brackets the value is optional, and must be attached (-Vx, --name=x).
	 */
	const char *value;
	const char *help; /* a few words */
	enum cli_action action;
	size_t offset;
	int64_t min, max;
	uint64_t bare_unit;
	struct tcmd_error *(*call)(void *args, const struct cli_option *option, const char *value);
	int tag; /* lets one function serve several options */
	const struct cli_option *table;
	void (*offer)(
		const struct cli_command *command); /* prints values to complete, a line each */
	bool rare; /* left out of -h, which must fit a screen; --help shows it */
	bool takes_next; /* an optional value may also be the next word, unless that starts with - */
};

#define CLI_MEMBER(type, member, member_type) \
	.offset = _Generic(((type *)NULL)->member, member_type : offsetof(type, member))

/* What an option does. All but CLI_CALL() store into a member of the type shown. */
#define CLI_FLAG(type, member) .action = CLI_ACTION_FLAG, CLI_MEMBER(type, member, bool)
/* A value named "a|b|c" must be one of those. */
#define CLI_STRING(type, member) .action = CLI_ACTION_STRING, CLI_MEMBER(type, member, const char *)
/* The one trace that a command reads. A second is refused. */
#define CLI_TRACE(type, member) .action = CLI_ACTION_TRACE, CLI_MEMBER(type, member, const char *)
/* Repeatable. Free the member's items. */
#define CLI_LIST(type, member) .action = CLI_ACTION_LIST, CLI_MEMBER(type, member, struct cli_words)
#define CLI_INT(type, member, low, high) \
	.action = CLI_ACTION_INT, CLI_MEMBER(type, member, int), .min = (low), .max = (high)
/* Bytes. A number without a unit counts @unit_bytes. */
#define CLI_SIZE(type, member, unit_bytes) \
	.action = CLI_ACTION_SIZE, CLI_MEMBER(type, member, uint64_t), .bare_unit = (unit_bytes)
/* Nanoseconds. A number without a unit counts @unit_ns. */
#define CLI_DURATION(type, member, unit_ns) \
	.action = CLI_ACTION_DURATION, CLI_MEMBER(type, member, uint64_t), .bare_unit = (unit_ns)
/* Called in command-line order. Its error is prefixed with the option's name. */
#define CLI_CALL(function) .action = CLI_ACTION_CALL, .call = (function)
/* Refuse the option by name, giving its help text as the reason. */
#define CLI_REFUSE .action = CLI_ACTION_REFUSE
/* Another table, which sees @member as its arguments. Of two equal names the first wins. */
#define CLI_INCLUDE(options, type, member) \
	.action = CLI_ACTION_INCLUDE, .table = (options), .offset = offsetof(type, member)

enum cli_group {
	CLI_GROUP_RECORD,
	CLI_GROUP_READ,
	CLI_GROUP_EDIT,
	CLI_GROUP_KERNEL,
	CLI_GROUP_NETWORK,
	CLI_GROUP_OTHER,
	CLI_GROUP_HIDDEN,
};

#define CLI_ANY_OPERANDS SIZE_MAX

struct cli_command {
	const char *name;
	enum cli_group group;
	const char *summary; /* one short line, in lower case */
	const char *usage; /* what follows the command's name */
	const char *example; /* one or more whole command lines */
	const struct cli_option *options; /* -h, --help and --verbose[=LEVEL] are added */
	size_t max_operands;
	bool runs_command; /* options end at the first operand, instead of mixing with operands */
	/* argv[0] is the command's name. Returns an enum cli_exit. */
	int (*run)(const struct cli_command *command, int argc, char **argv);
};

/* The linker gathers the commands, so adding one touches only its own file. */
#define CLI_COMMAND(id, ...)                                            \
	static const struct cli_command id##_command = { __VA_ARGS__ }; \
	static const struct cli_command *const id##_entry               \
		__attribute__((used, section("cli_commands"))) = &id##_command

/* The command after @previous by name, the first for NULL, and NULL at the end. */
const struct cli_command *cli_next_command(const struct cli_command *previous);
const struct cli_command *cli_find_command(const char *name);

#define cli_for_each_command(command) \
	for (const struct cli_command *command = NULL; (command = cli_next_command(command));)

/*
 * Apply the options in @argv to @args, by getopt_long()'s rules, and gather the
 * other words in @operands, which may be NULL for a command that takes none.
 * @argv is reordered. A request for help prints it and exits.
 */
struct tcmd_error *cli_parse(const struct cli_command *command, int argc, char **argv, void *args,
			     struct cli_words *operands);

/* For a command with operands of its own: takes the words after "--". Return: the argc left. */
int cli_cut_command(int argc, char **argv, struct cli_words *ret);

/* The error for a command that reads only one. */
struct tcmd_error *cli_second_trace(const struct cli_command *command);

/* A time with or without a sign. A bare number is nanoseconds. */
struct tcmd_error *cli_parse_offset(const char *text, int64_t *ret);

/* Adds to a list with commas between, which is NULL at first and the caller's to free. */
struct tcmd_error *cli_append_item(char **list, const char *item);

/* Print and destroy @err, if any, flush standard output, and return the exit status. */
int cli_finish(struct tcmd_error *err);

/* Print "trace-cmd: TEXT" on standard error. A warning ignores cli_set_quiet(). */
void cli_warning(const char *format, ...) TCMD_PRINTF(1, 2);
void cli_info(const char *format, ...) TCMD_PRINTF(1, 2);

/* Shows the library's notices on standard error, and its progress if that is a terminal. */
extern const struct tcmd_observer cli_observer;

/* Hide progress and all notices but warnings. */
void cli_set_quiet(void);

/* Apply --verbose: none, critical, error, warning, info, debug, all, or 0 to 6. NULL is info. */
struct tcmd_error *cli_set_verbosity(const char *level);

#define cli_usage_error(...) tcmd_error_create(TCMD_ERROR_INVALID, __VA_ARGS__)

#endif

// SPDX-License-Identifier: MIT
#include "kernel/common.h"
#include "private/sql.h"

struct args {
	struct tcmd_sql_opts opts;
	const char *file;
};

static const struct cli_option options[] = {
	{ 'e', NULL, NULL, "also run the commands", CLI_FLAG(struct args, opts.apply) },
	{ 'n', NULL, "NAME", "the synthetic event's name", CLI_STRING(struct args, opts.name) },
	{ 'f', NULL, "FILE", "read the statement from a file, or -",
	  CLI_STRING(struct args, file) },
	{ 't', NULL, "DIR", "take formats from a copy of tracefs",
	  CLI_STRING(struct args, opts.tracing_dir) },
	{ 'm', NULL, "FIELD", "act only on its new maximum", CLI_STRING(struct args, opts.on_max) },
	{ 'c', NULL, "FIELD", "act only when it changes", CLI_STRING(struct args, opts.on_change) },
	{ 's', NULL, NULL, "take a snapshot instead of writing the event",
	  CLI_FLAG(struct args, opts.snapshot) },
	{ 'T', NULL, NULL, "take a snapshot and write the event",
	  CLI_FLAG(struct args, opts.also_trace) },
	{ 'S', NULL, "FIELD,...", "save these fields of the end event",
	  CLI_STRING(struct args, opts.save) },
	{ 'B', NULL, "NAME", "put the histogram in this buffer",
	  CLI_STRING(struct args, opts.buffer) },
	{},
};

static struct tcmd_error *read_statement(const char *path, char **ret)
{
	FILE *file = str_equal(path, "-") ? stdin : fopen(path, "re");
	size_t capacity = 0;

	if (!file)
		return tcmd_error_from_errno(errno, "%s", path);

	ssize_t length = getdelim(ret, &capacity, '\0', file);
	struct tcmd_error *err = NULL;

	if (length < 0)
		err = ferror(file) ? tcmd_error_from_errno(errno, "%s", path) :
				     cli_usage_error("%s is empty", path);
	else if (!(*ret)[length - 1])
		err = cli_usage_error("%s holds a NUL byte: save it as UTF-8 text", path);
	fclose(file);
	return err;
}

static struct tcmd_error *translate(struct args *args, const struct cli_words *words)
{
	cleanup_free char *statement = NULL;
	cleanup_free char *commands = NULL;

	if (!args->file == !words->count)
		return cli_usage_error("give one SQL statement, as arguments or with -f");
	args->opts.snapshot |= args->opts.also_trace;

	struct tcmd_error *err = args->file ? read_statement(args->file, &statement) :
					      kernel_join_words(words, &statement);

	err = err ?: tcmd_sql(statement, &args->opts, &commands);
	if (!err)
		fputs(commands, stdout);
	return err;
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = { .opts = { .size = sizeof(args.opts), .observer = &cli_observer } };
	struct cli_words words = {};

	return cli_finish(cli_parse(command, argc, argv, &args, &words) ?:
									  translate(&args, &words));
}

CLI_COMMAND(sqlhist, .name = "sqlhist", .group = CLI_GROUP_KERNEL,
	    .summary = "make a histogram or a synthetic event from SQL",
	    .usage = "[OPTION]... [STATEMENT]",
	    .example = "trace-cmd sqlhist -e 'SELECT comm FROM sched_waking'", .options = options,
	    .max_operands = CLI_ANY_OPERANDS, .runs_command = true, .run = run);

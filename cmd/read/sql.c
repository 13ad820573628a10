// SPDX-License-Identifier: MIT
/* SQL is the Python package's, so this finds it and hands over. main() has dropped any setuid rights. */
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/vec.h"
#include "cli/cli.h"

/*
 * Nothing is imported from the current folder, which may be anyone's. The first argument is the
 * folder of a package that was built with this program, or is empty.
 */
static const char launcher[] =
	"import sys\n"
	"sys.path[:] = filter(None, [sys.argv.pop(1), *sys.path])\n"
	"try:\n"
	"    from tracecmd.__main__ import main\n"
	"except ImportError as error:\n"
	"    sys.exit(f'trace-cmd: sql needs the Python package tracecmd, and {sys.executable} '\n"
	"             f'says: {error}. Install it with `pip install \".[sql]\"` in the source tree, '\n"
	"             'or set TRACE_CMD_PYTHON to a Python that has it')\n"
	"sys.exit(main())\n";

struct args {
	VEC(char *) words; /* for the package */
	struct cli_words inputs;
};

static struct tcmd_error *add_word(struct args *args, const char *prefix, const char *text)
{
	char *word = NULL;

	if (vec_reserve(&args->words, args->words.count + 2) &&
	    asprintf(&word, "%s%s", prefix, text) >= 0) {
		args->words.items[args->words.count++] = word;
		args->words.items[args->words.count] = NULL;
		return NULL;
	}
	return tcmd_error_create(TCMD_ERROR_NOMEM, "out of memory");
}

static struct tcmd_error *add_files(struct args *args, char *const *paths, size_t count)
{
	struct tcmd_error *err = NULL;

	for (size_t i = 0; i < count; i++)
		err = err ?: add_word(args, *paths[i] == '-' && paths[i][1] ? "./" : "", paths[i]);
	return err;
}

static struct tcmd_error *pass_on(void *args, const struct cli_option *option, const char *value)
{
	char prefix[32];

	snprintf(prefix, sizeof(prefix), "--%s%s", option->name, option->value ? "=" : "");
	return add_word(args, prefix, option->value ? value : "");
}

static const struct cli_option options[] = {
	{ 'i', "input", "FILE", "a trace, or a folder of them (trace.dat)",
	  CLI_LIST(struct args, inputs) },
	{ 0, "format", "text|json|csv", "how to write the rows", CLI_CALL(pass_on) },
	{ 'F', "filter", "FILTER", "read only EVENTS[:EXPRESSION]", CLI_CALL(pass_on) },
	{ 0, "from", "TIME", "start at 12.5 (seconds) or +20ms (into the trace)",
	  CLI_CALL(pass_on) },
	{ 0, "to", "TIME", "end at that time", CLI_CALL(pass_on) },
	{ 0, "fail-on-loss", NULL, "exit with 4 if events were lost", CLI_CALL(pass_on) },
	{ 0, "pid", "PIDS", "write WHERE pid = ... in the query", CLI_REFUSE },
	{ 0, "comm", "NAMES", "write WHERE comm = ... in the query", CLI_REFUSE },
	{ 0, "cpu", "LIST", "write WHERE cpu = ... in the query", CLI_REFUSE },
	{},
};

/* What the build tree has under @name, if this program lies in one; or NULL. */
static char *find_built(const char *name)
{
	cleanup_free char *program = realpath("/proc/self/exe", NULL);
	char *path;

	if (!program || asprintf(&path, "%s/../%s", dirname(program), name) < 0)
		return NULL;
	if (access(path, F_OK) == 0)
		return path;
	free(path);
	return NULL;
}

static struct tcmd_error *hand_over(const struct cli_command *command, int argc, char **argv,
				    struct args *args)
{
	cleanup_free char *package = find_built("python/tracecmd");
	cleanup_free char *own_python = package ? find_built("pyenv/bin/python") : NULL;
	const char *chosen = getenv("TRACE_CMD_PYTHON");
	const char *python = chosen && *chosen ? chosen : own_python ?: "python3";
	const char *first[] = { python, "-c", launcher, package ? dirname(package) : "", "sql" };
	struct tcmd_error *err = NULL;
	struct cli_words operands = {};

	for (size_t i = 0; i < ARRAY_SIZE(first); i++)
		err = err ?: add_word(args, "", first[i]);
	err = err ?: cli_parse(command, argc, argv, args, &operands);
	if (err || !operands.count)
		return err ?: cli_usage_error("give a query, such as 'SHOW TABLES'");
	/* A comment at the start of a query would be taken for an option. */
	err = add_word(args, *operands.items[0] == '-' ? " " : "", operands.items[0]);
	err = err ?: add_files(args, args->inputs.items, args->inputs.count);
	err = err ?: add_files(args, operands.items + 1, operands.count - 1);
	if (err)
		return err;
	execvp(python, args->words.items);
	return tcmd_error_from_errno(
		errno,
		"sql needs Python 3.10 or later with the package tracecmd[sql]; "
		"install it, or set TRACE_CMD_PYTHON. Cannot run %s",
		python);
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct tcmd_error *err = hand_over(command, argc, argv, &args);

	vec_for_each(word, &args.words)
		free(*word);
	vec_deinit(&args.words);
	free(args.inputs.items);
	return cli_finish(err);
}

CLI_COMMAND(sql, .name = "sql", .group = CLI_GROUP_READ, .summary = "query traces with SQL",
	    .usage = "[OPTION]... QUERY [FILE]...",
	    .example = "trace-cmd sql 'SELECT next_comm, count(*) FROM sched_switch GROUP BY 1'",
	    .options = options, .max_operands = CLI_ANY_OPERANDS, .run = run);

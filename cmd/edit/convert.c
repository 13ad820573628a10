// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/stat.h>

#include "options/storage.h"

struct args {
	const char *input;
	const char *output;
	struct storage_args storage;
	bool redact;
	struct cli_words keep;
};

static const struct cli_option options[] = {
	{ 'i', "input", "FILE", "the trace to read (trace.dat)", CLI_TRACE(struct args, input) },
	{ 'o', "output", "FILE", "the trace to write", CLI_STRING(struct args, output) },
	{ 0, "redact", NULL, "leave out private data", CLI_FLAG(struct args, redact) },
	{ 0, "keep", "EVENT", "with --redact, keep the fields of these events",
	  CLI_LIST(struct args, keep) },
	{ CLI_INCLUDE(storage_options, struct args, storage) },
	{},
};

static struct tcmd_error *convert(struct args *args)
{
	const struct tcmd_redact_opts opts = { .size = sizeof(opts),
					       .output = storage_opts(&args->storage),
					       .keep = (const char *const *)args->keep.items };

	return args->redact ? tcmd_redact(args->input, args->output, &opts) :
			      tcmd_convert(args->input, args->output, opts.output);
}

/* Other commands read the file that is their operand, so one that exists may be meant as the input. */
static struct tcmd_error *check_operand(const struct args *args, const char *path)
{
	struct stat file;

	if (args->output)
		return cli_usage_error("convert's operand is its output; name the input with -i %s",
				       path);
	if (!args->input && !stat(path, &file) && S_ISREG(file.st_mode) && file.st_size)
		return cli_usage_error("%s exists, and convert's operand is its output; "
				       "read it with -i %s -o NEW, or replace it with -o %s",
				       path, path, path);
	return NULL;
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct cli_words operands;
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);

	if (!err && operands.count)
		err = check_operand(&args, operands.items[0]);
	args.input = args.input ?: "trace.dat";
	err = err ?: take_file_operand(&operands, &args.output);
	if (!err && !args.output)
		err = cli_usage_error("name the output with -o");
	if (!err && args.keep.count && !args.redact)
		err = cli_usage_error("--keep needs --redact");
	err = err ?: convert(&args);
	free((void *)args.keep.items);
	return cli_finish(err);
}

CLI_COMMAND(convert, .name = "convert", .group = CLI_GROUP_EDIT,
	    .summary = "change a trace's version or compression, or redact it",
	    .usage = "[OPTION]... -o OUTPUT",
	    .example = "trace-cmd convert -i trace.dat -o old.dat --file-version 6\n"
		       "trace-cmd convert --redact -i trace.dat -o shared.dat",
	    .options = options, .max_operands = 1, .run = run);

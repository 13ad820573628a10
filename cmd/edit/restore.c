// SPDX-License-Identifier: MIT
#include "options/storage.h"
#include "private/edit.h"

struct args {
	const char *output;
	bool partial;
	struct tcmd_restore_opts opts;
	struct storage_args storage;
};

static const struct cli_option options[] = {
	{ 'c', NULL, NULL, "only save the metadata, for -i on another machine",
	  CLI_FLAG(struct args, partial) },
	{ 'i', "input", "FILE", "take the metadata from this file, not the kernel",
	  CLI_STRING(struct args, opts.metadata) },
	{ 'o', "output", "FILE", "the file to write (trace.dat or trace-partial.dat)",
	  CLI_STRING(struct args, output) },
	{ 't', NULL, "DIR", "read a copy of tracefs", CLI_STRING(struct args, opts.tracing_dir) },
	{ 'k', NULL, "FILE", "read a copy of /proc/kallsyms",
	  CLI_STRING(struct args, opts.kallsyms) },
	{ CLI_INCLUDE(storage_options, struct args, storage) },
	{},
};

static struct tcmd_error *restore(struct args *args, const struct cli_words *files)
{
	if (args->partial && files->count)
		return cli_usage_error("-c takes no CPU files");
	if (!args->partial && !files->count)
		return cli_usage_error("name the CPU files, such as trace.dat.cpu0");
	args->opts.size = sizeof(args->opts);
	args->opts.output = storage_opts(&args->storage);
	return tcmd_restore((const char *const *)files->items, files->count,
			    args->output	  ?:
				    args->partial ? "trace-partial.dat" :
						    "trace.dat",
			    &args->opts);
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct cli_words operands;
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);

	return cli_finish(err ?: restore(&args, &operands));
}

CLI_COMMAND(restore, .name = "restore", .group = CLI_GROUP_EDIT,
	    .summary = "build a trace from what a crashed upstream recorder left",
	    .usage = "[OPTION]... CPU-FILE...",
	    .example = "trace-cmd restore trace.dat.cpu0 trace.dat.cpu1", .options = options,
	    .max_operands = CLI_ANY_OPERANDS, .run = run);

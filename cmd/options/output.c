/* SPDX-License-Identifier: MIT */
#include "options/output.h"

const struct cli_option output_options[] = {
	{ 'o', "output", "FILE", "the file to write (trace.dat)",
	  CLI_STRING(struct output_args, path) },
	{ 0, "file-version", "N", "6 or 7 (7)", CLI_INT(struct output_args, file_version, 6, 7),
	  .rare = true },
	{ 0, "compression", "any|zstd|none", "how to store the events (zstd)",
	  CLI_STRING(struct output_args, compression), .rare = true },
	{ 0, "level", "N", "zstd's level (1)", CLI_INT(struct output_args, level, 1, 22),
	  .rare = true },
	{ 0, "layout", "classic|linked", "linked saves the closing copy",
	  CLI_STRING(struct output_args, layout), .rare = true },
	{ 0, "symbols", "all|used", "which kernel symbols to store (all)",
	  CLI_STRING(struct output_args, symbols), .rare = true },
	{ 0, "temp", "DIR", "record there, and move the file when it is finished",
	  CLI_STRING(struct output_args, temp_dir), .rare = true },
	{},
};

static bool is(const char *value, const char *choice)
{
	return value && str_equal(value, choice);
}

struct tcmd_error *output_args_apply(const struct output_args *args,
				     struct tcmd_recorder_opts *opts)
{
	if (args->file_version == 6 && is(args->compression, "zstd"))
		return cli_usage_error("file version 6 cannot be compressed");
	opts->output = args->path ?: "trace.dat";
	opts->file_version = (unsigned int)args->file_version;
	if (is(args->compression, "zstd"))
		opts->file_version = 7;
	opts->uncompressed = is(args->compression, "none");
	opts->compression_level = args->level;
	opts->keep_linked = is(args->layout, "linked");
	opts->used_symbols_only = is(args->symbols, "used");
	opts->temp_dir = args->temp_dir;
	return NULL;
}

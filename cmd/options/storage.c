// SPDX-License-Identifier: MIT
#include "options/storage.h"

#include <stdio.h>
#include <sys/stat.h>

static void offer_compressions(const struct cli_command *command)
{
	puts("zstd\nnone\nany");
}

const struct cli_option storage_options[] = {
	{ 0, "file-version", "N", "6 or 7", CLI_INT(struct storage_args, version, 6, 7) },
	{ 0, "compression", "NAME", "zstd, none or any",
	  CLI_STRING(struct storage_args, opts.compression), .offer = offer_compressions },
	{ 0, "level", "N", "compress anew at this zstd level, up to 22",
	  CLI_INT(struct storage_args, opts.level, -50, 22), .rare = true },
	{ 0, "layout", "classic|linked", "CPUs one after another, or linked by hops",
	  CLI_STRING(struct storage_args, layout), .rare = true },
	{},
};

const struct tcmd_output_opts *storage_opts(struct storage_args *args)
{
	args->opts.size = sizeof(args->opts);
	args->opts.observer = &cli_observer;
	args->opts.version = (unsigned int)args->version;
	args->opts.linked = args->layout && str_equal(args->layout, "linked");
	return &args->opts;
}

struct tcmd_error *take_file_operand(const struct cli_words *operands, const char **path)
{
	if (!operands->count)
		return NULL;
	if (*path)
		return cli_usage_error("both %s and %s are named, where one file is wanted", *path,
				       operands->items[0]);
	*path = operands->items[0];
	return NULL;
}

bool input_is_stream(const char *path)
{
	struct stat status;

	return str_equal(path, "-") || str_equal(path, "/dev/stdin") ||
	       (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

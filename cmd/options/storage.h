/* SPDX-License-Identifier: MIT */
/* How the commands that edit store their output. */
#ifndef CMD_OPTIONS_STORAGE_H
#define CMD_OPTIONS_STORAGE_H

#include <tracereel/edit.h>

#include "cli/cli.h"

/* All zero at first. */
struct storage_args {
	int version;
	const char *layout;
	struct tcmd_output_opts opts;
};

extern const struct cli_option storage_options[];

/* What the options ask for, which lives in @args. */
const struct tcmd_output_opts *storage_opts(struct storage_args *args);

/* Settle a file that an option or an operand may name, but not both. */
struct tcmd_error *take_file_operand(const struct cli_words *operands, const char **path);

/* Whether the input @path is standard input or a pipe, after which no output can be named. */
bool input_is_stream(const char *path);

#endif

/* SPDX-License-Identifier: MIT */
/* The flags that shape the file of record and extract. */
#ifndef CMD_OPTIONS_OUTPUT_H
#define CMD_OPTIONS_OUTPUT_H

#include <tracereel/record.h>

#include "cli/cli.h"

/* All zero at first. */
struct output_args {
	const char *path;
	const char *compression;
	const char *layout;
	const char *symbols;
	const char *temp_dir;
	int file_version;
	int level;
};

extern const struct cli_option output_options[];

struct tcmd_error *output_args_apply(const struct output_args *args,
				     struct tcmd_recorder_opts *opts);

#endif

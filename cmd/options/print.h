/* SPDX-License-Identifier: MIT */
/* How records are shown: the options that report, replay and stream share. */
#ifndef CMD_OPTIONS_PRINT_H
#define CMD_OPTIONS_PRINT_H

#include <tracereel/report.h>

#include "cli/cli.h"

/* Start from all zeros. */
struct print_args {
	const char *format;
	const char *colour;
	struct cli_words raw_events, plain_events, plugin_options, btf_paths;
	bool no_plugins, local_plugins;
	struct tcmd_report_opts opts;
};

extern const struct cli_option print_options[];

/* Completes args->opts for standard output, and refuses options that do not go together. */
struct tcmd_error *print_args_settle(struct print_args *args);

/* Whether the cursor must be opened with gaps. */
static inline bool print_args_show_gaps(const struct print_args *args)
{
	return args->opts.format != TCMD_REPORT_TEXT || args->opts.calls;
}

void print_args_deinit(struct print_args *args);

#endif

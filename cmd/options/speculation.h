/* SPDX-License-Identifier: MIT */
/* --begin, --commit, --discard and their limits, which record, stream, report and split share. */
#ifndef CMD_OPTIONS_SPECULATION_H
#define CMD_OPTIONS_SPECULATION_H

#include <tracereel/speculation.h>

#include "cli/cli.h"

/* Start from all zeros. */
struct speculation_args {
	struct cli_words begin, commit, discard;
	int max_open;
	struct tcmd_speculation_opts opts;
};

extern const struct cli_option speculation_options[];

/* What the options ask for, which lives in @args, or NULL if none of them was given. */
struct tcmd_speculation_opts *speculation_opts(struct speculation_args *args);

void speculation_args_deinit(struct speculation_args *args);

#endif

/* SPDX-License-Identifier: MIT */
/* The options of a profile, which report and the live command share. */
#ifndef CMD_OPTIONS_PROFILE_H
#define CMD_OPTIONS_PROFILE_H

#include "options/answer.h"

/* Start from all zeros. */
struct profile_args {
	struct answer_args answer;
	struct cli_words hooks;
	bool global_irqs, by_comm;
};

/* -G, -H, --by-comm and --by */
extern const struct cli_option profile_options[];

struct tcmd_error *profile_write(struct profile_args *args, struct tcmd_cursor *cursor, int fd);

void profile_args_deinit(struct profile_args *args);

#endif

/* SPDX-License-Identifier: MIT */
/* why -- COMMAND: recording what is then explained. */
#ifndef CMD_READ_WHY_COMMAND_H
#define CMD_READ_WHY_COMMAND_H

#include "options/input.h"
#include "options/plan.h"

/* All zero at first. */
struct why_command_args {
	struct cli_words words;
	struct plan_args plan;
	const char *path, *user;
	int pid; /* in the trace, once there is one */
};

extern const struct cli_option why_command_options[];

/* If there is a command, records it and makes that trace the input. Return: an exit status. */
int why_record(struct why_command_args *args, struct input_args *input,
	       const struct cli_words *pairs, const struct cli_words *files);

/* Narrows the open @input to the command's life, and adds its pid to @tasks. */
struct tcmd_error *why_choose_command(const struct why_command_args *args, struct input_args *input,
				      char **tasks);

void why_command_args_deinit(struct why_command_args *args);

#endif

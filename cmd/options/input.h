/* SPDX-License-Identifier: MIT */
/* Which traces to read, and which of their records: the options that report and replay share. */
#ifndef CMD_OPTIONS_INPUT_H
#define CMD_OPTIONS_INPUT_H

#include <tracereel/cursor.h>

#include "base/vec.h"
#include "cli/cli.h"

struct input {
	const char *path;
	struct tcmd_reader_opts opts;
};

struct input_rule {
	int kind; /* the option that gave it */
	const char *text;
	bool exclude;
	size_t inputs_before; /* 0: for every input; else for the last of those */
};

/* Start from all zeros. */
struct input_args {
	VEC(struct input) inputs;
	struct tcmd_reader_opts defaults; /* for every input */
	VEC(struct input_rule) rules;
	bool exclude;
	const char *from, *to;
	struct cli_words cpu_lists, buffers;
	int threads;

	/* Set by input_open(), for tcmd_cursor_open_many(). */
	struct tcmd_reader **readers;
	size_t count;
	struct tcmd_cursor_opts opts;
	struct tcmd_filter **filters;
	char *cpus;
};

extern const struct cli_option input_options[];

/*
 * Opens the files of -i and @operands, or else trace.dat, and works out args->opts.
 * @from_start: times are relative to the first record even without a "+".
 */
struct tcmd_error *input_open(struct input_args *args, const struct cli_words *operands,
			      bool from_start);

/* Opens the files anew, with their timestamps and the time window moved on by @shift_ns. */
struct tcmd_error *input_shift(struct input_args *args, uint64_t shift_ns);

/* What --pid and --comm name, with commas between, for the caller to free; NULL if nothing. */
char *input_chosen_tasks(const struct input_args *args);

void input_args_deinit(struct input_args *args);

#endif

/* SPDX-License-Identifier: MIT */
#include <tracereel/cursor.h>
#include <tracereel/file.h>

#include "base/cleanup.h"
#include "options/plan.h"
#include "options/profile.h"
#include "record/recording.h"

struct args {
	struct recording recording;
	struct plan_args plan;
	struct profile_args profile;
	const char *output;
	bool only_named, implied;
};

static const struct cli_option options[] = {
	{ 'o', "output", "FILE", "write the profile there", CLI_STRING(struct args, output) },
	{ 'S', NULL, NULL, "trace only the events and tracer named",
	  CLI_FLAG(struct args, only_named) },
	{ CLI_INCLUDE(profile_options, struct args, profile) },
	{ 0, "profile", NULL, "what this command does anyway", CLI_FLAG(struct args, implied),
	  .rare = true },
	{ CLI_INCLUDE(plan_options, struct args, plan) },
	{ CLI_INCLUDE(recording_options, struct args, recording) },
	{},
};

DEFINE_CLEANUP(struct tcmd_file *, tcmd_file_close)

static struct tcmd_error *write_profile(struct args *args, struct tcmd_cursor *cursor)
{
	int console = args->recording.to_stderr ? STDERR_FILENO : STDOUT_FILENO;
	const struct tcmd_file_opts opts = { .size = sizeof(opts), .observer = &cli_observer };
	cleanup_with(tcmd_file_close) struct tcmd_file *file = NULL;
	struct tcmd_error *err = args->output ? tcmd_file_create(args->output, &opts, &file) : NULL;

	err = err ?: recording_start(&args->recording);
	err = err ?: profile_write(&args->profile, cursor, file ? tcmd_file_fd(file) : console);
	return err || !file ? err : tcmd_file_commit(file);
}

static struct tcmd_error *profile(struct args *args, const struct cli_words *command)
{
	struct tcmd_cursor *cursor = NULL;
	struct tcmd_error *err = plan_args_finish(&args->plan);

	args->recording.opts.profile = !args->only_named;
	args->recording.opts.hooks = (const char *const *)args->profile.hooks.items;
	err = err ?: recording_create_live(&args->recording, args->plan.plan, command, &cursor);
	err = err ?: write_profile(args, cursor);
	tcmd_cursor_close(cursor);
	return err;
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct cli_words operands;
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);
	int status = recording_end(&args.recording, err ?: profile(&args, &operands));

	plan_args_deinit(&args.plan);
	profile_args_deinit(&args.profile);
	return status;
}

CLI_COMMAND(profile, .name = "profile", .group = CLI_GROUP_RECORD,
	    .summary = "show where tasks spend their time, with no file",
	    .usage = "[OPTION]... [COMMAND [ARGUMENT]...]",
	    .example = "trace-cmd profile -F sleep 1", .options = options,
	    .max_operands = CLI_ANY_OPERANDS, .runs_command = true, .run = run);

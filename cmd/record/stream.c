/* SPDX-License-Identifier: MIT */
#include <errno.h>
#include <unistd.h>

#include "options/plan.h"
#include "options/print.h"
#include "record/recording.h"
#include "options/speculation.h"

struct args {
	struct recording recording;
	struct plan_args plan;
	struct print_args print;
	struct speculation_args speculation;
};

/* Where a letter means one thing to record and another to report, record's meaning wins. */
static const struct cli_option options[] = {
	{ CLI_INCLUDE(plan_options, struct args, plan) },
	{ CLI_INCLUDE(recording_options, struct args, recording) },
	{ 'o', NULL, "FILE", "stream writes to standard output; use record for a file", CLI_REFUSE,
	  .rare = true },
	{ 'm', NULL, "SIZE", "stream keeps nothing, so there is no size to limit", CLI_REFUSE,
	  .rare = true },
	{ 'N', NULL, "HOST:PORT", "stream prints here; use record to send a trace", CLI_REFUSE,
	  .rare = true },
	{ 0, "profile", NULL, "trace what the profile command does",
	  CLI_FLAG(struct args, recording.opts.profile), .rare = true },
	{ CLI_INCLUDE(speculation_options, struct args, speculation) },
	{ CLI_INCLUDE(print_options, struct args, print) },
	{},
};

static struct tcmd_error *print_events(struct args *args)
{
	/* Threads made from now on would not be hidden, and would trace their own output. */
	struct tcmd_cursor_opts opts = { .size = sizeof(opts),
					 .threads = 1,
					 .gaps = print_args_show_gaps(&args->print) };
	struct tcmd_cursor *cursor = NULL;
	struct tcmd_error *err = tcmd_recorder_cursor(args->recording.recorder, &opts, &cursor);

	err = err ?: recording_start(&args->recording);
	err = err ?: tcmd_report(cursor, &args->print.opts, STDOUT_FILENO);
	tcmd_cursor_close(cursor);

	/* A reader that has seen enough, as `head` does, is an ordinary way to end. */
	if (!err || tcmd_error_errno(err) != EPIPE)
		return err;
	tcmd_error_destroy(err);
	return NULL;
}

static struct tcmd_error *stream(struct args *args, const struct cli_words *command)
{
	struct tcmd_speculation_opts *speculation = speculation_opts(&args->speculation);
	struct tcmd_error *err = plan_args_finish(&args->plan) ?: print_args_settle(&args->print);

	if (speculation)
		speculation->at_once = true;
	args->print.opts.no_header = true;
	args->recording.opts.speculation = speculation;
	args->recording.opts.live = true;
	args->recording.date |= args->print.opts.calendar;
	err = err ?: recording_create(&args->recording, args->plan.plan, command);
	return err ?: print_events(args);
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct cli_words operands;
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);
	int status = recording_end(&args.recording, err ?: stream(&args, &operands));

	speculation_args_deinit(&args.speculation);
	print_args_deinit(&args.print);
	plan_args_deinit(&args.plan);
	return status;
}

CLI_COMMAND(stream, .name = "stream", .group = CLI_GROUP_RECORD,
	    .summary = "print events as they happen",
	    .usage = "[OPTION]... [COMMAND [ARGUMENT]...]",
	    .example = "trace-cmd stream -e sched_process_exec --format json", .options = options,
	    .max_operands = CLI_ANY_OPERANDS, .runs_command = true, .run = run);

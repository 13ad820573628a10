/* SPDX-License-Identifier: MIT */
#include <tracereel/plan.h>

#include "options/output.h"
#include "record/recording.h"

struct args {
	struct recording recording;
	struct output_args output;
	struct tcmd_plan *plan;
	bool snapshot, top, all, keep;
};

static struct tcmd_error *add_to_plan(void *context, const struct cli_option *option,
				      const char *value)
{
	struct args *args = context;

	return tcmd_plan_add(args->plan, option->tag, value);
}

static const struct cli_option options[] = {
	{ CLI_INCLUDE(output_options, struct args, output) },
	{ 'B', NULL, "NAME", "read this instance, and not the top buffer", CLI_CALL(add_to_plan),
	  .tag = TCMD_PLAN_BUFFER },
	{ 'a', NULL, NULL, "read every instance, and not the top buffer",
	  CLI_FLAG(struct args, all) },
	{ 't', NULL, NULL, "read the top buffer as well", CLI_FLAG(struct args, top) },
	{ 's', NULL, NULL, "read the snapshots", CLI_FLAG(struct args, snapshot) },
	{ 'p', NULL, "TRACER", "the latency tracer whose text is wanted", CLI_CALL(add_to_plan),
	  .tag = TCMD_PLAN_TRACER },
	{ 'O', NULL, "OPTION", "set an option that shapes that text", CLI_CALL(add_to_plan),
	  .tag = TCMD_PLAN_OPTION },
	{ 0, "date", NULL, "show times as wall-clock time", CLI_FLAG(struct args, recording.date) },
	{ 0, "tsc2nsec", NULL, "show a cycle-counting clock in nanoseconds",
	  CLI_FLAG(struct args, recording.tsc2nsec), .rare = true },
	{ 'k', NULL, NULL, "keep the kernel's set-up, as is always done",
	  CLI_FLAG(struct args, keep), .rare = true },
	{ 'q', "quiet", NULL, "say only what went wrong", CLI_FLAG(struct args, recording.quiet),
	  .rare = true },
	{ 0, "stderr", NULL, "print the summary on standard error",
	  CLI_FLAG(struct args, recording.to_stderr), .rare = true },
	{ 0, "fail-on-loss", NULL, "exit with 4 if events were lost",
	  CLI_FLAG(struct args, recording.fail_on_loss), .rare = true },
	{},
};

static struct tcmd_error *extract(struct args *args)
{
	struct tcmd_recorder_opts *opts = &args->recording.opts;

	opts->source = args->snapshot ? TCMD_SOURCE_SNAPSHOTS : TCMD_SOURCE_BUFFERS;
	opts->with_top = args->top;
	opts->all_instances = args->all;

	struct tcmd_error *err = output_args_apply(&args->output, opts);

	err = err ?: recording_create(&args->recording, args->plan, NULL);
	return err ?: recording_start(&args->recording);
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct tcmd_error *err = tcmd_plan_create(&args.plan);

	err = err ?: cli_parse(command, argc, argv, &args, NULL);

	int status = recording_end(&args.recording, err ?: extract(&args));

	tcmd_plan_destroy(args.plan);
	return status;
}

CLI_COMMAND(extract, .name = "extract", .group = CLI_GROUP_RECORD,
	    .summary = "move what the kernel's buffers hold into a file", .usage = "[OPTION]...",
	    .example = "trace-cmd start -e sched; sleep 1; trace-cmd stop; trace-cmd extract",
	    .options = options, .run = run);

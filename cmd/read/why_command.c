// SPDX-License-Identifier: MIT
#include "read/why_command.h"

#include <stdio.h>

#include <tracereel/filter.h>

#include "record/recording.h"

static struct tcmd_error *add_to_plan(void *args, const struct cli_option *option,
				      const char *value)
{
	return plan_args_add(&((struct why_command_args *)args)->plan, option, value);
}

const struct cli_option why_command_options[] = {
	{ 0, "save", "FILE", "where a command's trace goes (trace.dat)",
	  CLI_STRING(struct why_command_args, path), .rare = true },
	{ 0, "user", "NAME", "run the command as this user",
	  CLI_STRING(struct why_command_args, user), .rare = true },
	{ 'b', NULL, "SIZE", "the kernel's buffer for each CPU", CLI_CALL(add_to_plan),
	  .tag = TCMD_PLAN_BUFFER_SIZE, .rare = true },
	{},
};

int why_record(struct why_command_args *args, struct input_args *input,
	       const struct cli_words *pairs, const struct cli_words *files)
{
	struct recording recording = { .opts.output = args->path ?: "trace.dat",
				       .opts.hooks = (const char *const *)pairs->items,
				       .user = args->user,
				       .to_stderr = true };

	if (!args->words.count &&
	    (args->words.items || args->path || args->user || args->plan.plan))
		return cli_finish(cli_usage_error("name the command to record after --"));
	if (!args->words.count)
		return CLI_EXIT_OK;
	if (files->count || input->inputs.count)
		return cli_finish(cli_usage_error(
			"give either a trace to read or a command to record; --save names the command's trace"));
	if (!vec_push(&input->inputs, (struct input){ .path = recording.opts.output }))
		return cli_finish(tcmd_error_create(TCMD_ERROR_NOMEM, "out of memory"));

	struct tcmd_error *err = plan_args_finish(&args->plan);

	err = err ?: tcmd_plan_add(args->plan.plan, TCMD_PLAN_PURPOSE, "why");
	err = err ?: recording_create(&recording, args->plan.plan, &args->words);
	err = err ?: recording_start(&recording);
	if (!err)
		tcmd_recorder_wait(recording.recorder);

	int status = recording_end(&recording, err);

	args->pid = recording.command_pid;
	recording_restore_signals();
	return status;
}

/* Until its exec, the command's process only waits for the recorder. */
static struct tcmd_error *start_at_exec(struct input_args *input, int pid)
{
	struct tcmd_cursor_opts opts = { sizeof(opts) };
	struct tcmd_filter *filter = NULL;
	struct tcmd_cursor *cursor = NULL;
	struct tcmd_error *err = tcmd_filter_create(&filter);
	char rule[64];

	snprintf(rule, sizeof(rule), "sched_process_exec: pid == %d", pid);
	opts.filter = filter;
	err = err ?: tcmd_filter_add(filter, rule, false);
	err = err ?: tcmd_cursor_open(input->readers[0], &opts, &cursor);

	const struct tcmd_record *exec = err ? NULL : tcmd_cursor_next(cursor);

	if (exec)
		input->opts.from_ts = exec->ts;
	tcmd_cursor_close(cursor);
	tcmd_filter_destroy(filter);
	return err;
}

struct tcmd_error *why_choose_command(const struct why_command_args *args, struct input_args *input,
				      char **tasks)
{
	char pid[16];

	if (!args->pid)
		return tcmd_error_create(
			TCMD_ERROR_UNSUPPORTED,
			"the command's pid in the trace is not known; choose it with --comm");
	snprintf(pid, sizeof(pid), "%d", args->pid);
	return cli_append_item(tasks, pid) ?: input->from ? NULL : start_at_exec(input, args->pid);
}

void why_command_args_deinit(struct why_command_args *args)
{
	plan_args_deinit(&args->plan);
}

// SPDX-License-Identifier: MIT
#include <poll.h>
#include <signal.h>
#include <stdio.h>

#include "options/input.h"
#include "options/plan.h"
#include "private/cursor.h"
#include "private/script.h"
#include "record/recording.h"

struct args {
	struct input_args input;
	struct plan_args plan;
	const char *user, *code;
	struct cli_words command;
};

static struct tcmd_error *add_to_plan(void *args, const struct cli_option *option,
				      const char *value)
{
	return plan_args_add(&((struct args *)args)->plan, option, value);
}

/* cut_command() takes the option itself, so only an abbreviation gets here. */
static struct tcmd_error *refuse_abbreviation(void *args, const struct cli_option *option,
					      const char *value)
{
	return cli_usage_error("write this option in full");
}

static struct tcmd_error *set_code(void *context, const struct cli_option *option, const char *code)
{
	struct args *args = context;

	if (args->code)
		return cli_usage_error("give all the code in one");
	args->code = code;
	return NULL;
}

#define PLAN(key) CLI_CALL(add_to_plan), .tag = TCMD_PLAN_##key

static const struct cli_option options[] = {
	{ 'e', NULL, "CODE", "run this Lua code, and no file", CLI_CALL(set_code) },
	{ 0, "args", NULL, "the words up to -- are the script's, dashes and all",
	  CLI_CALL(refuse_abbreviation) },
	{ 'F', NULL, NULL, "trace only the command", PLAN(ONLY_COMMAND) },
	{ 'P', NULL, "PIDS", "trace only these tasks", PLAN(PID) },
	{ 'c', NULL, NULL, "and their children", PLAN(CHILDREN) },
	{ 'b', NULL, "SIZE", "the kernel's buffer for each CPU", PLAN(BUFFER_SIZE), .rare = true },
	{ 'p', NULL, "TRACER", "also run this tracer", PLAN(TRACER), .rare = true },
	{ 'l', NULL, "FUNCTION", "trace only these functions", PLAN(FUNCTION), .rare = true },
	{ 'g', NULL, "FUNCTION", "graph only these and what they call", PLAN(GRAPH_FUNCTION),
	  .rare = true },
	{ 'C', NULL, "CLOCK", "the trace clock", PLAN(CLOCK), .rare = true },
	{ 0, "user", "NAME", "run the command as this user", CLI_STRING(struct args, user),
	  .rare = true },
	{ CLI_INCLUDE(input_options, struct args, input) },
	{},
};

/* A signal handler can reach them no other way. */
static struct tcmd_script *running_script;
static struct sigaction recorder_action;

/* The first Ctrl-C ends the trace. The second also breaks out of a handler that never returns. */
static void on_interrupt(int signal)
{
	static volatile sig_atomic_t seen;

	if (seen++)
		tcmd_script_interrupt(running_script);
	else
		recorder_action.sa_handler(signal);
}

static void chain_interrupt(struct tcmd_script *script)
{
	running_script = script;
	sigaction(SIGINT, NULL, &recorder_action);

	struct sigaction action = recorder_action;

	action.sa_handler = on_interrupt;
	if (recorder_action.sa_handler != SIG_IGN && recorder_action.sa_handler != SIG_DFL)
		sigaction(SIGINT, &action, NULL);
}

static bool is_repeat(const struct tcmd_script *script, size_t index)
{
	const struct tcmd_script_request *request = tcmd_script_request(script, index);

	while (index--) {
		const struct tcmd_script_request *earlier = tcmd_script_request(script, index);

		if (str_equal(earlier->name, request->name))
			return true;
	}
	return false;
}

static struct tcmd_error *plan_requests(struct tcmd_plan *plan, const struct tcmd_script *script)
{
	struct tcmd_error *err = tcmd_plan_add(plan, TCMD_PLAN_IGNORE_MISSING, NULL);
	const struct tcmd_script_request *request;

	for (size_t i = 0; !err && (request = tcmd_script_request(script, i)); i++) {
		if (!is_repeat(script, i))
			err = tcmd_plan_add(plan,
					    request->is_probe ? TCMD_PLAN_PROBE : TCMD_PLAN_EVENT,
					    request->name);
		if (!err && request->kernel_stack)
			err = tcmd_plan_add(plan, TCMD_PLAN_STACKS, NULL);
		if (!err && request->user_stack)
			err = tcmd_plan_add(plan, TCMD_PLAN_OPTION, "userstacktrace");
	}
	/* A script may want only ticks. A plan needs an event, and markers are on in any case. */
	if (!err && !tcmd_script_request(script, 0))
		err = tcmd_plan_add(plan, TCMD_PLAN_EVENT, "ftrace:print");
	return err;
}

/* A reader that has seen enough, as `head` does, is an ordinary way to end. */
static void forgive_closed_pipe(void)
{
	struct pollfd output = { .fd = fileno(stdout) };

	if (ferror(stdout) && poll(&output, 1, 0) == 1 && output.revents & POLLERR)
		clearerr(stdout);
}

static int run_live(struct args *args, struct tcmd_script *script)
{
	struct recording recording = { .user = args->user,
				       .quiet = true,
				       .fail_on_loss = args->input.fail_on_loss };
	struct tcmd_cursor *cursor = NULL;
	struct tcmd_error *err = plan_args_finish(&args->plan);

	err = err ?: input_go_live(&args->input, args->plan.plan);
	err = err ?: plan_requests(args->plan.plan, script);
	err = err ?: recording_create_live(&recording, args->plan.plan, &args->command, &cursor);
	if (!err)
		chain_interrupt(script);
	err = err ?: recording_start(&recording);
	err = err ?: tcmd_script_run(script, cursor);
	tcmd_cursor_close(cursor);
	forgive_closed_pipe();
	return recording_end(&recording, err);
}

static int run_on_files(struct args *args, struct tcmd_script *script)
{
	struct input_args *input = &args->input;
	struct tcmd_cursor *cursor = NULL;

	input->opts.gaps = true;

	struct tcmd_error *err = input_open(input, &(struct cli_words){}, false);

	err = err ?: tcmd_cursor_open_many(input->readers, input->count, &input->opts, &cursor);
	err = err ?: tcmd_script_run(script, cursor);
	input_note_losses(input, err ? NULL : cursor);
	tcmd_cursor_close(cursor);
	return input_finish(input, err);
}

static struct tcmd_error *check_args(const struct args *args, const struct cli_words *operands)
{
	if (!operands->count && !args->code)
		return cli_usage_error("name the Lua script to run, or give its code with -e");
	if (args->code && operands->count &&
	    str_equal(strrchr(operands->items[0], '.') ?: "", ".lua"))
		return cli_usage_error("-e gives Lua code, in place of a script such as %s; "
				       "a script names its own events",
				       operands->items[0]);
	if (args->input.inputs.count && (args->plan.plan || args->user || args->command.count))
		return cli_usage_error("-i reads a file, so it takes no command or tracing option; "
				       "choose with --filter or --pid");
	return NULL;
}

/*
 * Everything after "--" is the command to trace. Returns how many words precede it.
 * Among those, "--args" does the job that "--" has elsewhere.
 */
static int cut_command(int argc, char **argv, struct cli_words *command)
{
	argc = cli_cut_command(argc, argv, command);
	for (int i = 1; i < argc; i++) {
		if (str_equal(argv[i], "--args")) {
			argv[i][strlen("--")] = '\0';
			break;
		}
	}
	return argc;
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct tcmd_script *script = NULL;
	struct cli_words operands;
	int status = 0, script_status = 0;
	struct tcmd_error *err =
		cli_parse(command, cut_command(argc, argv, &args.command), argv, &args, &operands);

	err = err ?: check_args(&args, &operands);
	if (!err) {
		struct tcmd_script_opts opts = { .size = sizeof(opts),
						 .observer = &cli_observer,
						 .args = (const char *const *)operands.items +
							 !args.code,
						 .code = args.code };

		err = tcmd_script_load(args.code ? "-e" : operands.items[0], &opts, &script);
	}
	if (err || tcmd_script_exited(script, &script_status))
		status = cli_finish(err);
	else
		status = (args.input.inputs.count ? run_on_files : run_live)(&args, script);
	if (!status && tcmd_script_exited(script, &script_status))
		status = script_status;

	signal(SIGINT, SIG_DFL);
	tcmd_script_destroy(script);
	plan_args_deinit(&args.plan);
	input_args_deinit(&args.input);
	return status;
}

CLI_COMMAND(script, .name = "script", .group = CLI_GROUP_READ,
	    .summary = "run a Lua script on a trace (-i), or live",
	    .usage = "[OPTION]... FILE.lua|-e CODE [ARG]... [-- COMMAND...]",
	    .example = "trace-cmd script syscalls.lua -i trace.dat\n"
		       "trace-cmd script failing-opens.lua -F -- make",
	    .options = options, .max_operands = CLI_ANY_OPERANDS, .run = run);

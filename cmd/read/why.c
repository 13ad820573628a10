// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "options/answer.h"
#include "options/input.h"
#include "read/why_command.h"
#include "read/why_page.h"

struct args {
	struct input_args input;
	struct answer_args answer;
	struct why_command_args command;
	const char *span, *worst, *page;
	bool all;
};

static const struct cli_option options[] = {
	{ 0, "span", "NAME", "explain the slowest spans of this name",
	  CLI_STRING(struct args, span) },
	{ CLI_INCLUDE(measured_options, struct args, answer) },
	{ 0, "worst", "N", "how many to explain (3)", CLI_STRING(struct args, worst) },
	{ 0, "top", "N", "the same as --worst", CLI_STRING(struct args, worst), .rare = true },
	{ 0, "all", NULL, "list the parts below 2% too", CLI_FLAG(struct args, all), .rare = true },
	{ 'o', "output", "FILE.html", "also write a page with the timeline of the worst",
	  CLI_STRING(struct args, page) },
	{ CLI_INCLUDE(why_command_options, struct args, command) },
	{ CLI_INCLUDE(answer_options, struct args, answer) },
	{ CLI_INCLUDE(grouping_options, struct args, answer) },
	{ CLI_INCLUDE(pair_options, struct args, answer.pairs) },
	{ CLI_INCLUDE(input_options, struct args, input) },
	{},
};

static struct tcmd_error *explain(struct args *args, const struct cli_words *files)
{
	struct input_args *input = &args->input;
	struct tcmd_cursor *cursor = NULL;
	struct tcmd_result *result = NULL;
	const char *const *passed = NULL;

	input->needs_events = true;

	struct tcmd_error *err = input_open(input, files, false);

	answer_pass(&args->answer, "span", args->span);
	answer_pass(&args->answer, "worst", args->worst ?: (args->page ? "1" : NULL));
	answer_pass(&args->answer, "all", args->all ? "" : NULL);
	input->opts.gaps = true;
	if (!err && args->command.words.count && !args->span && !args->answer.tasks &&
	    !args->answer.pairs.count && !input->rules.count)
		err = why_choose_command(&args->command, input, &args->answer.tasks);
	err = err ?: tcmd_cursor_open_many(input->readers, input->count, &input->opts, &cursor);
	err = err ?: answer_passed(&args->answer, &passed);
	err = err ?: tcmd_analyze(cursor, "why", passed, &result);
	err = err ?: answer_write_result(&args->answer, result, STDOUT_FILENO);
	if (!err && args->page)
		err = why_write_page(input, &args->answer.pairs, result, args->page);
	err = err ?: tcmd_cursor_error(cursor);
	input_note_losses(input, err ? NULL : cursor);
	tcmd_result_destroy(result);
	tcmd_cursor_close(cursor);
	return err;
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct cli_words operands;
	struct tcmd_error *err = cli_parse(
		command, cli_cut_command(argc, argv, &args.command.words), argv, &args, &operands);

	err = err ?: answer_check_table(&args.answer, command);
	if (!err && operands.count && !strpbrk(operands.items[0], "./-") &&
	    access(operands.items[0], F_OK) != 0)
		err = tcmd_error_create(
			TCMD_ERROR_NOT_FOUND,
			"there is no trace '%s'; to explain a command, put -- before it, or --pid for a task",
			operands.items[0]);
	err = err ?: why_check_page(args.page);

	int status = cli_finish(err) ?:
			     why_record(&args.command, &args.input, &args.answer.pairs, &operands);

	status = status ?: input_finish(&args.input, explain(&args, &operands));
	why_command_args_deinit(&args.command);
	input_args_deinit(&args.input);
	answer_args_deinit(&args.answer);
	return status;
}

CLI_COMMAND(why, .name = "why", .group = CLI_GROUP_READ,
	    .summary = "explain where the time went, down to its cause",
	    .usage = "[OPTION]... [FILE]... [-- COMMAND...]",
	    .example = "trace-cmd why -- make\n"
		       "trace-cmd why --span request --worst 5 trace.dat",
	    .options = options, .max_operands = CLI_ANY_OPERANDS, .run = run);

// SPDX-License-Identifier: MIT
#include <math.h>

#include "base/cleanup.h"
#include "options/input.h"
#include "options/net.h"
#include "options/print.h"
#include "options/speculation.h"
#include "private/cursor.h"
#include "private/parse.h"
#include "private/speculation.h"

/* Between the last event of a lap and the first of the next. */
#define LAP_GAP_NS NS_PER_MS

struct args {
	struct input_args input;
	struct print_args print;
	struct net_args net;
	const char *sent_file;
	struct speculation_args speculation;
	struct tcmd_replay_opts replay;
	int64_t laps; /* 0: one */
};

static struct tcmd_error *set_speed(void *context, const struct cli_option *option,
				    const char *text)
{
	struct args *args = context;
	char *end;

	args->replay.speed = strtod(text, &end);
	if (str_equal(text, "max"))
		args->replay.speed = INFINITY;
	else if (!(args->replay.speed > 0) || (*end && !str_equal(end, "x")))
		return cli_usage_error("'%s' is neither a positive number nor 'max'", text);
	return NULL;
}

static struct tcmd_error *set_laps(void *context, const struct cli_option *option, const char *text)
{
	struct args *args = context;

	args->laps = INT64_MAX;
	return text ? tcmd_parse_int(text, 1, INT64_MAX, &args->laps) : NULL;
}

static const struct cli_option options[] = {
	{ 0, "speed", "FACTOR", "play faster or slower (1); 'max' never waits",
	  CLI_CALL(set_speed) },
	{ 0, "loop", "[N]", "play N times, or for ever; time runs on", CLI_CALL(set_laps),
	  .rare = true },
	{ 'N', NULL, "HOST:PORT", "send the pages to a listener, in place of printing",
	  CLI_STRING(struct args, net.listener) },
	{ CLI_INCLUDE(input_options, struct args, input) },
	{ CLI_INCLUDE(print_options, struct args, print) },
	{ CLI_INCLUDE(net_send_options, struct args, net) },
	{ CLI_INCLUDE(speculation_options, struct args, speculation) },
	{},
};

/* A listener gets whole pages, so nothing that selects or prints events applies. */
static const struct cli_option sending_options[] = {
	{ 0, "speed", "FACTOR", "", CLI_CALL(set_speed) },
	{ 'i', "input", "FILE", "", CLI_STRING(struct args, sent_file) },
	{ CLI_INCLUDE(net_send_options, struct args, net) },
	{},
};

static struct tcmd_error *send_file(const struct cli_command *command, int argc, char **argv)
{
	struct cli_command sending = *command;
	struct args args = { .replay.speed = 1 };
	struct cli_words operands;

	sending.options = sending_options;

	struct tcmd_error *err = cli_parse(&sending, argc, argv, &args, &operands);

	if (err)
		return tcmd_error_wrap(err, "with a listener");
	if (args.sent_file && operands.count)
		return cli_usage_error("replay takes one trace");
	return net_args_send(&args.net,
			     operands.count ? operands.items[0] :
			     args.sent_file ?:
					      "trace.dat",
			     args.replay.speed);
}

static struct tcmd_error *play_lap(struct args *args)
{
	const struct tcmd_speculation_opts *speculation = speculation_opts(&args->speculation);
	struct tcmd_cursor *cursor = NULL;
	struct tcmd_error *err = tcmd_cursor_open_replay(args->input.readers[0], &args->input.opts,
							 &args->replay, &cursor);

	if (!err && speculation)
		err = tcmd_cursor_speculate(cursor, speculation);
	err = err ?: tcmd_report(cursor, &args->print.opts, STDOUT_FILENO);
	input_note_losses(&args->input, err ? NULL : cursor);
	tcmd_cursor_close(cursor);
	return err;
}

static struct tcmd_error *measure_lap(const struct input_args *input, uint64_t *ret_ns)
{
	uint64_t first = 0, last = 0;
	struct tcmd_error *err = tcmd_reader_time_range(input->readers[0], &first, &last);

	first = MAX(first, input->opts.from_ts);
	last = input->to ? MIN(last, input->opts.to_ts) : last;
	if (!err && (!last || last < first))
		return tcmd_error_create(TCMD_ERROR_NOT_FOUND,
					 "--loop: there are no events to repeat");
	*ret_ns = last - first + LAP_GAP_NS;
	return err;
}

static struct tcmd_error *replay(struct args *args, const struct cli_words *operands)
{
	uint64_t lap_ns = 0;

	if (args->input.inputs.count + operands->count > 1)
		return cli_second_trace(cli_find_command("replay"));
	if (args->laps > 1 && (args->input.defaults.raw_ts || args->print.opts.align_ts))
		return cli_usage_error(
			"--loop moves time on, so it excludes --raw-ts and --align-ts");

	struct tcmd_error *err =
		print_args_settle(&args->print) ?:
			input_open(&args->input, operands, args->print.opts.align_ts);

	args->replay.size = sizeof(args->replay);
	args->input.opts.gaps = print_args_show_gaps(&args->print);
	if (!err && args->laps > 1)
		err = measure_lap(&args->input, &lap_ns);
	err = err ?: play_lap(args);
	args->print.opts.no_header = true;
	for (int64_t lap = 1; !err && !args->input.has_lost && lap < args->laps; lap++)
		err = input_shift(&args->input, lap_ns) ?: play_lap(args);
	return err;
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct cli_words operands;
	cleanup_free char **words = calloc((size_t)argc + 1, sizeof(*words));

	if (!words)
		return cli_finish(tcmd_error_create(TCMD_ERROR_NOMEM, "out of memory"));
	memcpy((void *)words, (void *)argv, (size_t)argc * sizeof(*words));

	struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);

	if (!err && net_args_has_listener(&args.net))
		err = send_file(command, argc, words);
	else if (!err)
		err = net_args_check(&args.net) ?: replay(&args, &operands);

	int status = input_finish(&args.input, err);

	speculation_args_deinit(&args.speculation);
	print_args_deinit(&args.print);
	input_args_deinit(&args.input);
	return status;
}

CLI_COMMAND(replay, .name = "replay", .group = CLI_GROUP_READ,
	    .summary = "print a trace at the pace it was recorded", .usage = "[OPTION]... [FILE]",
	    .example = "trace-cmd replay --speed 10 --format json trace.dat", .options = options,
	    .max_operands = 1, .run = run);

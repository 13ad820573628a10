// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>

#include <tracereel/filter.h>

#include "base/cleanup.h"
#include "options/input.h"
#include "cli/pager.h"
#include "options/print.h"
#include "options/profile.h"
#include "options/speculation.h"
#include "private/check.h"
#include "private/cursor.h"
#include "private/filter.h"
#include "private/speculation.h"

struct args {
	struct input_args input;
	struct print_args print;
	struct speculation_args speculation;
	struct tcmd_describe_opts describe;
	bool topics[TCMD_TOPIC_RECORDER_VERSION + 1];
	bool check_events, test_filters, profile;
	struct profile_args profile_args;
	bool no_pager, quiet;

	struct tcmd_cursor *cursor;
	struct pager pager;
};

#define FLAG(member) CLI_FLAG(struct args, member), .rare = true
#define TOPIC(name) FLAG(topics[TCMD_TOPIC_##name])

static const struct cli_option options[] = {
	{ CLI_INCLUDE(input_options, struct args, input) },
	{ CLI_INCLUDE(print_options, struct args, print) },
	{ CLI_INCLUDE(speculation_options, struct args, speculation) },
	{ 'T', NULL, NULL, "show the filters as they apply to each event", FLAG(test_filters) },
	{ 0, "profile", NULL, "show where tasks spent their time", FLAG(profile) },
	{ CLI_INCLUDE(profile_options, struct args, profile_args) },
	{ 0, "no-pager", NULL, "write straight to the terminal", FLAG(no_pager) },
	{ 'q', NULL, NULL, "say less on standard error", FLAG(quiet) },
	{ 'V', NULL, "[LEVEL]", "the same as --verbose", .action = CLI_ACTION_VERBOSE,
	  .rare = true },
	{ 0, "stat", NULL, "show the kernel's closing statistics", TOPIC(STATS) },
	{ 0, "uname", NULL, "show the traced system", TOPIC(UNAME) },
	{ 0, "version", NULL, "show the recorder's version", TOPIC(RECORDER_VERSION) },
	{ 'e', NULL, NULL, "show the file's byte order", TOPIC(BYTE_ORDER) },
	{ 'f', NULL, NULL, "list the kernel's symbols", TOPIC(SYMBOLS) },
	{ 'P', NULL, NULL, "list the trace_printk formats", TOPIC(PRINTK_FORMATS) },
	{ 'E', NULL, NULL, "list the event types", TOPIC(EVENT_NAMES) },
	{ 0, "events", NULL, "list the event formats", TOPIC(EVENT_FORMATS) },
	{ 0, "event", "EVENT", "list the formats that match [SYSTEM:]EVENT",
	  CLI_STRING(struct args, describe.events), .rare = true },
	{ 0, "check-events", NULL, "list the formats that cannot be printed", FLAG(check_events) },
	{ 0, "cpus", NULL, "list the CPUs that have events", TOPIC(CPUS) },
	{ 0, "first-event", NULL, "with the time of each one's first", FLAG(describe.first_ts) },
	{ 0, "last-event", NULL, "with the time of each one's last", FLAG(describe.last_ts) },
	{},
};

static int open_output(struct args *args)
{
	return args->no_pager ? STDOUT_FILENO : pager_start(&args->pager);
}

static bool asks_about_file(struct args *args)
{
	args->topics[TCMD_TOPIC_EVENT_FORMATS] |= args->describe.events != NULL;
	args->topics[TCMD_TOPIC_CPUS] |= args->describe.first_ts || args->describe.last_ts;
	args->topics[TCMD_TOPIC_RECORDER_VERSION] |= args->topics[TCMD_TOPIC_UNAME];
	return args->check_events || memchr(args->topics, true, sizeof(args->topics));
}

static struct tcmd_error *show_cpu_count(const struct input_args *input,
					 const struct tcmd_reader *reader, int fd)
{
	const char *name = input->count > 1 ? basename(tcmd_reader_path(reader)) : "";
	size_t columns = 0;

	for (size_t i = 0; *name && i < input->count; i++)
		columns = MAX(columns, strlen(basename(tcmd_reader_path(input->readers[i]))));
	if (dprintf(fd, "%*s%scpus=%u\n", (int)columns, name, *name ? ": " : "",
		    tcmd_reader_cpu_count(reader)) < 0)
		return tcmd_error_from_errno(errno, "cannot write the report");
	return NULL;
}

static struct tcmd_error *describe_file(const struct args *args, const struct tcmd_reader *reader,
					int fd)
{
	struct tcmd_error *err = NULL;
	bool has_header = false;

	for (size_t topic = 0; !err && topic < ARRAY_SIZE(args->topics); topic++) {
		if (!args->topics[topic])
			continue;
		/* Upstream starts these last topics as it starts a report. */
		if (topic >= TCMD_TOPIC_STATS && !has_header)
			err = show_cpu_count(&args->input, reader, fd);
		has_header = topic >= TCMD_TOPIC_STATS;
		err = err ?: tcmd_describe(reader, topic, &args->describe, fd);
	}
	if (!err && args->check_events)
		err = tcmd_check_formats(tcmd_reader_catalog(reader), &args->print.opts, fd);
	return err;
}

static struct tcmd_error *describe_files(struct args *args)
{
	struct tcmd_error *err = NULL;

	if (args->print.opts.format != TCMD_REPORT_TEXT)
		return cli_usage_error("--format %s is for events, not for listings",
				       args->print.format);
	if (args->print.opts.calendar)
		return cli_usage_error("--calendar is for events, not for listings");

	int fd = open_output(args);

	args->describe.size = sizeof(args->describe);
	args->describe.nanoseconds = args->print.opts.nanoseconds;
	args->describe.terminal = args->print.opts.terminal;
	for (size_t i = 0; !err && i < args->input.count; i++)
		err = describe_file(args, args->input.readers[i], fd);
	return err;
}

static struct tcmd_error *describe_filters(const struct input_args *input, int fd)
{
	struct tcmd_error *err = NULL;

	for (size_t i = 0; !err && i < input->count; i++)
		if (input->filters[i])
			err = tcmd_filter_describe(input->filters[i],
						   tcmd_reader_catalog(input->readers[i]), fd);
	return err;
}

static struct tcmd_error *show_profile(struct args *args, int fd)
{
	struct tcmd_error *err = NULL;
	bool is_text = args->print.opts.format == TCMD_REPORT_TEXT;

	args->profile_args.by_comm |= tcmd_reader_profiles_by_comm(args->input.readers[0]);
	args->profile_args.answer.format = args->print.format;
	for (size_t i = 0; is_text && !err && i < args->input.count; i++)
		err = show_cpu_count(&args->input, args->input.readers[i], fd);
	return err ?: profile_write(&args->profile_args, args->cursor, fd);
}

static struct tcmd_error *report_events(struct args *args)
{
	struct input_args *input = &args->input;
	const struct tcmd_speculation_opts *speculation = speculation_opts(&args->speculation);

	input->opts.gaps = args->profile || print_args_show_gaps(&args->print);

	struct tcmd_error *err =
		tcmd_cursor_open_many(input->readers, input->count, &input->opts, &args->cursor);

	if (!err && speculation)
		err = tcmd_cursor_speculate(args->cursor, speculation);
	if (err)
		return err;
	if (args->test_filters && input->rules.count)
		return describe_filters(input, open_output(args));
	if (args->profile)
		return show_profile(args, open_output(args));
	return tcmd_report(args->cursor, &args->print.opts, open_output(args));
}

static struct tcmd_error *check_profile_options(const struct args *args)
{
	const struct profile_args *given = &args->profile_args;

	if (!args->profile &&
	    (given->hooks.count || given->global_irqs || given->by_comm || given->answer.by))
		return cli_usage_error("-G, -H, --by and --by-comm need --profile");
	if (args->profile && (args->print.opts.calls || args->print.opts.calendar))
		return cli_usage_error("%s does not go with --profile",
				       args->print.opts.calls ? "--calls" : "--calendar");
	return NULL;
}

static struct tcmd_error *report(struct args *args, const struct cli_words *operands)
{
	if (args->quiet)
		cli_set_quiet();

	struct tcmd_error *err = print_args_settle(&args->print) ?: check_profile_options(args);

	err = err ?: input_open(&args->input, operands, args->print.opts.align_ts);
	if (err)
		return err;
	err = asks_about_file(args) ? describe_files(args) : report_events(args);
	return pager_finish(&args->pager, err);
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct cli_words operands;
	struct tcmd_error *err =
		cli_parse(command, argc, argv, &args, &operands) ?: report(&args, &operands);

	input_note_losses(&args.input, err ? NULL : args.cursor);

	int status = input_finish(&args.input, err);

	tcmd_cursor_close(args.cursor);
	profile_args_deinit(&args.profile_args);
	speculation_args_deinit(&args.speculation);
	print_args_deinit(&args.print);
	input_args_deinit(&args.input);
	return status;
}

CLI_COMMAND(report, .name = "report", .group = CLI_GROUP_READ,
	    .summary = "print the events of a trace", .usage = "[OPTION]... [FILE]...",
	    .example = "trace-cmd report -F 'sched_switch: next_pid == 1' --to +2s trace.dat",
	    .options = options, .max_operands = CLI_ANY_OPERANDS, .run = run);

// SPDX-License-Identifier: MIT
#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include <tracereel/export.h>

#include "base/cleanup.h"
#include "options/answer.h"
#include "options/input.h"
#include "options/storage.h"
#include "options/weight.h"

struct args {
	struct input_args input;
	const char *format;
	const char *output;
	const char *weight;
	struct cli_words pairs;
};

static const struct cli_option options[] = {
	{ 0, "format", "perfetto|chrome|folded|html|svg", "by default, as -o's name ends",
	  CLI_STRING(struct args, format) },
	{ 'o', "output", "FILE", "where to write; - is standard output",
	  CLI_STRING(struct args, output) },
	{ 0, "weight", WEIGHT_CHOICES, "what the folded and svg formats count",
	  CLI_STRING(struct args, weight) },
	{ CLI_INCLUDE(pair_options, struct args, pairs) },
	{ CLI_INCLUDE(input_options, struct args, input) },
	{},
};

/* A format's first row has its usual ending. */
static const struct format {
	const char *name;
	const char *ending;
	enum tcmd_export_format id;
} formats[] = {
	{ "perfetto", ".pftrace", TCMD_EXPORT_PERFETTO },
	{ "perfetto", ".perfetto-trace", TCMD_EXPORT_PERFETTO },
	{ "perfetto", ".pb", TCMD_EXPORT_PERFETTO },
	{ "chrome", ".json", TCMD_EXPORT_CHROME },
	{ "folded", ".folded", TCMD_EXPORT_FOLDED },
	{ "html", ".html", TCMD_EXPORT_HTML },
	{ "svg", ".svg", TCMD_EXPORT_SVG },
};

static const struct format *choose_format(const struct args *args)
{
	const char *ending = args->output ? strrchr(args->output, '.') : NULL;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (args->format ? str_equal(args->format, formats[i].name) :
				   ending && !strcasecmp(ending, formats[i].ending))
			return &formats[i];
	}
	return NULL;
}

static int stem_length(const char *name)
{
	static const char *const endings[] = { ".dat", ".dat.gz", ".dat.zst" };
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		size_t ending = strlen(endings[i]);

		if (length >= ending && str_equal(name + length - ending, endings[i]))
			return (int)(length - ending);
	}
	return (int)length;
}

static struct tcmd_error *write_export(const struct args *args, const struct format *format,
				       struct tcmd_cursor *cursor)
{
	struct tcmd_export_opts opts = { sizeof(opts), &cli_observer, format->id,
					 weight_named(args->weight),
					 .pairs = (const char *const *)args->pairs.items };
	cleanup_free char *tasks = NULL;
	struct tcmd_error *err = input_chosen_tasks(&args->input, &tasks);

	if (err)
		return err;
	/* A filter would also pass the tasks that these switch with. */
	if (opts.weight == TCMD_EXPORT_WEIGHT_OFFCPU)
		opts.tasks = tasks;
	if (args->output)
		return tcmd_export(cursor, &opts, args->output);

	const char *input = tcmd_reader_path(args->input.readers[0]);
	char path[PATH_MAX];

	input = input_is_stream(input) ? "trace" : basename(input);
	snprintf(path, sizeof(path), "%.*s%s", stem_length(input), input, format->ending);
	err = tcmd_export(cursor, &opts, path);
	if (!err)
		cli_info("wrote %s", path);
	return err;
}

static struct tcmd_error *export(struct args *args, const struct cli_words *operands)
{
	const struct format *format = choose_format(args);
	struct input_args *input = &args->input;
	struct tcmd_cursor *cursor = NULL;

	if (!args->format && !args->output)
		return cli_usage_error(
			"name what to write, as in -o trace.html for a page, "
			"-o trace.pftrace for Perfetto or -o trace.svg for a flame graph; "
			"or choose with --format");
	if (!format)
		return cli_usage_error(
			"no ending of an output's name tells the format; choose with --format perfetto, chrome, folded, html or svg");

	struct tcmd_error *err = input_open(input, operands, false);

	input->opts.gaps = true;
	err = err ?: tcmd_cursor_open_many(input->readers, input->count, &input->opts, &cursor);
	err = err ?: write_export(args, format, cursor);
	input_note_losses(input, err ? NULL : cursor);
	tcmd_cursor_close(cursor);
	return err;
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct cli_words operands;
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);

	err = err ?: export(&args, &operands);
	input_args_deinit(&args.input);
	free((void *)args.pairs.items);
	return input_finish(&args.input, err);
}

CLI_COMMAND(export, .name = "export", .group = CLI_GROUP_EDIT,
	    .summary = "write a trace for a viewer or a flame graph",
	    .usage = "[--format FORMAT] [-o FILE] [OPTION]... [FILE]...",
	    .example = "trace-cmd export -o timeline.html trace.dat", .options = options,
	    .max_operands = CLI_ANY_OPERANDS, .run = run);

// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>

#include <tracereel/filter.h>

#include "base/cleanup.h"
#include "base/vec.h"
#include "options/input.h"
#include "options/speculation.h"
#include "options/storage.h"
#include "private/parse.h"

struct args {
	const char *input;
	const char *output;
	struct tcmd_split_opts opts;
	struct tcmd_filter *filter;
	bool exclude;
	char *cpus;
	VEC(const char *) buffers;
	struct storage_args storage;
	struct speculation_args speculation;
};

static struct tcmd_error *out_of_memory(void)
{
	return tcmd_error_from_errno(ENOMEM, "cannot read the options");
}

static struct tcmd_error *check_first_limit(const struct tcmd_split_opts *opts)
{
	if (opts->max_ns || opts->max_events || opts->max_pages)
		return cli_usage_error("only one of -s, -m, -u, -e and -p may be given");
	return NULL;
}

static struct tcmd_error *set_duration(void *context, const struct cli_option *option,
				       const char *text)
{
	struct tcmd_split_opts *opts = &((struct args *)context)->opts;
	struct tcmd_error *err = check_first_limit(opts);

	err = err ?: tcmd_parse_duration(text, (uint64_t)option->tag, &opts->max_ns);
	return err || opts->max_ns ? err : cli_usage_error("the time must be more than 0");
}

static struct tcmd_error *set_count(void *context, const struct cli_option *option,
				    const char *text)
{
	struct tcmd_split_opts *opts = &((struct args *)context)->opts;
	int64_t count = 0;
	struct tcmd_error *err =
		check_first_limit(opts) ?: tcmd_parse_int(text, 1, INT64_MAX, &count);

	*(option->letter == 'e' ? &opts->max_events : &opts->max_pages) = (uint64_t)count;
	return err;
}

static struct tcmd_error *add_rule(void *context, const struct cli_option *option, const char *text)
{
	struct args *args = context;

	return input_apply_rule(&args->filter,
				&(struct input_rule){ option->tag, text, args->exclude });
}

static struct tcmd_error *add_cpus(void *args, const struct cli_option *option, const char *list)
{
	return cli_append_item(&((struct args *)args)->cpus, list);
}

static struct tcmd_error *add_buffer(void *context, const struct cli_option *option,
				     const char *name)
{
	struct args *args = context;

	return vec_push(&args->buffers, name ?: "") ? NULL : out_of_memory();
}

static struct tcmd_error *rename_buffer(void *context, const struct cli_option *option,
					const char *name)
{
	struct args *args = context;
	const char *last =
		args->buffers.count ? args->buffers.items[args->buffers.count - 1] : NULL;

	if (name && (!last || *last))
		return cli_usage_error("it must follow --top");
	if (!name && (!last || !*last))
		return cli_usage_error("it must follow -B NAME");
	if (name ? args->opts.demote : args->opts.promote)
		return cli_usage_error("it may be given only once");
	*(name ? &args->opts.demote : &args->opts.promote) = name ?: last;
	return NULL;
}

static const struct cli_option options[] = {
	{ 'i', "input", "FILE", "the trace to read (trace.dat)", CLI_TRACE(struct args, input) },
	{ 'o', "output", "FILE", "the piece's name (INPUT.1), or with -r the stem",
	  CLI_STRING(struct args, output) },
	{ 0, "from", "TIME", "start at 12.5 (seconds) or +20ms (into the trace)",
	  CLI_STRING(struct args, opts.from) },
	{ 0, "to", "TIME", "end at that time", CLI_STRING(struct args, opts.to) },
	{ 's', NULL, "SECONDS", "end a piece after this long", CLI_CALL(set_duration),
	  .tag = NS_PER_S },
	{ 'm', NULL, "MS", "the same in milliseconds", CLI_CALL(set_duration), .tag = NS_PER_MS,
	  .rare = true },
	{ 'u', NULL, "US", "the same in microseconds", CLI_CALL(set_duration), .tag = NS_PER_US,
	  .rare = true },
	{ 'e', NULL, "N", "end a piece after N events", CLI_CALL(set_count) },
	{ 'p', NULL, "N", "end a piece after N pages of each CPU", CLI_CALL(set_count),
	  .rare = true },
	{ 'c', NULL, NULL, "apply the limit to each CPU", CLI_FLAG(struct args, opts.per_cpu),
	  .rare = true },
	{ 'r', NULL, NULL, "repeat, into OUTPUT.0001 and so on",
	  CLI_FLAG(struct args, opts.repeat) },
	{ 'F', "filter", "FILTER", "keep only EVENTS[:EXPRESSION]", CLI_CALL(add_rule),
	  .tag = RULE_EXPRESSION },
	{ 'v', NULL, NULL, "the filters after this drop what they match",
	  CLI_FLAG(struct args, exclude), .rare = true },
	{ 0, "pid", "TASKS", "keep only these pids or task names", CLI_CALL(add_rule),
	  .tag = RULE_PIDS },
	{ 0, "comm", "NAMES", "keep only the tasks of these names", CLI_CALL(add_rule),
	  .tag = RULE_COMMS, .rare = true },
	{ 0, "process", "PID|NAME", "keep only the threads of this process", CLI_CALL(add_rule),
	  .tag = RULE_PROCESS },
	{ 0, "cgroup", "PATH", "keep only the tasks in this cgroup and below it",
	  CLI_CALL(add_rule), .tag = RULE_CGROUP, .rare = true },
	{ 'C', "cpu", "LIST", "keep only these CPUs, as in 0,2-4", CLI_CALL(add_cpus) },
	{ 'B', "buffer", "NAME", "keep this instance", CLI_CALL(add_buffer) },
	{ 0, "top", NULL, "keep the top buffer", CLI_CALL(add_buffer), .rare = true },
	{ 't', NULL, NULL, "after -B: make that instance the top buffer", CLI_CALL(rename_buffer),
	  .rare = true },
	{ 'b', NULL, "NAME", "after --top: make it the instance NAME", CLI_CALL(rename_buffer),
	  .rare = true },
	{ CLI_INCLUDE(speculation_options, struct args, speculation) },
	{ CLI_INCLUDE(storage_options, struct args, storage) },
	{},
};

static struct tcmd_error *take_times(struct tcmd_split_opts *opts, const struct cli_words *times)
{
	for (size_t i = 0; i < times->count; i++) {
		if (strstr(times->items[i], ".dat"))
			return cli_usage_error(
				"split's operands are times; name the trace with -i %s",
				times->items[i]);
	}
	if ((times->count > 0 && opts->from) || (times->count > 1 && opts->to))
		return cli_usage_error("a bound is given both as an option and as an operand");
	if (times->count > 0)
		opts->from = times->items[0];
	if (times->count > 1)
		opts->to = times->items[1];
	return NULL;
}

static struct tcmd_error *split(struct args *args)
{
	struct tcmd_split_opts *opts = &args->opts;
	cleanup_free char *default_output = NULL;
	size_t pieces = 0;

	if (!args->output && input_is_stream(args->input))
		return cli_usage_error("name the output with -o");
	if (args->buffers.count && !vec_push(&args->buffers, NULL))
		return out_of_memory();
	if (asprintf(&default_output, "%s%s", args->input, opts->repeat ? "" : ".1") < 0) {
		default_output = NULL;
		return out_of_memory();
	}
	opts->size = sizeof(*opts);
	opts->output = storage_opts(&args->storage);
	opts->speculation = speculation_opts(&args->speculation);
	opts->filter = args->filter;
	opts->cpus = args->cpus;
	opts->buffers = args->buffers.items;

	const char *output = args->output ?: default_output;
	struct tcmd_error *err = tcmd_split(args->input, output, opts, &pieces);

	if (!err && opts->repeat && isatty(STDERR_FILENO))
		cli_info("wrote %s.0001 to %s.%04zu", output, output, pieces);
	return err;
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = { .input = "trace.dat" };
	struct cli_words operands;
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);

	err = err ?: take_times(&args.opts, &operands);
	err = err ?: split(&args);
	speculation_args_deinit(&args.speculation);
	tcmd_filter_destroy(args.filter);
	vec_deinit(&args.buffers);
	free(args.cpus);
	return cli_finish(err);
}

CLI_COMMAND(split, .name = "split", .group = CLI_GROUP_EDIT, .summary = "cut pieces out of a trace",
	    .usage = "[OPTION]... [START [END]]",
	    .example = "trace-cmd split --from +0.5s --to +0.6s -o piece.dat", .options = options,
	    .max_operands = 2, .run = run);

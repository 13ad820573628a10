/* SPDX-License-Identifier: MIT */
#include <stdlib.h>

#include "cli/daemon.h"
#include "options/net.h"
#include "options/output.h"
#include "options/plan.h"
#include "record/recording.h"
#include "options/speculation.h"
#include "private/parse.h"

#define PID_FILE "/var/run/trace-cmd-record.pid"

struct args {
	struct recording recording;
	struct output_args output;
	struct plan_args plan;
	struct net_args net;
	struct speculation_args speculation;
	struct cli_words hooks, stop_on;
	uint64_t commit_ns;
	int keep;
	bool profile, only_named, daemonize;
};

/* A lower-case m is minutes, since the other reading has M. */
static struct tcmd_error *set_rotation(void *context, const struct cli_option *option,
				       const char *value)
{
	struct tcmd_recorder_opts *opts = &((struct args *)context)->recording.opts;
	const char *unit = value + strspn(value, "0123456789.");
	bool is_time = *unit && (strchr("smhd", *unit) || str_equal(unit + 1, "s")) &&
		       !strchr(unit, 'b') && !strchr(unit, 'B');
	uint64_t *limit = is_time ? &opts->rotate_ns : &opts->rotate_bytes;
	struct tcmd_error *err = is_time ? tcmd_parse_duration(value, NS_PER_S, limit) :
					   tcmd_parse_size(value, KIB, limit);

	return err ?: *limit ? NULL : cli_usage_error("the limit must be above zero");
}

static const struct cli_option options[] = {
	{ CLI_INCLUDE(plan_options, struct args, plan) },
	{ CLI_INCLUDE(output_options, struct args, output) },
	{ 'm', NULL, "SIZE", "keep only the newest KiB of each CPU",
	  CLI_SIZE(struct args, recording.opts.max_cpu_bytes, KIB), .rare = true },
	{ 0, "rotate", "LIMIT", "begin a new file at this size (100M) or age (10m)",
	  CLI_CALL(set_rotation), .rare = true },
	{ 0, "keep", "N", "keep only the newest N files", CLI_INT(struct args, keep, 1, INT32_MAX),
	  .rare = true },
	{ 0, "stop-on", "CONDITION", "save only the moments around 'timer > 200us' or an event",
	  CLI_LIST(struct args, stop_on), .rare = true },
	{ 0, "rearm", NULL, "after each breach, go on to the next file",
	  CLI_FLAG(struct args, recording.opts.rearm), .rare = true },
	{ 0, "sync-interval", "TIME", "how often the file is made whole and safe (1s)",
	  CLI_DURATION(struct args, commit_ns, NS_PER_S), .rare = true },
	{ CLI_INCLUDE(recording_options, struct args, recording) },
	{ 0, "proc-map", NULL, "store the address maps of the command and of -P",
	  CLI_FLAG(struct args, recording.opts.proc_maps), .rare = true },
	{ 0, "daemonize", NULL, "go to the background once tracing has begun",
	  CLI_FLAG(struct args, daemonize), .rare = true },
	{ 0, "profile", NULL, "trace what 'report --profile' needs", CLI_FLAG(struct args, profile),
	  .rare = true },
	{ 'S', NULL, NULL, "with --profile, trace only what is named",
	  CLI_FLAG(struct args, only_named), .rare = true },
	{ 'G', NULL, NULL, "with --profile, charge interrupts to CPUs",
	  CLI_FLAG(struct args, recording.opts.global_irqs), .rare = true },
	{ 0, "by-comm", NULL, "with --profile, add up the tasks that share a name",
	  CLI_FLAG(struct args, recording.opts.by_comm), .rare = true },
	{ 'H', "pair", "HOOK", "trace a pair of events, to be read as spans",
	  CLI_LIST(struct args, hooks), .rare = true },
	{ CLI_INCLUDE(speculation_options, struct args, speculation) },
	{ CLI_INCLUDE(net_record_options, struct args, net) },
	{},
};

static struct tcmd_error *settle_options(struct args *args)
{
	struct tcmd_recorder_opts *opts = &args->recording.opts;

	if ((args->only_named || opts->global_irqs) && !args->profile)
		return cli_usage_error("-%c needs --profile", args->only_named ? 'S' : 'G');
	if (opts->by_comm && !args->profile)
		return cli_usage_error("--by-comm needs --profile");
	opts->profile = args->profile && !args->only_named;
	opts->hooks = (const char *const *)args->hooks.items;
	opts->stop_on = (const char *const *)args->stop_on.items;
	opts->keep = (unsigned int)args->keep;
	opts->commit_ms = (unsigned int)MIN(howmany(args->commit_ns, NS_PER_MS), INT32_MAX);
	opts->speculation = speculation_opts(&args->speculation);
	return plan_args_finish(&args->plan) ?: output_args_apply(&args->output, opts);
}

static struct tcmd_error *record(struct args *args, const struct cli_words *command,
				 struct daemon *daemon)
{
	struct recording *recording = &args->recording;
	struct tcmd_error *err = settle_options(args);

	if (!err && args->daemonize)
		err = daemon_fork(daemon);
	args->net.date = recording->date;
	err = err ?: net_args_link(&args->net, &recording->opts.link);
	err = err ?: recording_create(recording, args->plan.plan, command);
	recording->detached = args->daemonize;
	err = err ?: recording_start(recording);
	if (err)
		return err;
	if (args->daemonize)
		daemon_ready(daemon);
	tcmd_recorder_wait(recording->recorder);
	return NULL;
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = { .net.current_plan = &args.plan.current };
	struct daemon daemon = { .pid_path = PID_FILE };
	struct cli_words operands;
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);
	int status = recording_end(&args.recording, err ?: record(&args, &operands, &daemon));

	daemon_end(&daemon);
	tcmd_link_destroy(args.recording.opts.link);
	net_args_deinit(&args.net);
	speculation_args_deinit(&args.speculation);
	plan_args_deinit(&args.plan);
	free((void *)args.hooks.items);
	free((void *)args.stop_on.items);
	return status;
}

CLI_COMMAND(record, .name = "record", .group = CLI_GROUP_RECORD,
	    .summary = "trace into a file, during a command or until Ctrl-C",
	    .usage = "[OPTION]... [COMMAND [ARGUMENT]...]",
	    .example = "trace-cmd record --for why sleep 10\n"
		       "trace-cmd record -p function_graph -g vfs_read -F cat /etc/hostname",
	    .options = options, .max_operands = CLI_ANY_OPERANDS, .runs_command = true, .run = run);

/* SPDX-License-Identifier: MIT */
#include "record/recording.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>

#include "private/parse.h"
#include "private/record.h"

#define SHELL_SIGNAL_STATUS 128
#define PATIENCE_S 2 /* timeout(1) sends each signal twice */

/* A signal handler has no other way to these. The library's threads take no signals. */
static struct tcmd_recorder *volatile signalled_recorder;
static volatile sig_atomic_t stop_signals, first_stop_s, has_no_file;

static struct tcmd_error *set_ts_offset(void *args, const struct cli_option *option,
					const char *value)
{
	struct recording *recording = args;

	return tcmd_parse_int(value, INT64_MIN, INT64_MAX, &recording->ts_offset);
}

const struct cli_option recording_options[] = {
	{ 'q', "quiet", NULL, "say only what went wrong", CLI_FLAG(struct recording, quiet),
	  .rare = true },
	{ 0, "stderr", NULL, "leave standard output to the command",
	  CLI_FLAG(struct recording, to_stderr), .rare = true },
	{ 0, "user", "NAME", "run the command as this user", CLI_STRING(struct recording, user),
	  .rare = true },
	{ 0, "exit-status", NULL, "exit as the command did",
	  CLI_FLAG(struct recording, exit_status), .rare = true },
	{ 0, "fail-on-loss", NULL, "exit with 4 if events were lost",
	  CLI_FLAG(struct recording, fail_on_loss), .rare = true },
	{ 's', NULL, "MICROSECONDS", "rest this long when a buffer has no full page",
	  CLI_INT(struct recording, interval_us, 0, INT32_MAX), .rare = true },
	{ 'r', NULL, "PRIORITY", "read the buffers at this real-time priority",
	  CLI_INT(struct recording, rt_priority, 0, 99), .rare = true },
	{ 0, "recorder-cpus", "LIST", "run the recorder's own threads on these CPUs",
	  CLI_STRING(struct recording, recorder_cpus), .rare = true },
	{ 0, "poll", NULL, "busy-wait for events, so that nothing is woken",
	  CLI_FLAG(struct recording, busy_poll), .rare = true },
	{ 0, "date", NULL, "show times as wall-clock time", CLI_FLAG(struct recording, date),
	  .rare = true },
	{ 0, "ts-offset", "OFFSET", "add this to every timestamp", CLI_CALL(set_ts_offset),
	  .rare = true },
	{ 0, "tsc2nsec", NULL, "show a cycle-counting clock in nanoseconds",
	  CLI_FLAG(struct recording, tsc2nsec), .rare = true },
	{},
};

static void on_stop(int number)
{
	sig_atomic_t now_s = (sig_atomic_t)(clock_ns(CLOCK_MONOTONIC) / NS_PER_S);

	if (!stop_signals++)
		first_stop_s = now_s;
	if (signalled_recorder)
		tcmd_recorder_request_stop(signalled_recorder);
	if ((!signalled_recorder || has_no_file) && now_s - first_stop_s >= PATIENCE_S) {
		/* The set-up or the reader of our output is stuck. The guardian will tidy up. */
		signal(number, SIG_DFL);
		raise(number);
	}
}

static void on_cut(int number)
{
	if (signalled_recorder)
		tcmd_recorder_request_cut(signalled_recorder);
}

static void handle(int number, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART };
	struct sigaction before;

	/* nohup is obeyed. Shells ignore SIGINT in background jobs, but scripts stop us with it. */
	if (number == SIGHUP && !sigaction(number, NULL, &before) && before.sa_handler == SIG_IGN)
		return;
	sigaction(number, &action, NULL);
}

static void handle_signals(void)
{
	handle(SIGINT, on_stop);
	handle(SIGTERM, on_stop);
	handle(SIGHUP, on_stop);
	handle(SIGUSR1, on_cut);
	handle(SIGCHLD, SIG_DFL);
	/* As an error from write(), it leaves time to finish the file. */
	handle(SIGPIPE, SIG_IGN);
}

void recording_restore_signals(void)
{
	handle(SIGINT, SIG_DFL);
	handle(SIGTERM, SIG_DFL);
	handle(SIGHUP, SIG_DFL);
	handle(SIGPIPE, SIG_DFL);
}

/* A live command's standard output is its result, so other news stays out of it. */
static void TCMD_PRINTF(2, 3) say(const struct recording *recording, const char *format, ...)
{
	FILE *out = recording->to_stderr || recording->opts.live ? stderr : stdout;
	va_list args;

	if (recording->quiet)
		return;
	va_start(args, format);
	vfprintf(out, format, args);
	va_end(args);
	/* A terminal that has hung up is no reason to call a finished recording a failure. */
	if (fflush(out))
		clearerr(out);
}

static void explain(void *recording, const char *text)
{
	say(recording, "%s", text);
}

struct tcmd_error *recording_create(struct recording *recording, const struct tcmd_plan *plan,
				    const struct cli_words *command)
{
	struct tcmd_recorder_opts *opts = &recording->opts;

	opts->size = sizeof(*opts);
	opts->observer = &cli_observer;
	opts->command = command && command->count ? (const char *const *)command->items : NULL;
	opts->user = recording->user;
	opts->interval_us = (unsigned int)recording->interval_us;
	opts->rt_priority = recording->rt_priority;
	opts->recorder_cpus = recording->recorder_cpus;
	opts->busy_poll = recording->busy_poll;
	opts->date = recording->date;
	opts->tsc2nsec = recording->tsc2nsec;
	opts->ts_offset = recording->ts_offset;
	opts->hide_process = true;
	opts->explain = explain;
	opts->explain_context = recording;
	if (recording->exit_status && !opts->command)
		return cli_usage_error("--exit-status needs a command to run");
	if (recording->quiet)
		cli_set_quiet();
	has_no_file = opts->live;
	handle_signals();

	struct tcmd_error *err = tcmd_recorder_create(plan, opts, &recording->recorder);

	signalled_recorder = recording->recorder;
	return err;
}

struct tcmd_error *recording_create_live(struct recording *recording, const struct tcmd_plan *plan,
					 const struct cli_words *command, struct tcmd_cursor **ret)
{
	const struct tcmd_cursor_opts opts = { .size = sizeof(opts), .threads = 1, .gaps = true };

	recording->opts.live = true;
	return recording_create(recording, plan, command) ?:
		       tcmd_recorder_cursor(recording->recorder, &opts, ret);
}

struct tcmd_error *recording_start(struct recording *recording)
{
	if (stop_signals)
		return tcmd_error_create(TCMD_ERROR_INTERRUPTED, "stopped before tracing began");

	struct tcmd_error *err = tcmd_recorder_start(recording->recorder);

	recording->started = !err;
	if (!err && !recording->opts.command && !recording->detached &&
	    recording->opts.source == TCMD_SOURCE_PLAN)
		say(recording, "Hit Ctrl^C to stop recording\n");
	return err;
}

static void say_command_fate(const struct recording *recording, int status)
{
	const char *name = recording->opts.command[0];

	if (WIFSIGNALED(status))
		say(recording, "%s was killed by signal %d (%s)\n", name, WTERMSIG(status),
		    strsignal(WTERMSIG(status)));
	else
		say(recording, "%s exited with status %d\n", name, WEXITSTATUS(status));
}

/* After a failure, events may have gone missing that the kernel did not count. */
static void say_size(const struct recording *recording, const struct tcmd_record_totals *totals,
		     bool failed)
{
	bool large = totals->file_bytes >= MIB;

	if (totals->text_bytes)
		say(recording, "a latency trace%s", totals->cpu_count ? " and " : "");
	if (totals->cpu_count)
		say(recording, "%" PRIu64 " events", totals->events);
	if (totals->cpu_count && !failed)
		say(recording, ", %" PRIu64 " lost", totals->lost);
	if (totals->files)
		say(recording, "; %.1f %s in %s", (double)totals->file_bytes / (large ? MIB : KIB),
		    large ? "MiB" : "KiB", recording->opts.output);
	if (totals->files > 1)
		say(recording, " and %u earlier %s", totals->files - 1,
		    totals->files == 2 ? "file" : "files");
	say(recording, "\n");
}

static void advise_on_losses(const struct tcmd_record_totals *totals)
{
	uint64_t mib = howmany(totals->enough_buffer_bytes, MIB);
	uint64_t memory_mib = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / MIB;
	uint64_t all_mib = mib * totals->cpu_count;

	if (!mib)
		cli_info("a larger buffer (-b) or fewer events would lose less");
	else if (all_mib <= memory_mib / 2)
		cli_info("with -b %" PRIu64 " (%" PRIu64
			 " MiB for each CPU) the buffers would have had room for the lost events",
			 mib * (uint64_t)(MIB / KIB), mib);
	else
		cli_info(
			"room for the lost events would take %" PRIu64
			" MiB for each CPU, too much for this machine: trace fewer events, or filter them (-f)",
			mib);
}

static void warn_of_losses(const struct recording *recording,
			   const struct tcmd_record_totals *totals)
{
	for (size_t i = 0; i < totals->cpu_count; i++) {
		const struct tcmd_cpu_totals *cpu = &totals->cpus[i];
		uint64_t lost = cpu->overrun + cpu->commit_overrun + cpu->dropped;

		if (lost)
			cli_warning("%s%sCPU %u lost %" PRIu64 " events (%" PRIu64
				    " overwritten, %" PRIu64 " dropped, %" PRIu64
				    " in nested writes) and kept %" PRIu64,
				    cpu->buffer, *cpu->buffer ? ": " : "", cpu->cpu, lost,
				    cpu->overrun, cpu->dropped, cpu->commit_overrun, cpu->events);
	}
	if (totals->lost)
		advise_on_losses(totals);
}

static int exit_status(const struct recording *recording, const struct tcmd_record_totals *totals)
{
	int status = totals->wait_status;

	if (recording->exit_status && !totals->command_ended)
		return CLI_EXIT_FAILURE;
	if (recording->exit_status && status)
		return WIFSIGNALED(status) ? SHELL_SIGNAL_STATUS + WTERMSIG(status) :
					     WEXITSTATUS(status);
	return recording->fail_on_loss && totals->lost ? CLI_EXIT_LOST : CLI_EXIT_OK;
}

int recording_end(struct recording *recording, struct tcmd_error *err)
{
	int status = CLI_EXIT_OK;

	if (recording->started) {
		struct tcmd_error *unfinished = tcmd_recorder_finish(recording->recorder);
		const struct tcmd_record_totals *totals = tcmd_recorder_totals(recording->recorder);

		if (err && unfinished)
			cli_finish(unfinished);
		err = err ?: unfinished;
		if (totals->command_ended)
			say_command_fate(recording, totals->wait_status);
		say_size(recording, totals, err);
		warn_of_losses(recording, totals);
		status = exit_status(recording, totals);
		recording->command_pid = totals->command_pid;
	}
	signalled_recorder = NULL;
	stop_signals = 0;
	tcmd_recorder_destroy(recording->recorder);
	return cli_finish(err) ?: status;
}

/* SPDX-License-Identifier: MIT */
/* Running a recorder from a terminal: its signals, its closing words and its exit status. */
#ifndef RECORD_RECORDING_H
#define RECORD_RECORDING_H

#include <tracereel/cursor.h>
#include <tracereel/record.h>

#include "cli/cli.h"

/* All zero at first. */
struct recording {
	struct tcmd_recorder_opts opts; /* recording_create() adds what the flags below ask for */

	const char *user;
	const char *recorder_cpus;
	int interval_us;
	int rt_priority;
	bool busy_poll;
	bool date;
	bool tsc2nsec;
	int64_t ts_offset;
	bool quiet;
	bool to_stderr;
	bool exit_status;
	bool fail_on_loss;

	struct tcmd_recorder *recorder;
	bool detached; /* no terminal will stop it */
	bool started;
	int command_pid; /* in the trace; recording_end() sets it */
};

/* The flags of every command that traces while it runs: -q, -s, -r, --user, --date and so on. */
extern const struct cli_option recording_options[];

/*
 * Creates the recorder, with @command, which may be NULL or empty, as its workload.
 * From here on SIGINT, SIGTERM and SIGHUP stop it, and SIGUSR1 cuts its file.
 */
struct tcmd_error *recording_create(struct recording *recording, const struct tcmd_plan *plan,
				    const struct cli_words *command);

/* The same for a recording that is read as it goes, from *@ret, and not kept. */
struct tcmd_error *recording_create_live(struct recording *recording, const struct tcmd_plan *plan,
					 const struct cli_words *command, struct tcmd_cursor **ret);

/* Starts it, unless a signal came meanwhile. */
struct tcmd_error *recording_start(struct recording *recording);

/*
 * Finishes the recorder if it was started, says what was recorded and lost, and
 * destroys it. Consumes @err, which may be NULL. Returns the exit status.
 */
int recording_end(struct recording *recording, struct tcmd_error *err);

/* For a command that goes on after its recording: Ctrl-C ends it again. */
void recording_restore_signals(void);

#endif

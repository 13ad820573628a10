/* SPDX-License-Identifier: MIT */
/*
 * Recording: a recorder applies a plan to the kernel and carries the pages that
 * the kernel fills to one destination: a file, a peer or a live cursor.
 *
 *	tcmd_recorder_create()	kernel set up, output valid and empty, tracing off
 *	tcmd_recorder_start()	tracing on, command running
 *	tcmd_recorder_wait()	until the command ends or a stop is requested
 *	tcmd_recorder_finish()	output complete, kernel as it was found
 *	tcmd_recorder_destroy()
 *
 * Threads: between start and finish the recorder works on threads of its own,
 * which block every signal; the observer may be called from them. Calls on one
 * recorder must not overlap, except for tcmd_recorder_request_stop().
 *
 * Rights: in a process whose saved user is root but whose effective user is not,
 * a thread takes root's rights for as long as it talks to the kernel's tracer.
 * Files are opened, and the command is run, without them.
 */
#ifndef TRACEREEL_RECORD_H
#define TRACEREEL_RECORD_H

#include <tracereel/base.h>

TCMD_BEGIN_DECLS

struct tcmd_cursor;
struct tcmd_cursor_opts;
struct tcmd_link;
struct tcmd_plan;
struct tcmd_reader;
struct tcmd_recorder;
struct tcmd_speculation_opts;

enum tcmd_recorder_source {
	TCMD_SOURCE_PLAN, /* trace what the plan says */
	/* With these two the plan only names buffers, and recording ends when they are empty. */
	TCMD_SOURCE_BUFFERS, /* take what the kernel's buffers hold */
	TCMD_SOURCE_SNAPSHOTS, /* take what their snapshots hold */
};

/* Zero selects the default of every member. What they point to must outlive the recorder. */
struct tcmd_recorder_opts {
	size_t size;
	const struct tcmd_observer *observer;

	enum tcmd_recorder_source source;
	bool with_top; /* read the top buffer even if the plan only names instances */
	bool all_instances; /* with the last two sources: read every instance there is */

	/* The destination: a file, a link that leads to a peer, or a live cursor. */
	const char *output; /* a trace.dat; Documentation/files.md says how it is made */
	struct tcmd_link
		*link; /* a peer, or agents that record alongside; only trace-cmd sets it */
	bool live; /* tcmd_recorder_cursor() delivers the events */
	const struct tcmd_speculation_opts *speculation; /* keep only the committed paths */

	/* The workload: argv ending in NULL. Without one, record until asked to stop. */
	const char *const *command;
	const char *user; /* run the command as this user */

	/* The file. */
	unsigned int file_version; /* 6 or 7; default $TRACE_CMD_FILE_VERSION, or 7 */
	bool uncompressed;
	int compression_level; /* zstd's; default 1 */
	bool keep_linked; /* skip the closing copy into the classic layout */
	bool used_symbols_only; /* store only the kernel symbols that the events name */
	const char *temp_dir; /* record there, and move each finished file to its place */
	unsigned int commit_ms; /* how often the output is made whole; default 1000 */

	/* The flight recorder. The newest file is OUTPUT; those cut off are OUTPUT.1, OUTPUT.2... */
	uint64_t max_cpu_bytes; /* keep only the newest pages of each CPU */
	uint64_t rotate_bytes; /* cut a file when its events take this much room */
	uint64_t rotate_ns; /* ... or to this age */
	unsigned int keep; /* delete all but the newest so many files */

	/* The threads that drain the kernel's buffers. */
	unsigned int interval_us; /* pause between rounds */
	int rt_priority; /* SCHED_FIFO priority */
	bool busy_poll; /* never sleep in the kernel */
	bool hide_process; /* keep all the caller's threads out of the trace, not just ours */

	/* What else the file is told. */
	bool date; /* the offset from trace time to wall-clock time */
	int64_t ts_offset; /* added to every timestamp when the file is read */
	bool proc_maps; /* address maps of the command and of the plan's pids */
	const char *const *hooks; /* event pairs for `report --profile`, ending in NULL */
	bool tsc2nsec; /* the factors that turn the processor's cycle count into nanoseconds */

	/* Additions to the plan, for the analysis "profile". */
	bool profile; /* trace entries to the kernel, interrupts, sleeps and their stacks */
	bool global_irqs; /* have the profile charge interrupts to CPUs, not tasks */

	/*
	 * The CPUs for the recorder's threads, as a list such as "0,2-4"; the command is not
	 * affected. Default: the caller's, less those that are isolated or nohz_full.
	 */
	TCMD_AFTER_PADDING const char *recorder_cpus;
	bool by_comm; /* have `report --profile` add up the tasks that share a name */

	/*
	 * Conditions as for `record --stop-on`, ending in NULL. With any, only the newest
	 * max_cpu_bytes are held, in memory, until a breach or the end has them written.
	 */
	const char *const *stop_on;
	bool rearm; /* a breach cuts a file, and the recording goes on */
	/* Gets some lines of text on the breaches in each file, or on there being none. */
	void (*explain)(void *context, const char *text);
	void *explain_context;
};

/* One CPU of one buffer. Callers index an array of these, so it never grows. */
struct tcmd_cpu_totals {
	const char *buffer; /* "" for the top buffer */
	unsigned int cpu;
	uint64_t events; /* read from the kernel */
	uint64_t overrun; /* overwritten before they were read */
	uint64_t commit_overrun; /* lost to nested writers */
	uint64_t dropped; /* refused by a full buffer that does not overwrite */
	uint64_t page_bytes; /* size of the pages read */
};

/* Owned by the recorder. Later releases may add members at the end. */
struct tcmd_record_totals {
	uint64_t events; /* stored; with speculation, fewer than were read */
	uint64_t lost; /* sum of every cause of loss over all CPUs */
	uint64_t text_bytes; /* of what latency tracers gave in place of events */
	uint64_t file_bytes;
	unsigned int files; /* how many files were finished */
	bool command_ended;
	int wait_status; /* of the command, as waitpid() gives it */
	size_t cpu_count;
	const struct tcmd_cpu_totals *cpus;
	/* After losses, a buffer size for each CPU that had room for them all; 0 if unknown. */
	TCMD_AFTER_PADDING uint64_t enough_buffer_bytes;
	uint64_t breaches; /* of the conditions in stop_on */
	int command_pid; /* as the trace has it, which in a pid namespace is not the caller's */
};

/**
 * tcmd_recorder_create - check a plan, apply it and open the destination
 *
 * Tracing stays off, and the command does not run yet. A peer has been given the
 * metadata when this returns. On failure the kernel and any earlier output are
 * as they were. @plan is copied.
 *
 * This forks, so call it before starting threads where that is possible.
 */
TCMD_API struct tcmd_error *tcmd_recorder_create(const struct tcmd_plan *plan,
						 const struct tcmd_recorder_opts *opts,
						 struct tcmd_recorder **ret);

/* Finishes a started recorder if the caller did not, and restores the kernel. Accepts NULL. */
TCMD_API void tcmd_recorder_destroy(struct tcmd_recorder *recorder);

/** tcmd_recorder_reader - the formats and buffers of a live recorder, which owns the reader */
TCMD_API struct tcmd_reader *tcmd_recorder_reader(const struct tcmd_recorder *recorder);

/**
 * tcmd_recorder_cursor - open a live recorder's one cursor, before the start
 * @opts: may be NULL
 *
 * The cursor waits while there is nothing to read, and ends after the last event
 * once tracing has stopped. Closing it stops the recording; do so before
 * tcmd_recorder_finish().
 */
TCMD_API struct tcmd_error *tcmd_recorder_cursor(struct tcmd_recorder *recorder,
						 const struct tcmd_cursor_opts *opts,
						 struct tcmd_cursor **ret);

/**
 * tcmd_recorder_start - switch tracing on and run the command
 *
 * The output takes its name only now: if the command cannot be run, this fails
 * and an earlier file of that name is untouched.
 */
TCMD_API struct tcmd_error *tcmd_recorder_start(struct tcmd_recorder *recorder);

/* Blocks until tracing has stopped: the command ended, a stop was requested or output failed. */
TCMD_API void tcmd_recorder_wait(struct tcmd_recorder *recorder);

/* Asks for the recording to end. Safe in any thread and in a signal handler. */
TCMD_API void tcmd_recorder_request_stop(struct tcmd_recorder *recorder);

/**
 * tcmd_recorder_finish - stop, complete the output and restore the kernel
 *
 * A command that is still running gets SIGTERM.
 *
 * Return: the first failure of the whole recording. Whatever was written before
 * it stays readable, and the totals are filled in either way.
 */
TCMD_API struct tcmd_error *tcmd_recorder_finish(struct tcmd_recorder *recorder);

/* Valid from tcmd_recorder_finish() until the recorder is destroyed. */
TCMD_API const struct tcmd_record_totals *tcmd_recorder_totals(
	const struct tcmd_recorder *recorder);

TCMD_END_DECLS

#endif

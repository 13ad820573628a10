/* SPDX-License-Identifier: MIT */
/*
 * A session is a plan in force. A recording goes:
 *
 *	session_open		check the whole plan; nothing is changed yet
 *	session_apply		journal and make each change; tracing stays off
 *	session_hide_threads	\ in either order
 *	session_trace_command	/
 *	session_capture		metadata for the file
 *	session_start ... session_capture_names ... session_stop
 *	session_capture_stats, session_capture_names
 *	session_close		undo; close every per-CPU file first
 *
 * One thread at a time may use a session. session_apply() forks the guardian,
 * so call it before starting threads where possible.
 */
#ifndef TRACEFS_SESSION_H
#define TRACEFS_SESSION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct dat_meta;
struct session;
struct tcmd_error;
struct tcmd_observer;
struct tcmd_plan;

enum session_mode {
	/* Buffers start clean; one in use is avoided; all is undone unless the plan says keep. */
	SESSION_RECORD,
	/* Buffers start clean, whoever set them up; the set-up stays after a good close. */
	SESSION_START,
	/* Only what the plan names is changed, and stays. */
	SESSION_SET,
	/* The buffers are read as they are; only the plan's -O options are applied. */
	SESSION_EXTRACT,
};

struct session_opts {
	enum session_mode mode;
	const struct tcmd_observer *observer; /* may be NULL; must outlive the session */
	bool has_command; /* session_trace_command() will follow */
	bool with_top; /* include the top buffer even if the plan only names instances */
	bool all_instances; /* SESSION_EXTRACT: include every existing instance */
};

/* A kernel buffer to drain. The session owns it; complete after session_apply(). */
struct session_buffer {
	const char *name; /* in the trace file: "" for the top buffer or its private stand-in */
	const char *dir; /* holds per_cpu/cpuN/trace_pipe_raw, trace, trace_marker ... */
	const char *clock;
	const char *tracer; /* "nop" if none */
	size_t subbuf_bytes; /* the size of the pages that it yields */
	bool latency; /* its tracer's result is the text of `trace`, not pages */
};

struct session_cpu_stats {
	uint64_t entries, read_events, overrun, commit_overrun, dropped;
};

/* Checks rights and the whole of @plan, which is copied. Undoes what dead runs left behind. */
struct tcmd_error *session_open(const struct tcmd_plan *plan, const struct session_opts *opts,
				struct session **ret);

/* On failure every change has been undone; the session must still be closed. */
struct tcmd_error *session_apply(struct session *session);

/* Undoes the changes that the mode does not keep, and frees. Accepts NULL. */
struct tcmd_error *session_close(struct session *session);

/* The top buffer, if it is part of the session, comes first. */
size_t session_nr_buffers(const struct session *session);
const struct session_buffer *session_buffer(const struct session *session, size_t index);

/* One more than the highest N of per_cpu/cpuN. */
unsigned int session_nr_cpus(const struct session *session);

/*
 * Keeps the recorder's threads out of the trace, unless the plan asks for them.
 * Fork the command first: with -c, what a hidden thread forks is hidden too.
 */
struct tcmd_error *session_hide_threads(struct session *session, const pid_t *tids, size_t count);

/* Names the command's process, before it runs. Does nothing unless the plan has -F. */
struct tcmd_error *session_trace_command(struct session *session, pid_t pid);

/*
 * Turn writing to all of the session's buffers on and off. Starting also arms
 * the triggers, which the kernel may refuse.
 */
struct tcmd_error *session_start(struct session *session);
struct tcmd_error *session_stop(struct session *session);

struct tcmd_error *session_cpu_stats(const struct session *session, size_t buffer, unsigned int cpu,
				     struct session_cpu_stats *ret);

/*
 * Fills an empty @meta from the running kernel: byte order and sizes, headers,
 * formats, symbols, printk formats, task names, uname, type facts, and one
 * buffer for each of the session's, under its name.
 */
struct tcmd_error *session_capture(struct session *session, struct dat_meta *meta);

/* Adds the kernel's present task names to those in @meta. @changed may be NULL. */
struct tcmd_error *session_capture_names(struct session *session, struct dat_meta *meta,
					 bool *changed);

/*
 * Adds each CPU's statistics text to @meta, as stock's CPUSTAT options, replacing
 * earlier ones. Once the session has stopped, the plan's histograms and missed
 * probes follow in the same form, and the observer hears of them once.
 */
struct tcmd_error *session_capture_stats(struct session *session, struct dat_meta *meta);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Reports: the records of any cursor, from files or live, as text, JSON or CSV.
 *
 * Threads: a call uses its cursor on the calling thread and formats on the
 * cursor's workers. The output is the same for any number of them.
 */
#ifndef TRACEREEL_REPORT_H
#define TRACEREEL_REPORT_H

#include <stdbool.h>
#include <stddef.h>

#include <tracereel/cursor.h>

TCMD_BEGIN_DECLS

enum tcmd_report_format {
	TCMD_REPORT_TEXT,
	TCMD_REPORT_JSON,
	TCMD_REPORT_CSV,
};

enum tcmd_report_plugins {
	TCMD_REPORT_PLUGINS_ALL, /* the built-in rewrites and the user's plug-ins */
	TCMD_REPORT_PLUGINS_LOCAL, /* only the user's plug-ins */
	TCMD_REPORT_PLUGINS_NONE, /* print formats alone */
};

/* Lists end with NULL and may be NULL. */
struct tcmd_report_opts {
	size_t size;
	const struct tcmd_observer *observer;
	enum tcmd_report_format format;
	const char *fields; /* JSON and CSV: the fields wanted, separated by commas */
	const char *const *btf_paths; /* types for formats that need them: vmlinux, then modules */

	/* The rest shapes text. */
	const char *const *raw_events; /* regexes on events or systems to print as bare fields */
	const char *const *plain_events; /* and on those to print without a rewrite */
	const char *const *plugin_options; /* "[plugin:]option[=value]" */
	enum tcmd_report_plugins plugins;
	bool no_header; /* leave out the "cpus=" lines */
	bool raw; /* print every event as bare fields */
	bool kernel_style; /* print bodies as the kernel's trace file does */
	bool nanoseconds; /* nine decimals, not six */
	bool latency_layout; /* short task names, with flags */
	bool flags_column; /* flags after the CPU */
	bool ts_diff; /* show the time since the line before */
	bool ts_check; /* warn of timestamps that go backwards on a CPU */
	bool align_ts; /* count time from the first record */
	bool wakeup_latency; /* add each wake-up's latency, and a summary */
	bool flow; /* show function_graph calls with "->" and "<-" */
	bool terminal; /* escape control bytes and name errno values */
	bool colour;
};

/**
 * tcmd_report - write the rest of @cursor's records to @fd
 * @opts: may be NULL
 *
 * JSON and CSV show losses only if the cursor was opened with gaps. Lines of a
 * live cursor are written as soon as it has to wait.
 *
 * Return: a failure to write, or else tcmd_cursor_error().
 */
TCMD_API struct tcmd_error *tcmd_report(struct tcmd_cursor *cursor,
					const struct tcmd_report_opts *opts, int fd);

enum tcmd_topic {
	TCMD_TOPIC_BYTE_ORDER,
	TCMD_TOPIC_SYMBOLS,
	TCMD_TOPIC_PRINTK_FORMATS,
	TCMD_TOPIC_EVENT_NAMES,
	TCMD_TOPIC_EVENT_FORMATS,
	TCMD_TOPIC_CPUS, /* those that have events */
	TCMD_TOPIC_STATS,
	TCMD_TOPIC_UNAME,
	TCMD_TOPIC_RECORDER_VERSION,
};

struct tcmd_describe_opts {
	size_t size;
	const char *events; /* EVENT_FORMATS: only those that match "[SYSTEM:]EVENT", as regexes */
	bool first_ts; /* CPUS: add the time of each one's first event */
	bool last_ts;
	bool nanoseconds;
	bool terminal; /* escape control bytes */
};

/** tcmd_describe - write to @fd, as text, what @reader's file says on @topic; @opts may be NULL */
TCMD_API struct tcmd_error *tcmd_describe(const struct tcmd_reader *reader, enum tcmd_topic topic,
					  const struct tcmd_describe_opts *opts, int fd);

TCMD_END_DECLS

#endif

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

#include <tracereel/printer.h>

TCMD_BEGIN_DECLS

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

struct tcmd_result;

struct tcmd_result_write_opts {
	size_t size;
	const char *table; /* only this one, with all its columns; CSV has the main one otherwise */
	enum tcmd_report_format format;
	unsigned int top; /* rows in each ranked list; 0: 10 in text, and otherwise all */
};

/** tcmd_result_write - write what tcmd_analyze() found to @fd; @opts may be NULL */
TCMD_API struct tcmd_error *tcmd_result_write(const struct tcmd_result *result,
					      const struct tcmd_result_write_opts *opts, int fd);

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
	bool terminal; /* ignored: control bytes are always escaped */
};

/** tcmd_describe - write to @fd, as text, what @reader's file says on @topic; @opts may be NULL */
TCMD_API struct tcmd_error *tcmd_describe(const struct tcmd_reader *reader, enum tcmd_topic topic,
					  const struct tcmd_describe_opts *opts, int fd);

TCMD_END_DECLS

#endif

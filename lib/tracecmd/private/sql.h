/* SPDX-License-Identifier: MIT */
/*
 * Histograms and synthetic events from SQL. The grammar is that of
 * tracefs_sql(3): a SELECT from one event makes a histogram, and a JOIN of two
 * makes a synthetic event. The statement is parsed in a short-lived child process.
 * Make these calls, and those of private/kernel.h, from one thread at a time.
 */
#ifndef PRIVATE_SQL_H
#define PRIVATE_SQL_H

#include <tracereel/base.h>

struct tcmd_sql_opts {
	size_t size;
	const struct tcmd_observer *observer;
	const char *name; /* of the synthetic event; default "Anonymous" */
	const char *buffer; /* where a histogram goes; default: the top buffer */
	const char *tracing_dir; /* a copy of tracefs to take the event formats from */

	/* Act only when this selected field reaches a new maximum, or changes. */
	const char *on_max;
	const char *on_change;
	/* The action, if not to write the synthetic event. These need one of the above. */
	bool snapshot;
	const char *save; /* fields of the end event to keep, between commas */
	bool also_trace; /* write the event as well */

	bool apply; /* set it up in the running kernel, to stay; all or nothing */
};

/** tcmd_sql - translate @statement into shell commands; the caller frees *@ret_commands */
struct tcmd_error *tcmd_sql(const char *statement, const struct tcmd_sql_opts *opts,
			    char **ret_commands);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * How records are printed, and the text of single ones. For whole reports see
 * <tracereel/report.h>.
 *
 * Threads: a printer belongs to one thread at a time.
 */
#ifndef TRACEREEL_PRINTER_H
#define TRACEREEL_PRINTER_H

#include <tracereel/cursor.h>

TCMD_BEGIN_DECLS

struct tcmd_printer;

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

	/* A line for each system call in place of the events, in any format; needs gaps. */
	TCMD_AFTER_PADDING bool calls;
	bool calendar; /* text shows local dates; the trace must have a wall clock */
};

/** tcmd_printer_create - a printer, to be destroyed before the readers of its records */
TCMD_API struct tcmd_error *tcmd_printer_create(struct tcmd_printer **ret);
TCMD_API void tcmd_printer_destroy(struct tcmd_printer *printer);

/**
 * tcmd_printer_body - what a report prints after the event's name
 * @ret: valid until the next call on @printer
 *
 * The record is printed alone, so calls are neither indented by their callers nor folded.
 */
TCMD_API struct tcmd_error *tcmd_printer_body(struct tcmd_printer *printer,
					      const struct tcmd_record *record, const char **ret);

/** tcmd_printer_message - likewise, the bare text of a marker or trace_printk(); else NULL */
TCMD_API struct tcmd_error *tcmd_printer_message(struct tcmd_printer *printer,
						 const struct tcmd_record *record,
						 const char **ret);

TCMD_END_DECLS

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Traces in the formats of other tools, to be looked at.
 *
 * Threads: a call uses its cursor on the calling thread.
 */
#ifndef TRACEREEL_EXPORT_H
#define TRACEREEL_EXPORT_H

#include <tracereel/analysis.h>
#include <tracereel/cursor.h>

TCMD_BEGIN_DECLS

enum tcmd_export_format {
	TCMD_EXPORT_PERFETTO, /* Perfetto's protobuf */
	TCMD_EXPORT_CHROME, /* the Trace Event Format, in JSON */
	TCMD_EXPORT_FOLDED, /* one line per call path, for flame graphs */
	TCMD_EXPORT_HTML, /* a self-contained page with a timeline */
	TCMD_EXPORT_SVG, /* a self-contained flame graph */
};

/* What the numbers of TCMD_EXPORT_FOLDED and TCMD_EXPORT_SVG measure. */
enum tcmd_export_weight {
	TCMD_EXPORT_WEIGHT_AUTO, /* time if the trace has function_graph calls, else samples */
	TCMD_EXPORT_WEIGHT_SAMPLES, /* recorded stacks */
	TCMD_EXPORT_WEIGHT_TIME, /* nanoseconds in a function itself, from function_graph */
	TCMD_EXPORT_WEIGHT_OFFCPU, /* nanoseconds off a CPU, by the stack with which a task left it */
};

struct tcmd_export_opts {
	size_t size;
	const struct tcmd_observer *observer;
	enum tcmd_export_format format;
	enum tcmd_export_weight weight;
	/* Weigh only these pids or names, with commas between. For OFFCPU they replace the filter. */
	TCMD_AFTER_PADDING const char *tasks;
	/* For HTML: a result of "why" or "latency" to list, in place of running those. */
	const struct tcmd_result *findings;
	/* For timelines: pairs of events to draw as spans, as in --pair, ending with NULL. */
	const char *const *pairs;
};

/**
 * tcmd_export - write the rest of @cursor's records to the file at @path
 * @opts: may be NULL
 *
 * Open the cursor with gaps, so that losses are marked and end the slices that
 * they cut. @path is replaced only on success, and never if it is an input.
 *
 * Return: as tcmd_cursor_error(). After TCMD_ERROR_CORRUPT, @path holds what survived.
 */
TCMD_API struct tcmd_error *tcmd_export(struct tcmd_cursor *cursor,
					const struct tcmd_export_opts *opts, const char *path);

/** tcmd_export_fd - like tcmd_export(), writing to @fd */
TCMD_API struct tcmd_error *tcmd_export_fd(struct tcmd_cursor *cursor,
					   const struct tcmd_export_opts *opts, int fd);

/**
 * tcmd_export_diff - like tcmd_export(), a flame graph of what changed from @before to @after
 * @opts: its format must be TCMD_EXPORT_SVG
 */
TCMD_API struct tcmd_error *tcmd_export_diff(struct tcmd_cursor *before, struct tcmd_cursor *after,
					     const struct tcmd_export_opts *opts, const char *path);

TCMD_END_DECLS

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Driving and inspecting the running kernel's tracer, without recording it.
 *
 * A buffer is named by its instance, and the top one by "". Every call fails
 * with TCMD_ERROR_PERMISSION, saying what is needed, without rights to tracefs.
 * Returned strings are the caller's to free(). Make these calls from one thread
 * at a time.
 */
#ifndef PRIVATE_KERNEL_H
#define PRIVATE_KERNEL_H

#include <tracereel/base.h>

struct tcmd_plan;

struct tcmd_apply_opts {
	size_t size;
	const struct tcmd_observer *observer;
	bool settings_only; /* change just what the plan names; do not wipe or start the buffers */
	const char *const *command; /* run once the plan is in force: argv, ending in NULL */
	const char *user; /* run the command as this user */
	bool no_wait; /* return while the command still runs */
	bool profile; /* also trace what the analysis "profile" needs */
	const char *const *hooks; /* and these pairs of events, as -H takes them; ends in NULL */
};

/**
 * tcmd_kernel_apply - put @plan in force and leave it so
 *
 * All or nothing: after a failure the settings are as they were. This forks.
 */
struct tcmd_error *tcmd_kernel_apply(const struct tcmd_plan *plan,
				     const struct tcmd_apply_opts *opts);

enum tcmd_buffer_action {
	TCMD_BUFFER_STOP = 1, /* stop writing to it; the tracers still run */
	TCMD_BUFFER_RESTART,
	TCMD_BUFFER_CLEAR,
	TCMD_BUFFER_TAKE_SNAPSHOT,
	TCMD_BUFFER_CLEAR_SNAPSHOT,
	TCMD_BUFFER_FREE_SNAPSHOT,
};

#define TCMD_EVERY_CPU (-1)

/** tcmd_kernel_act - act on a buffer; clearing and snapshots can be for one @cpu */
struct tcmd_error *tcmd_kernel_act(const char *buffer, enum tcmd_buffer_action action, int cpu);

enum tcmd_dynamic_kind {
	TCMD_DYNAMIC_KPROBE = 1 << 0,
	TCMD_DYNAMIC_KRETPROBE = 1 << 1,
	TCMD_DYNAMIC_UPROBE = 1 << 2,
	TCMD_DYNAMIC_URETPROBE = 1 << 3,
	TCMD_DYNAMIC_EPROBE = 1 << 4,
	TCMD_DYNAMIC_SYNTH = 1 << 5,
	TCMD_DYNAMIC_OTHER = 1 << 6,
	TCMD_DYNAMIC_ALL = 0xffff,
};

struct tcmd_reset_opts {
	size_t size;
	const struct tcmd_observer *observer;
	uint64_t buffer_bytes; /* also resize it, per CPU */
	bool remove; /* also delete the instance */
	unsigned int kept_kinds; /* dynamic events that a reset of the top buffer spares */
	bool force; /* even while it is being recorded */
};

/**
 * tcmd_kernel_reset - turn off all tracing in a buffer, and empty it
 *
 * Refuses a buffer that is being recorded, unless forced.
 * Goes on after a failure, and returns the first. A missing instance only gets a notice.
 */
struct tcmd_error *tcmd_kernel_reset(const char *buffer, const struct tcmd_reset_opts *opts);

/** tcmd_kernel_mark - write @text into a buffer as a marker */
struct tcmd_error *tcmd_kernel_mark(const char *buffer, const char *text);

enum tcmd_stack_action {
	TCMD_STACK_START = 1,
	TCMD_STACK_STOP,
	TCMD_STACK_RESET,
	TCMD_STACK_SHOW,
};

/** tcmd_kernel_stack_tracer - act, then describe the deepest kernel stack seen */
struct tcmd_error *tcmd_kernel_stack_tracer(enum tcmd_stack_action action, char **ret_text);

enum tcmd_listing {
	TCMD_LIST_EVENTS = 1, /* as SYSTEM:EVENT */
	TCMD_LIST_SYSTEMS,
	TCMD_LIST_TRACERS, /* on one line */
	TCMD_LIST_CLOCKS, /* on one line, the present one in brackets */
	TCMD_LIST_OPTIONS, /* those that are off begin with "no" */
	TCMD_LIST_FUNCTIONS,
	TCMD_LIST_PROTOTYPES, /* functions with their parameters, from BTF */
	TCMD_LIST_BUFFERS,
	/* These three need no rights. */
	TCMD_LIST_PLUGINS,
	TCMD_LIST_PLUGIN_OPTIONS,
	TCMD_LIST_COMPRESSION,
};

/**
 * tcmd_kernel_list - list what is on offer, a line each
 * @regex: keeps the matching events or functions; may be NULL
 */
struct tcmd_error *tcmd_kernel_list(enum tcmd_listing listing, const char *regex, char **ret_text);

/** tcmd_kernel_status - describe what is set in a buffer, for people */
struct tcmd_error *tcmd_kernel_status(const char *buffer, bool with_options, char **ret_text);

/**
 * tcmd_kernel_open - open one of a buffer's tracing files for reading
 * @event: [SYSTEM:]EVENT, if @file is an event's; otherwise NULL
 * @ret_path: gets the file's full name; may be NULL
 */
struct tcmd_error *tcmd_kernel_open(const char *buffer, const char *event, const char *file,
				    int *ret_fd, char **ret_path);

struct tcmd_report_opts;

/* tcmd_check_formats() for the running kernel, as if we had recorded it. It changes nothing. */
struct tcmd_error *tcmd_kernel_check_formats(const struct tcmd_report_opts *opts, int fd);

#endif

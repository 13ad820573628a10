/* SPDX-License-Identifier: MIT */
/*
 * The body of a report line: what follows "event_name: " and its padding.
 *
 * A print_set holds the programs of one catalog. Each is compiled from its event's "print fmt"
 * on first use and shared by all threads. A print_worker holds one thread's caches. Printing
 * keeps no state between records: whatever depends on their order arrives in print_input.
 */
#ifndef PRINT_PRINT_H
#define PRINT_PRINT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct buf;
struct tcmd_catalog;
struct print_set;
struct print_worker;
struct tcmd_error;
struct tcmd_event;
struct tcmd_observer;
struct tcmd_report_opts;

enum print_plugins {
	PRINT_PLUGINS_ALL, /* the built-in rewrites and the user's plug-ins */
	PRINT_PLUGINS_LOCAL, /* -L: only the user's plug-ins */
	PRINT_PLUGINS_NONE, /* -N: print formats alone */
};

/* All zero is the default report. Lists end with NULL, may be NULL, and are not kept. */
struct print_options {
	bool kernel_style; /* --kernel: bodies as the kernel's trace file has them */
	bool raw; /* -R */
	bool errno_names; /* name the errors that system calls return; for terminals */
	enum print_plugins plugins;
	const char *const *raw_events; /* -r: regexes on event or system names */
	const char *const *plain_events; /* -n: likewise */
	const char *const *plugin_options; /* -O: "[plugin:]option[=value]" */
	const char *const *btf_paths; /* --btf: vmlinux first, then modules */
	const struct tcmd_observer *observer; /* told once of each unprintable format; kept */
};

/* @catalog must outlive the set. Fails on a bad regex, plug-in option or BTF file. */
struct tcmd_error *print_set_create(const struct tcmd_catalog *catalog,
				    const struct print_options *options, struct print_set **ret);
/* The same, with the options of a report. */
struct tcmd_error *print_set_for_report(const struct tcmd_catalog *catalog,
					const struct tcmd_report_opts *opts,
					struct print_set **ret);
void print_set_destroy(struct print_set *set);

/* Whether @set can print the events of @other too, which must then outlive it. */
bool print_set_serves(const struct print_set *set, const struct tcmd_catalog *other);

/*
 * If @other is a guest of the set's machine, its symbols will name the addresses in KVM events.
 * Call it before creating workers. @other must outlive the set.
 */
struct tcmd_error *print_set_link_guest(struct print_set *set, const struct tcmd_catalog *other);

/* What the serial pass has to work out for an event's records, given the set's options. */
enum print_role {
	PRINT_ROLE_NONE,
	PRINT_ROLE_FUNCTION, /* print_input.indent, from the fields ip and parent_ip */
	PRINT_ROLE_GRAPH_ENTRY, /* print_input.exit_data, if the next record closes the call */
	PRINT_ROLE_ORDERED, /* a user's plug-in prints it: use one thread for the whole report */
};

/* Thread-safe but not cheap: ask once per event. */
enum print_role print_set_role(struct print_set *set, const struct tcmd_event *event);

/* The type, flags and pid that every record starts with. */
#define PRINT_COMMON_BYTES 8

/*
 * Whether two records of @event that are equal past those bytes have the same body, as long as the
 * same modules are loaded. Likewise not cheap.
 */
bool print_set_needs_only_fields(struct print_set *set, const struct tcmd_event *event);

/* Whether the recorder noted that tracing_thresh was set. */
bool print_set_had_threshold(const struct print_set *set);

/*
 * NULL if @event's format can be printed, else the reason, which lives as long as @set.
 * Thread-safe.
 */
const char *print_set_check(struct print_set *set, const struct tcmd_event *event);

struct print_input {
	const struct tcmd_event *event; /* of the set's catalog; not NULL */
	const void *data; /* the payload, from common_type on */
	uint32_t size;
	uint32_t cpu;
	uint64_t ts;
	uint64_t raw_ts; /* tells which module held an address; SYMBOLS_ANY_TIME if not known */
	uint16_t indent; /* PRINT_ROLE_FUNCTION: nesting level */
	bool names_exit; /* a function_graph exit has no entry to name its function */
	uint32_t exit_size;
	const void *exit_data; /* PRINT_ROLE_GRAPH_ENTRY: the folded exit's payload, or NULL */
};

/*
 * One per thread and set; @set must outlive it. @sibling may be NULL, or another worker of the same
 * thread, whose cache this one then uses.
 */
struct tcmd_error *print_worker_create(struct print_set *set, struct print_worker *sibling,
				       struct print_worker **ret);
void print_worker_destroy(struct print_worker *worker);

/*
 * Appends the body to @out, less one trailing newline and unescaped. It never reads outside the
 * payload, and fails only as @out does. A format that cannot be compiled prints its fields.
 */
void print_body(struct print_worker *worker, const struct print_input *in, struct buf *out);

/* The same. Return: false if it names an address that was not always in the same module. */
bool print_timeless_body(struct print_worker *worker, const struct print_input *in,
			 struct buf *out);

/*
 * For machine output: appends the decoded text of a trace_printk record (bprint or bputs),
 * without its caller or trailing newline. Returns false, appending nothing, for other events.
 */
bool print_message(struct print_worker *worker, const struct print_input *in, struct buf *out);

#endif

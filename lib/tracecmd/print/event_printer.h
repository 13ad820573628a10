/* SPDX-License-Identifier: MIT */
/* How one event type is printed. An event printer is made on first use and is constant from then on. */
#ifndef PRINT_EVENT_PRINTER_H
#define PRINT_EVENT_PRINTER_H

#include "print/compiler.h"
#include "print/run.h"

#define EVENT_PRINTER_MAX_FIELDS 6

struct event_printer;

typedef void event_printer_print_fn(const struct event_printer *how, const struct print_run *run,
				    struct buf *out);

struct event_printer {
	event_printer_print_fn *print;
	const struct program *program; /* NULL if nothing compiled */
	const struct tcmd_field
		*fields[EVENT_PRINTER_MAX_FIELDS]; /* as the print function needs them */
	const void *detail; /* likewise */
	const struct tcmd_field *syscall_result; /* to follow the body with an errno name */
	const struct tcmd_field *arguments; /* see arguments_field() */
	struct typed_event *typed; /* owned */
	uint64_t hidden_fields; /* see event_printer_show_hidden_fields() */
	enum print_role role;
	const char *problem; /* NULL, or what keeps the format from printing in full */
	bool needs_warning;
	struct arena arena;
};

/* Runs the program and no more. */
event_printer_print_fn event_printer_print_program;

/*
 * Makes @print the event printer's function if the event has all the fields in the space-separated
 * @names, and lists them in event printer->fields. One marked with a leading '?' may be missing: NULL.
 */
bool event_printer_use(struct event_printer *how, const struct tcmd_event *event,
		       event_printer_print_fn *print, const char *names);

static inline uint64_t event_printer_number(const struct event_printer *how,
					    const struct print_run *run, size_t field)
{
	return (uint64_t)field_stored_number(how->fields[field], run->data, run->size);
}

/*
 * Each of these takes over the events that it knows, and returns whether it did. They find the
 * event's own format compiled in event printer->program, or NULL there.
 */
bool event_printer_printk(struct event_printer *how, struct compilation *job);
bool event_printer_typed(struct event_printer *how, const struct tcmd_event *event);
bool event_printer_probe(struct event_printer *how, struct compilation *job);
bool event_printer_tracer(struct event_printer *how, struct compilation *job,
			  const struct rewrite_settings *settings);
bool event_printer_stock_rewrite(struct event_printer *how, struct compilation *job);
bool event_printer_kernel_rewrite(struct event_printer *how, struct compilation *job);
bool event_printer_kernel_syscall(struct event_printer *how, struct compilation *job);

/* -R. Fails only for lack of memory. */
bool event_printer_raw(struct event_printer *how, struct compilation *job);

/* For a format that does not compile. */
event_printer_print_fn event_printer_print_fields;

/*
 * A field that the format only combines with an unknown value would vanish behind a "?". If
 * @how's program, which @job has just compiled, has any, they are printed after it.
 */
void event_printer_show_hidden_fields(struct event_printer *how, const struct compilation *job);

/* Appends "name=value". */
void print_named_field(const struct tcmd_field *field, const struct print_run *run,
		       struct buf *out);

/* Replaces the event printer's program by @text, if that compiles. */
bool event_printer_compile(struct event_printer *how, struct compilation *job, const char *text);

/* Appends "(NAME=VALUE, ...)" for a function's record that holds arguments. */
void print_arguments(const struct print_run *run, struct buf *out);

/* Appends the message of a bprint or bputs record. False for other events. */
bool printk_add_message(const struct print_run *run, struct buf *out);

#endif

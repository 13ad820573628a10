/* SPDX-License-Identifier: MIT */
/* How one event type is printed. A plan is made on first use and is constant from then on. */
#ifndef OUTPUT_PRINT_PLAN_H
#define OUTPUT_PRINT_PLAN_H

#include "output/print/compiler.h"
#include "output/print/run.h"

#define PLAN_MAX_FIELDS 6

struct plan;

typedef void plan_print_fn(const struct plan *plan, const struct print_run *run, struct buf *out);

struct plan {
	plan_print_fn *print;
	const struct program *program; /* NULL if nothing compiled */
	const struct tcmd_field *fields[PLAN_MAX_FIELDS]; /* as the print function needs them */
	const void *detail; /* likewise */
	const struct tcmd_field *syscall_result; /* to follow the body with an errno name */
	struct typed_event *typed; /* owned */
	uint64_t hidden_fields; /* see plan_show_hidden_fields() */
	enum print_role role;
	const char *problem; /* NULL, or what keeps the format from printing in full */
	bool needs_warning;
	struct arena arena;
};

/* Runs the program and no more. */
plan_print_fn plan_print_program;

/*
 * Makes @print the plan's function if the event has all the fields in the space-separated
 * @names, and lists them in plan->fields. One marked with a leading '?' may be missing: NULL.
 */
bool plan_use(struct plan *plan, const struct tcmd_event *event, plan_print_fn *print,
	      const char *names);

static inline uint64_t plan_number(const struct plan *plan, const struct print_run *run,
				   size_t field)
{
	return (uint64_t)field_number(plan->fields[field], run->data, run->size);
}

/*
 * Each of these takes over the events that it knows, and returns whether it did. They find the
 * event's own format compiled in plan->program, or NULL there.
 */
bool plan_printk(struct plan *plan, struct compilation *job);
bool plan_typed(struct plan *plan, const struct tcmd_event *event);
bool plan_probe(struct plan *plan, struct compilation *job);
bool plan_tracer(struct plan *plan, struct compilation *job,
		 const struct rewrite_settings *settings);
bool plan_stock_rewrite(struct plan *plan, struct compilation *job);
bool plan_kernel_rewrite(struct plan *plan, struct compilation *job);

/* -R. Fails only for lack of memory. */
bool plan_raw(struct plan *plan, struct compilation *job);

/* For a format that does not compile. */
plan_print_fn plan_print_fields;

/*
 * A field that the format only combines with an unknown value would vanish behind a "?". If
 * @plan's program, which @job has just compiled, has any, they are printed after it.
 */
void plan_show_hidden_fields(struct plan *plan, const struct compilation *job);

/* Appends "name=value". */
void print_named_field(const struct tcmd_field *field, const struct print_run *run,
		       struct buf *out);

/* Replaces the plan's program by @text, if that compiles. */
bool plan_compile(struct plan *plan, struct compilation *job, const char *text);

/* Appends the message of a bprint or bputs record. False for other events. */
bool printk_add_message(const struct print_run *run, struct buf *out);

#endif

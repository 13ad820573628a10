/* SPDX-License-Identifier: MIT */
/*
 * Probes. Each specification is compiled into ordinary plan entries (dynamic
 * events, events, filters, triggers, instances), so a session checks, applies and
 * undoes them like any other. What a plan cannot say stays in a struct probes:
 * how to tidy the formats and records, and the sampling timers.
 *
 *	expand.c: spec, site, fetch and predicate, define	before the session
 *	formats.c, scrub.c, sampler.c				during a recording
 *
 * Every call but probes_expand() accepts NULL for a plan without probes.
 */
#ifndef PROBE_PROBE_H
#define PROBE_PROBE_H

#include "base/cleanup.h"
#include "trace-dat/meta/meta.h"

struct probes;
struct tcmd_plan;

/*
 * Replaces the probes of @plan by what they stand for, and reads the kernel but
 * does not change it. If they are @lasting, no recorder will be there to help, and
 * those that need one are refused. *@ret is NULL if there were none.
 */
struct tcmd_error *probes_expand(struct tcmd_plan *plan, bool lasting, struct probes **ret);

/* Stops the sampling timers. Not before the plan has been applied. */
void probes_destroy(struct probes *probes);
DEFINE_CLEANUP(struct probes *, probes_destroy)

/* Gives the probes' formats in @meta their final form, which probes_scrub() gives the records. */
struct tcmd_error *probes_rewrite_formats(struct probes *probes, struct dat_meta *meta);

/*
 * Erases from raw @pages what the kernel copied beyond an array's end or failed to
 * copy, the timer's own frames from samples, and the hits of unwanted processes.
 * Thread-safe. @state is one CPU's, kept between calls, and 0 at first.
 */
void probes_scrub(const struct probes *probes, const struct dat_page_format *format, void *pages,
		  size_t bytes, int *state);

/* Return: 0 if no probe samples. */
uint64_t probes_sample_period_ns(const struct probes *probes);

/* Not where the recorder has timers of its own, for unwinding. */
struct tcmd_error *probes_start_sampling(struct probes *probes, unsigned int nr_cpus);

#endif

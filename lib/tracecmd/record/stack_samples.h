/* SPDX-License-Identifier: MIT */
/*
 * The profile's timers, where programs are to be unwound. At each tick the kernel copies the
 * registers and the newest part of the stack. The copy becomes a call chain at once, which
 * waits for ftrace's record of the same tick. Not thread-safe.
 */
#ifndef RECORD_STACK_SAMPLES_H
#define RECORD_STACK_SAMPLES_H

#include "record/call_chain.h"

struct stack_samples;

/* The timers do not run yet. A buffer that is filling wakes @epoll_fd. */
struct tcmd_error *stack_samples_open(unsigned int nr_cpus, uint64_t period_ns, int epoll_fd,
				      struct stack_samples **ret);
struct tcmd_error *stack_samples_start(struct stack_samples *samples);

/* These three accept NULL. */
void stack_samples_close(struct stack_samples *samples);

/* Chooses the samples for the next call. Between the two, bring the mappings up to date. */
void stack_samples_mark(struct stack_samples *samples);

/* Return: how many samples the kernel had no room for. */
uint64_t stack_samples_unwind(struct stack_samples *samples, struct mappings *mappings);

/*
 * The sample of the tick that began on @cpu at @time_ns, on CLOCK_MONOTONIC.
 * Return: a chain that lasts until the next unwinding, and is empty if the sample was lost or
 * could not be unwound; NULL if it may be still to come.
 */
const struct call_chain *stack_samples_find(const struct stack_samples *samples, unsigned int cpu,
					    uint64_t time_ns);

#endif

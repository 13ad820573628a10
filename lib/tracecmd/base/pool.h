/* SPDX-License-Identifier: MIT */
/*
 * Worker threads that run jobs in the order given.
 *
 * The caller owns each job, normally as a member of a larger structure, so
 * submitting allocates nothing. One thread at a time may wait; in a small pool it
 * works through the queue meanwhile, which lets a pool without threads serve as
 * the single-threaded path.
 */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include <pthread.h>

#include "base/cleanup.h"
#include "base/error.h"

struct pool;

struct pool_job {
	/* @worker indexes per-thread state: 0 is the waiting thread, 1 to threads the pool's. */
	void (*run)(struct pool_job *job, unsigned int worker);
	/* The pool's own; zero at first. */
	struct pool_job *next;
	int state;
	bool is_awaited;
};

/* @threads may be 0. */
struct tcmd_error *pool_create(unsigned int threads, const char *name, struct pool **ret);

/* Lets running jobs end, and drops those still queued. */
void pool_destroy(struct pool *pool);
DEFINE_CLEANUP(struct pool *, pool_destroy)

/* Queue @job, which must not be queued or running. Any thread may submit. */
void pool_submit(struct pool *pool, struct pool_job *job);

/* Return once @job is neither queued nor running. */
void pool_wait(struct pool *pool, struct pool_job *job);

/* Whether pool_wait() would return at once. */
bool pool_is_done(struct pool *pool, const struct pool_job *job);

/* Whether it has threads, and at most one job waits for them. */
bool pool_is_running_dry(struct pool *pool);

/* The number of CPUs that this process may run on. */
unsigned int available_cpus(void);

/* Start a named thread that takes no signals, since those are the application's. */
struct tcmd_error *thread_start(const char *name, void *(*run)(void *), void *argument,
				pthread_t *ret);

#endif

// SPDX-License-Identifier: MIT
#include "base/pool.h"

#include <sched.h>
#include <signal.h>

/* With so many, a waiter that took a job would only keep them all waiting for its own work. */
#define AMPLE_WORKERS 8

enum {
	JOB_IDLE,
	JOB_QUEUED,
	JOB_RUNNING
};

struct worker {
	struct pool *pool;
	pthread_t thread;
	unsigned int index;
};

struct pool {
	pthread_mutex_t lock;
	pthread_cond_t queued;
	pthread_cond_t finished;
	struct pool_job *head;
	struct pool_job **tail;
	unsigned int sleepers;
	bool is_waking; /* one of them has been signalled */
	bool closing;
	unsigned int worker_count;
	struct worker workers[];
};

/* Workers wake each other in turn, which spares whoever submits many jobs a system call for each. */
static void wake_worker(struct pool *pool)
{
	if (!pool->head || !pool->sleepers || pool->is_waking)
		return;
	pool->is_waking = true;
	pthread_cond_signal(&pool->queued);
}

/* Take the job at @link off the queue and run it. The lock is held, except meanwhile. */
static void run_queued(struct pool *pool, struct pool_job **link, unsigned int worker)
{
	struct pool_job *job = *link;

	*link = job->next;
	if (!job->next)
		pool->tail = link;
	job->state = JOB_RUNNING;
	wake_worker(pool);
	pthread_mutex_unlock(&pool->lock);
	job->run(job, worker);
	pthread_mutex_lock(&pool->lock);
	job->state = JOB_IDLE;
	if (job->is_awaited)
		pthread_cond_broadcast(&pool->finished);
	job->is_awaited = false;
}

static void *worker_main(void *argument)
{
	struct worker *worker = argument;
	struct pool *pool = worker->pool;

	pthread_mutex_lock(&pool->lock);
	while (!pool->closing) {
		if (pool->head) {
			run_queued(pool, &pool->head, worker->index);
			continue;
		}
		pool->sleepers++;
		pthread_cond_wait(&pool->queued, &pool->lock);
		pool->sleepers--;
		pool->is_waking = false;
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

struct tcmd_error *pool_create(unsigned int threads, const char *name, struct pool **ret)
{
	cleanup_with(pool_destroy) struct pool *pool =
		calloc(1, sizeof(*pool) + threads * sizeof(pool->workers[0]));

	if (!pool)
		return error_nomem();
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->queued, NULL);
	pthread_cond_init(&pool->finished, NULL);
	pool->tail = &pool->head;
	for (; pool->worker_count < threads; pool->worker_count++) {
		struct worker *worker = &pool->workers[pool->worker_count];

		*worker = (struct worker){ .pool = pool, .index = pool->worker_count + 1 };
		TRY(thread_start(name, worker_main, worker, &worker->thread));
	}
	*ret = take_ptr(pool);
	return NULL;
}

void pool_destroy(struct pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	pthread_cond_broadcast(&pool->queued);
	pthread_mutex_unlock(&pool->lock);
	for (unsigned int i = 0; i < pool->worker_count; i++)
		pthread_join(pool->workers[i].thread, NULL);
	pthread_cond_destroy(&pool->finished);
	pthread_cond_destroy(&pool->queued);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

void pool_submit(struct pool *pool, struct pool_job *job)
{
	pthread_mutex_lock(&pool->lock);
	job->state = JOB_QUEUED;
	job->next = NULL;
	*pool->tail = job;
	pool->tail = &job->next;
	wake_worker(pool);
	pthread_mutex_unlock(&pool->lock);
}

void pool_wait(struct pool *pool, struct pool_job *job)
{
	pthread_mutex_lock(&pool->lock);
	while (job->state != JOB_IDLE) {
		struct pool_job **link = &pool->head;

		/* The awaited job goes first; while another thread has it, any other will do. */
		while (job->state == JOB_QUEUED && *link != job)
			link = &(*link)->next;
		if (*link && pool->worker_count < AMPLE_WORKERS) {
			run_queued(pool, link, 0);
			continue;
		}
		job->is_awaited = true;
		pthread_cond_wait(&pool->finished, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
}

bool pool_is_done(struct pool *pool, const struct pool_job *job)
{
	pthread_mutex_lock(&pool->lock);
	bool done = job->state == JOB_IDLE;
	pthread_mutex_unlock(&pool->lock);
	return done;
}

bool pool_is_running_dry(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	bool is_dry = pool->worker_count && !(pool->head && pool->head->next);
	pthread_mutex_unlock(&pool->lock);
	return is_dry;
}

unsigned int available_cpus(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		return CPU_COUNT(&allowed);

	long online = sysconf(_SC_NPROCESSORS_ONLN);

	return online > 0 ? (unsigned int)online : 1;
}

struct tcmd_error *thread_start(const char *name, void *(*run)(void *), void *argument,
				pthread_t *ret)
{
	sigset_t all, previous;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	int errnum = pthread_create(ret, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);

	if (errnum)
		return error_from_errno(errnum, "cannot start the thread %s", name);
	pthread_setname_np(*ret, name);
	return NULL;
}

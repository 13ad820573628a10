/* SPDX-License-Identifier: MIT */
/* What the agent's threads and its consumers share. */
#ifndef KERNEL_AGENT_STATE_H
#define KERNEL_AGENT_STATE_H

#include <poll.h>
#include <pthread.h>

#include "kernel-agent/agent.h"
#include "kernel-agent/cpu_pipe.h"

struct kagent_splicer;

/* One source, and how far its bytes have come. Counts are totals since the start. */
struct kagent_cpu_queue {
	struct kagent_cpu_pipe cpu_pipe;
	struct kagent_splicer *splicer;
	unsigned int teases; /* the splicer's count of fruitless wake-ups in a row */

	/* Under the agent's lock. */
	uint64_t moved_bytes; /* put into the pipe */
	uint64_t taken_bytes;
	uint64_t released_bytes;
	uint64_t flushed_bytes; /* whole pages moved by the end of the last flush */
	uint64_t ticket; /* the last flush that the splicer has served */
	uint64_t owed_ticket; /* a served flush that consumers still work on ... */
	uint64_t owed_bytes; /* ... and where it ends */
	uint64_t settled_ticket; /* the last flush whose pages were all released */
	bool held; /* by a consumer */
	bool full; /* the splicer waits for room in the pipe */
	bool ended;
};

/* One thread, serving a run of queues. */
struct kagent_splicer {
	struct kagent *agent;
	struct kagent_cpu_queue *queues;
	size_t nr_queues;
	struct pollfd *polled; /* one per queue, then wake_fd */
	int wake_fd;
	pthread_t thread;
};

struct kagent {
	struct kagent_opts opts;
	struct kagent_cpu_queue *queues;
	size_t nr_queues;
	struct kagent_splicer splicers[KAGENT_MAX_THREADS];
	size_t nr_splicers;
	size_t nr_threads; /* that have to be joined */

	pthread_mutex_t lock;
	pthread_cond_t takeable; /* consumers wait here */
	pthread_cond_t progress; /* a flush settled, or the threads may start */
	uint64_t ticket; /* the last flush asked for */
	uint64_t settled_ticket; /* the lowest of the queues' */
	size_t next_queue; /* where the search for a batch resumes, for fairness */
	struct tcmd_error *error;
	bool started;
	bool stopping;
	bool aborted;
};

/* A thread's work; @arg is its splicer. */
void *kagent_splicer_run(void *arg);
void kagent_splicer_wake(struct kagent_splicer *splicer);

/* These need the agent's lock. */
size_t kagent_cpu_queue_ready_bytes(const struct kagent *agent,
				    const struct kagent_cpu_queue *queue);
void kagent_cpu_queue_settle(struct kagent *agent, struct kagent_cpu_queue *queue);
void kagent_note_error(struct kagent *agent, struct tcmd_error *error);

#endif

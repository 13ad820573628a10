/* SPDX-License-Identifier: MIT */
/* What the agent's threads and its consumers share. */
#ifndef KERNEL_AGENT_STATE_H
#define KERNEL_AGENT_STATE_H

#include <poll.h>
#include <pthread.h>

#include "kernel-agent/agent.h"
#include "kernel-agent/reader.h"

/* The kernel wakes a reader when half of its buffer, 1.4 MB by default, is full. */
#define KAGENT_OWN_QUEUE_BYTES MIB

struct kagent_drainer;

/* The memory of one batch. */
struct kagent_block {
	struct kagent_block *next;
	size_t bytes;
	uint64_t queued_ns;
	_Alignas(64) char pages[];
};

/* One source, and how far its blocks have come. Counts are totals since the start. */
struct kagent_cpu_queue {
	struct kagent_drainer *drainer;

	/* The drainer's. */
	struct kagent_reader reader;
	struct kagent_block *filling; /* or NULL */
	bool in_round; /* the source has more to give */
	uint64_t round_ticket; /* the flush that the round serves */
	bool round_is_last;
	unsigned int empty_wakeups; /* fruitless wake-ups in a row */

	/* Under the agent's lock. */
	struct kagent_block *first, *last; /* waiting for a consumer */
	struct kagent_block *held; /* by a consumer */
	uint64_t queued, released; /* blocks */
	uint64_t flushed; /* blocks queued by the end of the last flush */
	uint64_t ticket; /* the last flush that the drainer has served */
	uint64_t owed_ticket; /* a served flush that consumers still work on ... */
	uint64_t owed; /* ... and where it ends */
	uint64_t settled_ticket; /* the last flush whose blocks were all released */
	bool full; /* the drainer waits for a block */
	bool overflowing; /* and the source has filled up too; lasts until the queue is empty */
	bool ended;
};

/* One thread, serving a run of queues. */
struct kagent_drainer {
	struct kagent *agent;
	struct kagent_cpu_queue *queues;
	size_t nr_queues;
	struct pollfd *polled; /* one per queue, then wake_fd */
	int wake_fd;
	struct kagent_pipe pipe;
	pthread_t thread;
};

struct kagent {
	struct kagent_opts opts;
	struct kagent_cpu_queue *queues;
	size_t nr_queues;
	struct kagent_drainer drainers[KAGENT_MAX_THREADS];
	size_t nr_drainers;
	size_t nr_threads; /* that have to be joined */

	pthread_mutex_t lock;
	pthread_cond_t takeable; /* consumers wait here */
	pthread_cond_t progress; /* a flush settled, or the threads may start */
	struct kagent_block *spare_blocks; /* the last released first, as it is still cached */
	size_t unreleased; /* blocks, over all queues */
	uint64_t ticket; /* the last flush asked for */
	uint64_t settled_ticket; /* the lowest of the queues' */
	size_t next_queue; /* where the search for a batch resumes, for fairness */
	struct tcmd_error *error;
	bool started;
	bool stopping;
	bool aborted;
};

/* A thread's work; @arg is its drainer. */
void *kagent_drainer_run(void *arg);

/* An empty block, or NULL if there is no memory. */
struct kagent_block *kagent_block_create(const struct kagent *agent);

/* These need the agent's lock. */
bool kagent_cpu_queue_has_room(const struct kagent *agent, const struct kagent_cpu_queue *queue);
void kagent_cpu_queue_add(struct kagent *agent, struct kagent_cpu_queue *queue,
			  struct kagent_block *block);
void kagent_cpu_queue_settle(struct kagent *agent, struct kagent_cpu_queue *queue);
void kagent_note_error(struct kagent *agent, struct tcmd_error *error);

#endif

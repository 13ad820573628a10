/* SPDX-License-Identifier: MIT */
/* What the agent's threads and its consumers share. */
#ifndef KERNEL_AGENT_STATE_H
#define KERNEL_AGENT_STATE_H

#include <poll.h>
#include <pthread.h>

#include "kernel-agent/agent.h"
#include "kernel-agent/conduit.h"

struct kagent_pump;

/* One source, and how far its bytes have come. Counts are totals since the start. */
struct kagent_lane {
	struct kagent_conduit conduit;
	struct kagent_pump *pump;
	unsigned int teases; /* the pump's count of fruitless wake-ups in a row */

	/* Under the agent's lock. */
	uint64_t moved_bytes; /* put into the pipe */
	uint64_t taken_bytes;
	uint64_t released_bytes;
	uint64_t flushed_bytes; /* whole pages moved by the end of the last flush */
	uint64_t ticket; /* the last flush that the pump has served */
	uint64_t owed_ticket; /* a served flush that consumers still work on ... */
	uint64_t owed_bytes; /* ... and where it ends */
	uint64_t settled_ticket; /* the last flush whose pages were all released */
	bool held; /* by a consumer */
	bool full; /* the pump waits for room in the pipe */
	bool ended;
};

/* One thread, serving a run of lanes. */
struct kagent_pump {
	struct kagent *agent;
	struct kagent_lane *lanes;
	size_t nr_lanes;
	struct pollfd *polled; /* one per lane, then wake_fd */
	int wake_fd;
	pthread_t thread;
};

struct kagent {
	struct kagent_opts opts;
	struct kagent_lane *lanes;
	size_t nr_lanes;
	struct kagent_pump pumps[KAGENT_MAX_THREADS];
	size_t nr_pumps;
	size_t nr_threads; /* that have to be joined */

	pthread_mutex_t lock;
	pthread_cond_t takeable; /* consumers wait here */
	pthread_cond_t progress; /* a flush settled, or the threads may start */
	uint64_t ticket; /* the last flush asked for */
	uint64_t settled_ticket; /* the lowest of the lanes' */
	size_t next_lane; /* where the search for a batch resumes, for fairness */
	struct tcmd_error *error;
	bool started;
	bool stopping;
	bool aborted;
};

/* A thread's work; @arg is its pump. */
void *kagent_pump_run(void *arg);
void kagent_pump_wake(struct kagent_pump *pump);

/* These need the agent's lock. */
size_t kagent_lane_ready_bytes(const struct kagent *agent, const struct kagent_lane *lane);
void kagent_lane_settle(struct kagent *agent, struct kagent_lane *lane);
void kagent_note_error(struct kagent *agent, struct tcmd_error *error);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * The inside of a recorder. setup.c builds one, run.c holds the two threads that
 * steer it, closing.c gathers its last facts, and recorder.c is the public face.
 */
#ifndef RECORD_RECORDER_H
#define RECORD_RECORDER_H

#include <tracereel/record.h>

#include "analyze/latency/conditions.h"
#include "base/pool.h"
#include "base/vec.h"
#include "record/own_calls.h"
#include "record/pack_workers.h"
#include "record/placement.h"
#include "record/task_follower.h"
#include "record/user_stacks.h"
#include "trace-dat/meta/meta.h"
#include "tracefs/plan.h"
#include "probe/probe.h"
#include "tracefs/session.h"
#include "tracefs/workload.h"

enum recorder_phase {
	PHASE_READY,
	PHASE_TRACING,
	PHASE_DRAINING, /* tracing is off; the buffers are being emptied */
	PHASE_ABANDONED, /* destroyed without a start */
};

struct tcmd_recorder {
	struct tcmd_recorder_opts opts;
	struct tcmd_plan *plan; /* the caller's, with our additions */
	struct probes *probes; /* NULL: the plan has none */
	struct user_stacks *user_stacks; /* NULL: nothing asks for mappings */
	struct task_follower *tasks; /* NULL: who they are cannot be followed */
	unsigned long cuts; /* of the file, as of the last commit */
	struct own_calls *own_calls; /* NULL: hiding our threads is left to the kernel */
	struct placement placement; /* of the thread that sets the recorder up */
	struct workload workload;
	pid_t command_pid; /* the workload's, even after its end */
	int workload_fd; /* readable at the command's end; -1 if the kernel has no pidfd */

	struct session *session;
	struct dat_meta *meta; /* after the start it is the committer's, until that ends */
	struct dat_meta *first_meta; /* as at the beginning: the workers' */
	struct tcmd_catalog *catalog; /* of first_meta */

	VEC(struct pack_workers_source) sources;
	struct pack_workers *pack_workers;
	struct dat_sink
		*sink; /* what the pack workers feed; it owns the next two, or is one of them */
	struct dat_sink *file;
	struct dat_sink *live;
	struct conditions conditions; /* if there are any, the sink is a breach sink */

	int stop_fd, commit_fd; /* eventfds that wake the watcher and the committer */
	pthread_t watcher, committer;
	bool has_watcher, has_committer;

	pthread_mutex_t lock; /* for the next two */
	enum recorder_phase phase;
	struct tcmd_error *err;
	pthread_cond_t phase_changed;

	bool started, finished;
	struct tcmd_record_totals totals;
	VEC(struct tcmd_cpu_totals) cpu_totals;
};

/* Everything that tcmd_recorder_create() does to an empty recorder that has its options. */
struct tcmd_error *recorder_set_up(struct tcmd_recorder *recorder, const struct tcmd_plan *plan);

/* The index in the metadata, which always has a top buffer, of the session's buffer @index. */
static inline uint32_t recorder_buffer(const struct tcmd_recorder *recorder, size_t index)
{
	return (uint32_t)dat_meta_find_buffer(recorder->meta,
					      session_buffer(recorder->session, index)->name);
}

/* Makes the two threads, which wait for the phase to move on. */
struct tcmd_error *recorder_create_threads(struct tcmd_recorder *recorder);
void recorder_join_threads(struct tcmd_recorder *recorder);
void recorder_set_phase(struct tcmd_recorder *recorder, enum recorder_phase phase);

/* Waits for @phase or a later one, and returns which it is. */
enum recorder_phase recorder_await(struct tcmd_recorder *recorder, enum recorder_phase phase);

/* Ends a command that is still running. */
void recorder_end_command(struct tcmd_recorder *recorder);

/* Brings the metadata and the totals up to date, once the pack workers have ended. */
struct tcmd_error *recorder_capture_last(struct tcmd_recorder *recorder);

#endif

/* SPDX-License-Identifier: MIT */
/* The inside of a session, shared by its phases: check, claim, apply, run and capture. */
#ifndef TRACEFS_SETUP_H
#define TRACEFS_SETUP_H

#include <pthread.h>

#include "base/map.h"
#include "tracefs/change.h"
#include "tracefs/plan.h"
#include "tracefs/session.h"

/* One of the plan's events, with the kernel's events that it selects. */
struct selection {
	const struct plan_event *asked;
	struct names events; /* "SYSTEM:EVENT" */
};

/* A trigger that waits for the start, so that it counts nothing of the set-up. */
struct trigger {
	char *event, *text;
	bool starts_join; /* a histogram whose variables the next one reads */
};

/* One buffer of the plan, matched against the kernel. */
struct target {
	struct session_buffer shown;
	const struct plan_buffer *asked;
	const struct plan_buffer *settings; /* where its pids, sizes and mask come from */
	char *instance; /* its name in the kernel */
	char *busy_reason; /* not NULL: a private stand-in for a buffer that is in use */
	char *dir, *clock, *tracer, *cpumask;
	char *saved_latency; /* tracing_max_latency, when the worst case was last stored */
	int claim_fd;
	bool switch_saved; /* tracing_on is in the journal */

	VEC(struct selection) selections;
	struct names enabled, disabled;
	struct names functions, notrace; /* with the module added */
	struct names pids, excluded_pids; /* as the kernel knows them */
	struct scope *scope; /* NULL: it names no process or cgroup */
	VEC(struct trigger) triggers;
};

struct session {
	struct tcmd_plan *plan;
	struct session_opts opts;
	struct journal *journal;
	VEC(struct target) targets;
	unsigned int nr_cpus;
	bool armed, stopped, results_told;
	struct map task_names; /* pid to owned string */
	struct names known_events, traced_events; /* sorted: the kernel's, and all that were on */
	struct names typed_modules; /* whose prototypes are stored; empty if none are needed */
	bool follows_cgroups;
	int cgroup_notes_fd; /* inotify's queue for them, or -1 */
	uint64_t cgroups_due_ns;

	pthread_mutex_t lock; /* while tracing: for these three, the journal and the switches */
	struct buf late_pids; /* the blob of that name */
	struct watch *watch; /* NULL unless it records */
	struct modules *modules; /* likewise, or if the kernel has none */
};

/* The settings that say which tasks @target traces. */
static inline const struct plan_buffer *target_task_settings(const struct target *target)
{
	return plan_buffer_chooses_tasks(target->asked) ? target->asked : target->settings;
}

/* Whether the buffers are to be wiped first. */
static inline bool session_starts_clean(const struct session *session)
{
	return (session->opts.mode == SESSION_RECORD || session->opts.mode == SESSION_START) &&
	       !session->plan->on_top;
}

/* Matches every name in the plan against the kernel, and fills in the targets. Reads only. */
struct tcmd_error *session_check(struct session *session);

/* Decides which instance serves @target, and marks it as taken. Changes no tracing file. */
struct tcmd_error *session_claim(struct session *session, struct target *target);

/* Marks an instance as being recorded, until *@ret_fd is closed. Fails if it already is. */
struct tcmd_error *claim_instance(const char *instance, int *ret_fd);

/* Creates the dynamic events and instances, and sets each buffer up. */
struct tcmd_error *session_set_up(struct session *session);

/* Has the kernel judge the waiting triggers in a scratch buffer, if there are events to lose. */
struct tcmd_error *session_rehearse_triggers(struct session *session);

/* Adds the waiting triggers. Some need tracing to be on, and leave it so. */
struct tcmd_error *session_add_triggers(struct session *session);

struct tcmd_error *target_add_trigger(struct target *target, const char *event, const char *text);

/* With the lock held: stores the tasks that have come into the traced cgroups. */
struct tcmd_error *session_save_late_pids(const struct session *session, struct dat_meta *meta,
					  bool *changed);

/* Whether @target's buffer has unread events, or may have. */
bool target_holds_events(const struct session *session, const struct target *target);

/* Sets @target's tracing_on, journalling only the first change. */
struct tcmd_error *target_switch(struct session *session, struct target *target, bool on);

/* Set the event filters, and then the event switches, of @target. */
struct tcmd_error *target_set_filters(struct session *session, const struct target *target);
struct tcmd_error *target_set_events(struct session *session, const struct target *target);

/* Sets the limits of function_graph, which exist once and bind that tracer in every buffer. */
struct tcmd_error *session_set_graph(struct session *session);

/* Sets the function filters and the tracer of @target. */
struct tcmd_error *target_set_tracer(struct session *session, const struct target *target);

#endif

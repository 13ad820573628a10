// SPDX-License-Identifier: MIT
/* Following the tasks that enter a traced cgroup while a recording runs. */
#include "trace-dat/meta/late_pids.h"
#include "tracefs/scope.h"
#include "tracefs/tasks.h"
#include "tracefs/watch.h"
#include "tracefs/clock.h"

/* clone3() can start a task in a cgroup that has others, and no note tells of that. */
#define MIN_INTERVAL_NS (100 * NS_PER_MS)
#define MAX_INTERVAL_NS NS_PER_S
/* Between those limits, looking takes this share of a CPU. */
#define INTERVAL_PER_CPU_TIME 100
/* Readers must work out for themselves that any more are traced. */
#define MAX_LATE_PIDS 16384

int session_cgroups_fd(const struct session *session)
{
	return session->cgroup_notes_fd;
}

int session_cgroups_wait_ms(const struct session *session)
{
	if (!session->follows_cgroups)
		return -1;

	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	return (int)howmany(MAX(session->cgroups_due_ns, now_ns) - now_ns, NS_PER_MS);
}

static struct tcmd_error *follow(struct session *session, const struct target *target)
{
	cleanup_names struct names found = {};
	struct dat_late_pid late;
	bool wrote = false;

	TRY(scope_update(session, target, &found, &wrote));
	if (wrote)
		TRY(watch_accept_pids(session->watch, target));
	if (found.count)
		TRY(ftrace_read_clock(target->instance, &late.from_ts));
	names_each(pid, &found) {
		late.pid = (uint32_t)strtol(pid, NULL, 10);
		if (session->late_pids.len / DAT_LATE_PID_BYTES < MAX_LATE_PIDS)
			dat_late_pid_encode(&late, &session->late_pids);
	}
	return buf_error(&session->late_pids);
}

struct tcmd_error *session_follow_cgroups(struct session *session)
{
	if (!session->follows_cgroups || (!tasks_read_cgroup_notes(session->cgroup_notes_fd) &&
					  session_cgroups_wait_ms(session)))
		return NULL;

	uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct tcmd_error *err = NULL;

	pthread_mutex_lock(&session->lock);
	vec_for_each(target, &session->targets)
		if (target->scope)
			err = err ?: follow(session, target);
	pthread_mutex_unlock(&session->lock);

	uint64_t interval_ns = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * INTERVAL_PER_CPU_TIME;

	interval_ns = MAX(interval_ns, MIN_INTERVAL_NS);
	session->cgroups_due_ns = clock_ns(CLOCK_MONOTONIC) + MIN(interval_ns, MAX_INTERVAL_NS);
	return err;
}

struct tcmd_error *session_save_late_pids(const struct session *session, struct dat_meta *meta,
					  bool *changed)
{
	const struct dat_span *saved = dat_meta_blob(meta, DAT_LATE_PIDS_TAG);

	if (session->late_pids.len == (saved ? saved->size : 0))
		return NULL;
	*changed = true;
	return dat_meta_set_blob(meta, DAT_LATE_PIDS_TAG, session->late_pids.data,
				 session->late_pids.len);
}

/* SPDX-License-Identifier: MIT */
/*
 * The two threads that steer a recording. The committer may wait long for a disk
 * or a peer, so another, the watcher, turns tracing off at the moment it should end,
 * and notes the moments at which modules come and go, and tasks enter a traced cgroup.
 */
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "private/record.h"
#include "record/breach_sink.h"
#include "record/file_sink.h"
#include "record/live_sink.h"
#include "record/recorder.h"
#include "record/rights.h"
#include "trace-dat/meta/earlier_boot.h"

#define REAP_POLL_MS 10 /* where the kernel has no pidfd */
#define TERMINATION_MS 1000
#define LIVE_FLUSH_MS 5000
#define LATE_EVENTS_NS (20 * NS_PER_S) /* longer than any takes to reach its sink */
/* A live round wakes four threads, so rounds are longer after this many that found nothing. */
#define QUIET_ROUNDS 10
#define QUIET_ROUND_MS 333

void recorder_set_phase(struct tcmd_recorder *recorder, enum recorder_phase phase)
{
	pthread_mutex_lock(&recorder->lock);
	recorder->phase = phase;
	pthread_cond_broadcast(&recorder->phase_changed);
	pthread_mutex_unlock(&recorder->lock);
}

enum recorder_phase recorder_await(struct tcmd_recorder *recorder, enum recorder_phase phase)
{
	pthread_mutex_lock(&recorder->lock);
	while (recorder->phase < phase)
		pthread_cond_wait(&recorder->phase_changed, &recorder->lock);
	phase = recorder->phase;
	pthread_mutex_unlock(&recorder->lock);
	return phase;
}

static void wake(int fd)
{
	int saved_errno = errno;

	eventfd_write(fd, 1);
	errno = saved_errno;
}

void tcmd_recorder_request_stop(struct tcmd_recorder *recorder)
{
	wake(recorder->stop_fd);
}

void tcmd_recorder_request_cut(struct tcmd_recorder *recorder)
{
	if (recorder->conditions.all.count)
		breach_sink_request_save(recorder->sink);
	else if (recorder->file)
		file_sink_request_cut(recorder->file);
	wake(recorder->commit_fd);
}

/* Keeps @err, which may be NULL, if it is the first, and stops the recording. Thread-safe. */
static void recorder_fail(struct tcmd_recorder *recorder, struct tcmd_error *err)
{
	if (!err)
		return;
	pthread_mutex_lock(&recorder->lock);
	recorder->err = error_first(recorder->err, err);
	pthread_mutex_unlock(&recorder->lock);
	tcmd_recorder_request_stop(recorder);
}

/* Return: whether the command has ended, which the totals then tell of. */
static bool reap(struct tcmd_recorder *recorder)
{
	int status;
	pid_t reaped = waitpid(recorder->workload.pid, &status, WNOHANG);

	if (!reaped)
		return false;
	/* An application that ignores SIGCHLD, or reaps every child, leaves us no status. */
	recorder->totals.command_ended = reaped > 0;
	recorder->totals.wait_status = reaped > 0 ? status : 0;
	recorder->workload.pid = 0;
	return true;
}

void recorder_end_command(struct tcmd_recorder *recorder)
{
	struct pollfd end = { .fd = recorder->workload_fd, .events = POLLIN };

	if (!recorder->workload.pid || reap(recorder))
		return;
	kill(recorder->workload.pid, SIGTERM);
	for (int waited_ms = 0; waited_ms < TERMINATION_MS; waited_ms += REAP_POLL_MS) {
		poll(&end, 1, REAP_POLL_MS);
		if (reap(recorder))
			return;
	}
	notice_warning(recorder->opts.observer,
		       "%s (pid %d) was sent SIGTERM, and is still running",
		       recorder->opts.command[0], recorder->workload.pid);
}

static struct tcmd_error *look_at_modules(struct tcmd_recorder *recorder)
{
	bool hurry;

	WITH_ROOT_RIGHTS;

	TRY(session_look_at_modules(recorder->session, &hurry));
	if (hurry)
		eventfd_write(recorder->commit_fd, 1);
	return NULL;
}

static struct tcmd_error *follow_cgroups(struct tcmd_recorder *recorder)
{
	WITH_ROOT_RIGHTS;

	return session_follow_cgroups(recorder->session);
}

static void await_the_end(struct tcmd_recorder *recorder)
{
	struct pollfd news[] = {
		{ .fd = recorder->stop_fd, .events = POLLIN },
		{ .fd = recorder->workload_fd, .events = POLLIN },
		{ .fd = session_modules_fd(recorder->session), .events = POLLIN },
		{ .fd = session_cgroups_fd(recorder->session), .events = POLLIN },
	};
	bool polling = recorder->workload.pid && recorder->workload_fd < 0;

	for (;;) {
		int cgroups_ms = session_cgroups_wait_ms(recorder->session);
		bool any = poll(news, ARRAY_SIZE(news), polling ? REAP_POLL_MS : cgroups_ms) > 0;

		if ((any && (news[0].revents || news[1].revents)) || (polling && reap(recorder)))
			return;
		if (any && news[2].revents)
			recorder_fail(recorder, look_at_modules(recorder));
		if (cgroups_ms >= 0)
			recorder_fail(recorder, follow_cgroups(recorder));
	}
}

static struct tcmd_error *stop_tracing(struct tcmd_recorder *recorder)
{
	if (recorder->opts.source != TCMD_SOURCE_PLAN)
		return NULL;

	WITH_ROOT_RIGHTS;

	return session_stop(recorder->session);
}

static void *watch(void *argument)
{
	struct tcmd_recorder *recorder = argument;

	if (recorder_await(recorder, PHASE_TRACING) == PHASE_ABANDONED)
		return NULL;
	await_the_end(recorder);
	recorder_fail(recorder, stop_tracing(recorder));
	pack_workers_stop(recorder->pack_workers);
	recorder_set_phase(recorder, PHASE_DRAINING);
	eventfd_write(recorder->commit_fd, 1);
	return NULL;
}

static unsigned int round_ms(const struct tcmd_recorder *recorder, bool quiet)
{
	if (recorder->opts.live || recorder->opts.speculation || recorder->conditions.all.count)
		return MIN(recorder->opts.commit_ms, quiet ? QUIET_ROUND_MS : LIVE_ROUND_MS);
	return recorder->opts.commit_ms;
}

static struct tcmd_error *refresh(struct tcmd_recorder *recorder, bool *changed)
{
	WITH_ROOT_RIGHTS;

	if (dat_meta_is_of_earlier_boot(recorder->meta))
		return NULL;
	return session_refresh(recorder->session, recorder->meta, changed);
}

/* A new piece, and a live cursor, have no use for the tasks that ended before their events. */
static struct tcmd_error *save_tasks(struct tcmd_recorder *recorder, bool *changed)
{
	const struct tcmd_recorder_opts *opts = &recorder->opts;
	unsigned long cuts = recorder->file ? file_sink_cuts(recorder->file) : 0;

	/* Speculation may hold events back for any time. */
	if (!opts->speculation && (recorder->live || cuts != recorder->cuts))
		task_follower_forget(recorder->tasks, LATE_EVENTS_NS + opts->commit_ms * NS_PER_MS);
	recorder->cuts = cuts;
	return task_follower_save(recorder->tasks,
				  !recorder->live && !opts->rotate_bytes && !opts->rotate_ns,
				  recorder->meta, changed);
}

static struct tcmd_error *commit(struct tcmd_recorder *recorder)
{
	bool changed = false;

	TRY(refresh(recorder, &changed));
	TRY(save_tasks(recorder, &changed));
	if (recorder->user_stacks)
		TRY(user_stacks_save(recorder->user_stacks, recorder->meta, &changed));
	return recorder->sink->ops->commit(recorder->sink, changed ? recorder->meta : NULL);
}

/*
 * A file gains by a commit even if a busy CPU is behind. A cursor would take it for a promise
 * that nothing older is to come.
 */
static struct tcmd_error *commit_partly(struct tcmd_recorder *recorder)
{
	if (recorder->conditions.all.count)
		return breach_sink_judge(recorder->sink);
	return recorder->live ? NULL : commit(recorder);
}

/* Sleeps until @until_ns, a rotation or a request. Return: whether tracing goes on. */
static bool await_round(struct tcmd_recorder *recorder, uint64_t until_ns)
{
	struct pollfd request = { .fd = recorder->commit_fd, .events = POLLIN };
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	eventfd_t count;

	if (recorder->file == recorder->sink)
		until_ns = MIN(until_ns, file_sink_deadline_ns(recorder->file));

	struct timespec rest = timespec_from_ns(until_ns - MIN(until_ns, now_ns));

	if (ppoll(&request, 1, &rest, NULL) > 0)
		eventfd_read(recorder->commit_fd, &count);
	return recorder_await(recorder, PHASE_TRACING) == PHASE_TRACING;
}

static void *commit_regularly(void *argument)
{
	struct tcmd_recorder *recorder = argument;
	unsigned int period_ms = round_ms(recorder, false);
	uint64_t batches = 0, empty_rounds = 0;
	unsigned int flush_ms = recorder->live ? LIVE_FLUSH_MS : recorder->opts.commit_ms / 2 + 1;

	if (recorder_await(recorder, PHASE_TRACING) == PHASE_ABANDONED)
		return NULL;
	for (uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
	     await_round(recorder, began_ns + period_ms * NS_PER_MS);) {
		began_ns = clock_ns(CLOCK_MONOTONIC);

		bool is_flushed = pack_workers_flush(recorder->pack_workers, flush_ms);

		recorder_fail(recorder, is_flushed ? commit(recorder) : commit_partly(recorder));

		uint64_t earlier_batches = batches;

		batches = pack_workers_batches(recorder->pack_workers);
		empty_rounds = batches == earlier_batches ? empty_rounds + 1 : 0;
		period_ms = round_ms(recorder, empty_rounds >= QUIET_ROUNDS);
	}
	while (!pack_workers_wait(recorder->pack_workers, period_ms))
		recorder_fail(recorder, commit_partly(recorder));

	recorder_fail(recorder, pack_workers_error(recorder->pack_workers));
	recorder_end_command(recorder);
	recorder_fail(recorder, refresh(recorder, &(bool){ false }));
	recorder_fail(recorder, recorder_capture_last(recorder));
	if (recorder->live)
		recorder_fail(recorder,
			      recorder->sink->ops->finish(recorder->sink, recorder->meta));
	return NULL;
}

struct tcmd_error *recorder_create_threads(struct tcmd_recorder *recorder)
{
	TRY(thread_start("tcmd-watch", watch, recorder, &recorder->watcher));
	recorder->has_watcher = true;
	TRY(thread_start("tcmd-commit", commit_regularly, recorder, &recorder->committer));
	recorder->has_committer = true;
	return task_follower_start(recorder->tasks);
}

void recorder_join_threads(struct tcmd_recorder *recorder)
{
	if (recorder->has_watcher)
		pthread_join(recorder->watcher, NULL);
	if (recorder->has_committer)
		pthread_join(recorder->committer, NULL);
	recorder->has_watcher = recorder->has_committer = false;
}

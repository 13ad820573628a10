/* SPDX-License-Identifier: MIT */
#include "record/recorder.h"

#include <sys/eventfd.h>

#include <tracereel/plan.h>
#include <tracereel/speculation.h>

#include "base/opts.h"
#include "event/catalog.h"
#include "net/link.h"
#include "private/record.h"
#include "private/speculation.h"
#include "record/breach_sink.h"
#include "record/file_sink.h"
#include "record/live_sink.h"
#include "record/rights.h"
#include "record/room.h"
#include "record/speculating_sink.h"

#define DEFAULT_COMMIT_MS 1000

DEFINE_CLEANUP(struct tcmd_recorder *, tcmd_recorder_destroy)
DEFINE_CLEANUP(struct tcmd_cursor *, tcmd_cursor_close)

struct tcmd_error *tcmd_recorder_create(const struct tcmd_plan *plan,
					const struct tcmd_recorder_opts *opts,
					struct tcmd_recorder **ret)
{
	cleanup_with(tcmd_recorder_destroy) struct tcmd_recorder *recorder =
		calloc(1, sizeof(*recorder));

	if (!recorder)
		return error_nomem();
	pthread_mutex_init(&recorder->lock, NULL);
	pthread_cond_init(&recorder->phase_changed, NULL);
	recorder->workload_fd = -1;
	recorder->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	recorder->commit_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (recorder->stop_fd < 0 || recorder->commit_fd < 0)
		return error_from_errno(errno, "create the recorder's event descriptors");

	TRY(OPTS_LOAD(&recorder->opts, opts));
	recorder->opts.commit_ms = recorder->opts.commit_ms ?: DEFAULT_COMMIT_MS;
	TRY(recorder_set_up(recorder, plan));
	if (!recorder->opts.hide_process)
		placement_leave(&recorder->placement);
	*ret = take_ptr(recorder);
	return NULL;
}

/* The kernel refuses to remove an instance, or change a tracer, while its buffers are open. */
static struct tcmd_error *release_kernel(struct tcmd_recorder *recorder)
{
	pack_workers_destroy(take_ptr(recorder->pack_workers));
	own_calls_destroy(take_ptr(recorder->own_calls));
	task_follower_destroy(take_ptr(recorder->tasks));
	probes_destroy(take_ptr(recorder->probes));
	user_stacks_destroy(take_ptr(recorder->user_stacks));
	vec_for_each(source, &recorder->sources)
		close(source->fd);
	vec_deinit(&recorder->sources);
	net_link_close_clock(recorder->opts.link);

	WITH_ROOT_RIGHTS;

	return session_close(take_ptr(recorder->session));
}

void tcmd_recorder_destroy(struct tcmd_recorder *recorder)
{
	if (!recorder)
		return;
	if (recorder->started)
		tcmd_error_destroy(tcmd_recorder_finish(recorder));
	recorder_set_phase(recorder, PHASE_ABANDONED);
	recorder_join_threads(recorder);
	workload_abandon(&recorder->workload);
	tcmd_error_destroy(release_kernel(recorder));
	if (recorder->sink)
		recorder->sink->ops->destroy(recorder->sink);
	conditions_deinit(&recorder->conditions);
	placement_leave(&recorder->placement);
	catalog_destroy(recorder->catalog);
	dat_meta_destroy(recorder->first_meta);
	dat_meta_destroy(recorder->meta);
	tcmd_plan_destroy(recorder->plan);
	tcmd_error_destroy(recorder->err);
	vec_deinit(&recorder->cpu_totals);
	close_at_exit(&recorder->workload_fd);
	close_at_exit(&recorder->stop_fd);
	close_at_exit(&recorder->commit_fd);
	pthread_cond_destroy(&recorder->phase_changed);
	pthread_mutex_destroy(&recorder->lock);
	free(recorder);
}

struct tcmd_reader *tcmd_recorder_reader(const struct tcmd_recorder *recorder)
{
	return recorder->live ? live_sink_reader(recorder->live) : NULL;
}

struct tcmd_error *tcmd_recorder_cursor(struct tcmd_recorder *recorder,
					const struct tcmd_cursor_opts *opts,
					struct tcmd_cursor **ret)
{
	if (!recorder->live || recorder->started)
		return error_new(INVALID,
				 "only a live recorder has a cursor, opened before its start");

	cleanup_with(tcmd_cursor_close) struct tcmd_cursor *cursor = NULL;

	TRY(live_sink_cursor(recorder->live, opts, &cursor));
	if (recorder->opts.speculation)
		TRY(tcmd_cursor_speculate(cursor, recorder->opts.speculation));
	*ret = take_ptr(cursor);
	return NULL;
}

static struct tcmd_error *start_tracing(struct tcmd_recorder *recorder)
{
	if (recorder->opts.source != TCMD_SOURCE_PLAN)
		return NULL;

	WITH_ROOT_RIGHTS;

	TRY(session_arm(recorder->session));
	pack_workers_start(recorder->pack_workers);
	if (user_stacks_unwinds(recorder->user_stacks))
		TRY(user_stacks_start_sampling(recorder->user_stacks));
	else
		TRY(probes_start_sampling(recorder->probes, session_nr_cpus(recorder->session)));
	return session_start(recorder->session);
}

struct tcmd_error *tcmd_recorder_start(struct tcmd_recorder *recorder)
{
	if (recorder->started || !recorder->session)
		return error_new(INVALID, "a recorder can be started only once");

	struct tcmd_error *err = start_tracing(recorder);

	if (!err && recorder->file && recorder->opts.source != TCMD_SOURCE_PLAN)
		err = room_check(recorder->session, &recorder->opts);
	if (!err && recorder->workload.pid)
		err = error_wrap(workload_release(&recorder->workload), "%s",
				 recorder->opts.command[0]);
	if (!err && recorder->file)
		err = file_sink_publish(recorder->file);
	if (err) {
		workload_abandon(&recorder->workload);
		recorder_end_command(recorder);
		return error_first(err, release_kernel(recorder));
	}

	recorder->started = true;
	/* Buffers that hold the only copy of a trace are left alone until the output is sure. */
	if (recorder->opts.source != TCMD_SOURCE_PLAN) {
		pack_workers_start(recorder->pack_workers);
		tcmd_recorder_request_stop(recorder);
	}
	recorder_set_phase(recorder, PHASE_TRACING);
	return NULL;
}

void tcmd_recorder_wait(struct tcmd_recorder *recorder)
{
	if (recorder->started)
		recorder_await(recorder, PHASE_DRAINING);
}

static struct tcmd_error *finish_output(struct tcmd_recorder *recorder)
{
	struct tcmd_record_totals *totals = &recorder->totals;
	struct tcmd_error *err = net_link_stop(recorder->opts.link, recorder->meta);

	if (recorder->live)
		return err;
	err = error_first(err, recorder->sink->ops->finish(recorder->sink, recorder->meta));
	if (recorder->opts.speculation)
		totals->events = speculating_sink_events(recorder->sink);
	if (recorder->conditions.all.count)
		breach_sink_totals(recorder->sink, totals);
	if (recorder->file)
		file_sink_totals(recorder->file, &totals->files, &totals->file_bytes);
	return err;
}

struct tcmd_error *tcmd_recorder_finish(struct tcmd_recorder *recorder)
{
	if (!recorder->started || recorder->finished)
		return error_new(INVALID, "the recorder is not running");
	recorder->finished = true;
	tcmd_recorder_request_stop(recorder);
	if (recorder->live)
		live_sink_abandon(recorder->live);
	recorder_join_threads(recorder);

	/* The closing copy is the recorder's work too, but worth doing anywhere. */
	cleanup_placement struct placement placement = {};

	tcmd_error_destroy(placement_enter(&placement, recorder->opts.recorder_cpus));

	struct tcmd_error *err = error_first(take_ptr(recorder->err), finish_output(recorder));

	return error_first(err, release_kernel(recorder));
}

const struct tcmd_record_totals *tcmd_recorder_totals(const struct tcmd_recorder *recorder)
{
	return &recorder->totals;
}

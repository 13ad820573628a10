// SPDX-License-Identifier: MIT
#include "record/task_follower.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/pool.h"
#include "record/clock_bridge.h"
#include "record/proc_tasks.h"
#include "record/rights.h"
#include "record/task_news.h"
#include "tracefs/pids.h"

/* Each save writes the whole list, so a long one is saved less often. */
#define SAVE_PAUSE_NS_PER_ENTRY (10 * NS_PER_US)
/* Far more than two clocks differ. One that counts ticks takes it for ticks. */
#define BIRTH_MARGIN_NS (10 * NS_PER_MS)
#define RESCAN_PAUSE_NS NS_PER_S
#define MAX_ENTRIES 1000000

struct task_follower {
	const struct tcmd_observer *observer;
	pthread_t thread;
	bool has_thread;
	int stop_fd;

	pthread_mutex_t lock; /* for all that follows */
	struct task_news *news; /* the thread closes it as it ends */
	struct clock_bridge clock;
	struct proc_tasks proc;
	struct task_log log;
	struct map cgroups; /* by id: the number of the path, until the log next forgets */
	uint64_t saved_ns, scanned_ns;
	size_t kept_count; /* of entries, when the log last forgot */
	bool has_lost_track, has_told_loss, has_told_limit;
};

static void note_cgroup(struct task_follower *follower, uint64_t id, const char *path)
{
	struct map_entry *entry = map_put(&follower->cgroups, id);

	if (entry)
		entry->value = dat_identities_number(&follower->log.list, path ?: "", SIZE_MAX);
}

static const char *cgroup_path(struct task_follower *follower, uint64_t id)
{
	if (!map_find(&follower->cgroups, id))
		note_cgroup(follower, id, proc_tasks_cgroup_path(&follower->proc, id));

	const struct map_entry *entry = map_find(&follower->cgroups, id);

	return dat_identities_text(&follower->log.list, entry ? (uint32_t)entry->value : 0);
}

static void take_exit(struct task_follower *follower, const struct news *item, uint64_t ts)
{
	if (item->cgroup_id && task_log_doubts_cgroup(&follower->log, item->pid)) {
		struct task_facts facts = { item->pid,
					    .cgroup = cgroup_path(follower, item->cgroup_id) };

		task_log_complete(&follower->log, &facts,
				  task_log_find(&follower->log, item->pid)->from_ts);
	}
	task_log_exit(&follower->log, item->pid, ts);
}

static void take_item(struct task_follower *follower, const struct news *item)
{
	struct time_bounds when = clock_bridge_convert(&follower->clock, item->time_ns);
	struct task_log *log = &follower->log;

	switch (item->kind) {
	case NEWS_BIRTH:
		return task_log_birth(log, item->pid, item->maker, item->maker_tgid,
				      item->clone_flags, when.earliest_ts);
	case NEWS_EXIT:
		return take_exit(follower, item, when.latest_ts);
	case NEWS_MOVE:
		return task_log_move(log, item->pid, item->text, when);
	case NEWS_NAME:
	case NEWS_EXEC:
		return task_log_rename(log, item->pid, item->text, item->kind == NEWS_EXEC);
	case NEWS_CGROUP:
		return note_cgroup(follower, item->cgroup_id, item->text);
	case NEWS_LOSS:
		follower->has_lost_track = true;
		return task_log_lose_track(log, when.earliest_ts);
	}
}

static void take_news(struct task_follower *follower)
{
	clock_bridge_update(&follower->clock, task_news_gather(follower->news));
	for (const struct news *item; (item = task_news_next(follower->news));)
		take_item(follower, item);
}

/* What /proc showed of a task, and the entry that it then had. */
struct sighted_task {
	struct task_facts facts;
	uint64_t from_ts;
};

static const char *lasting_copy(struct task_log *log, const char *text)
{
	return dat_identities_text(&log->list,
				   dat_identities_number(&log->list, text ?: "", SIZE_MAX));
}

/* /proc may show a move, or a pid's next owner, that the news has yet to tell of. */
static void ask_about_unsure(struct task_follower *follower)
{
	struct task_log *log = &follower->log;
	VEC(struct sighted_task) sighted = {};

	vec_for_each(pid, &log->unsure) {
		const struct dat_identity *entry = task_log_find(log, *pid);
		struct sighted_task task;

		if (!entry || !proc_tasks_read(&follower->proc, *pid, &task.facts))
			continue;
		task.from_ts = entry->from_ts;
		task.facts.cgroup = lasting_copy(log, task.facts.cgroup);
		task.facts.name = lasting_copy(log, task.facts.name);
		log->list.failed |= !vec_push(&sighted, task);
	}
	log->unsure.count = 0;
	if (sighted.count)
		take_news(follower);
	vec_for_each(task, &sighted)
		task_log_complete(log, &task->facts, task->from_ts);
	vec_deinit(&sighted);
}

static void find_track(struct task_follower *follower)
{
	if (!follower->has_told_loss)
		notice_warning(follower->observer,
			       "tasks are starting too fast to follow, so for a "
			       "while their processes and cgroups are unknown");
	follower->has_told_loss = true;
	if (clock_ns(CLOCK_MONOTONIC) - follower->scanned_ns < RESCAN_PAUSE_NS)
		return;
	follower->has_lost_track = false;
	clock_bridge_update(&follower->clock, true);
	proc_tasks_meet_all(&follower->proc, &follower->log, follower->clock.last.ts);
	follower->scanned_ns = clock_ns(CLOCK_MONOTONIC);
}

static void forget(struct task_follower *follower, uint64_t ts, size_t extra)
{
	task_log_forget(&follower->log, ts, extra);
	map_deinit(&follower->cgroups);
	follower->kept_count = follower->log.list.entries.count;
}

static void catch_up(struct task_follower *follower)
{
	WITH_ROOT_RIGHTS;

	take_news(follower);
	ask_about_unsure(follower);
	if (follower->has_lost_track)
		find_track(follower);
	if (follower->log.list.entries.count < MAX(MAX_ENTRIES, 2 * follower->kept_count))
		return;
	if (!follower->has_told_limit)
		notice_warning(follower->observer,
			       "the file has room for the processes and cgroups of %d tasks, so "
			       "those of the earliest are dropped",
			       MAX_ENTRIES);
	follower->has_told_limit = true;
	forget(follower, 0, MAX_ENTRIES / 2);
}

static void *follow(void *argument)
{
	struct task_follower *follower = argument;
	struct pollfd fds[] = { { follower->stop_fd, POLLIN },
				{ task_news_fd(follower->news), POLLIN } };

	while (poll(fds, ARRAY_SIZE(fds), -1) < 0 || !fds[0].revents) {
		pthread_mutex_lock(&follower->lock);
		catch_up(follower);
		pthread_mutex_unlock(&follower->lock);
	}
	task_news_close(take_ptr(follower->news));
	return NULL;
}

void task_follower_destroy(struct task_follower *follower)
{
	if (!follower)
		return;
	if (follower->has_thread) {
		eventfd_write(follower->stop_fd, 1);
		pthread_join(follower->thread, NULL);
	}
	task_news_close(follower->news);
	close_at_exit(&follower->stop_fd);
	clock_bridge_close(&follower->clock);
	proc_tasks_deinit(&follower->proc);
	task_log_deinit(&follower->log);
	map_deinit(&follower->cgroups);
	pthread_mutex_destroy(&follower->lock);
	free(follower);
}
DEFINE_CLEANUP(struct task_follower *, task_follower_destroy)

static struct tcmd_error *start_following(struct task_follower *follower,
					  const struct session *session)
{
	const struct session_buffer *first = session_buffer(session, 0);

	if (pids_need_translation())
		return error_new(UNSUPPORTED, "the pids of this pid namespace are not the trace's");
	for (size_t i = 1; i < session_nr_buffers(session); i++) {
		if (!str_equal(session_buffer(session, i)->clock, first->clock))
			return error_new(UNSUPPORTED, "the buffers have different clocks");
	}
	TRY(clock_bridge_open(&follower->clock, first->dir));
	/* The news first, so that nothing falls between it and the look at /proc. */
	TRY(task_news_open(session_nr_cpus(session), follower->proc.has_cgroup_ids,
			   &follower->news));
	proc_tasks_meet_all(&follower->proc, &follower->log, 0);
	return NULL;
}

struct tcmd_error *task_follower_create(const struct session *session,
					const struct tcmd_observer *observer,
					struct task_follower **ret)
{
	cleanup_with(task_follower_destroy) struct task_follower *follower =
		malloc(sizeof(*follower));

	WITH_ROOT_RIGHTS;

	if (!follower)
		return error_nomem();
	*follower = (struct task_follower){ observer, .stop_fd = eventfd(0, EFD_CLOEXEC),
					    .lock = PTHREAD_MUTEX_INITIALIZER, .clock.trace.fd = -1,
					    .log.birth_margin = BIRTH_MARGIN_NS };

	struct tcmd_error *failure =
		follower->stop_fd < 0 ? error_from_errno(errno, "eventfd") : NULL;

	proc_tasks_init(&follower->proc);
	TRY(failure);

	cleanup_error struct tcmd_error *err = start_following(follower, session);

	if (err) {
		notice_debug(observer, "the processes and cgroups of tasks will not be stored: %s",
			     tcmd_error_message(err));
		return NULL;
	}
	*ret = take_ptr(follower);
	return NULL;
}

struct tcmd_error *task_follower_start(struct task_follower *follower)
{
	if (!follower)
		return NULL;
	TRY(thread_start("tcmd-tasks", follow, follower, &follower->thread));
	follower->has_thread = true;
	return NULL;
}

static struct tcmd_error *store(struct task_follower *follower, struct dat_meta *meta,
				bool *changed)
{
	if (!follower->log.has_changed)
		return NULL;
	follower->log.has_changed = false;
	follower->saved_ns = clock_ns(CLOCK_MONOTONIC);
	*changed = true;
	return dat_identities_store(&follower->log.list, meta);
}

struct tcmd_error *task_follower_save(struct task_follower *follower, bool may_wait,
				      struct dat_meta *meta, bool *changed)
{
	struct tcmd_error *err = NULL;

	if (!follower)
		return NULL;
	pthread_mutex_lock(&follower->lock);
	catch_up(follower);
	if (!may_wait || clock_ns(CLOCK_MONOTONIC) - follower->saved_ns >=
				 follower->log.list.entries.count * SAVE_PAUSE_NS_PER_ENTRY)
		err = store(follower, meta, changed);
	pthread_mutex_unlock(&follower->lock);
	return err;
}

void task_follower_forget(struct task_follower *follower, uint64_t age_ns)
{
	if (!follower)
		return;
	pthread_mutex_lock(&follower->lock);

	uint64_t now_ts = follower->clock.last.ts;

	/* A pass over the whole log must be worth it. */
	if (follower->log.list.entries.count > follower->kept_count + follower->kept_count / 4)
		forget(follower, now_ts - MIN(age_ns, now_ts), 0);
	pthread_mutex_unlock(&follower->lock);
}

struct tcmd_error *task_follower_finish(struct task_follower *follower, struct dat_meta *meta)
{
	struct tcmd_error *err = task_follower_save(follower, false, meta, &(bool){ false });

	if (follower)
		eventfd_write(follower->stop_fd, 1);
	return err;
}

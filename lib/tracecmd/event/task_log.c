// SPDX-License-Identifier: MIT
#include "event/task_log.h"

#include <linux/sched.h>

/* A task that exits still frees its memory and is switched out. Ticks are taken for ns. */
#define AFTER_EXIT_NS (10 * NS_PER_S)

struct __attribute__((may_alias)) latest {
	uint32_t index;
	bool has_exited;
	bool doubts_cgroup;
	bool is_outermost; /* it is known to be in the kernel's first pid namespace */
	bool has_threads; /* of a process's first thread: there have been others */
};

static struct latest *latest_of(const struct task_log *log, int32_t pid)
{
	struct map_entry *slot = map_find(&log->latest, (uint32_t)pid);

	_Static_assert(sizeof(struct latest) <= sizeof(slot->value), "it stands in a map's value");
	return slot ? (struct latest *)(void *)&slot->value : NULL;
}

static struct dat_identity *last_entry(const struct task_log *log, int32_t pid)
{
	const struct latest *latest = latest_of(log, pid);

	return latest ? &log->list.entries.items[latest->index] : NULL;
}

static struct dat_identity *open_entry(const struct task_log *log, int32_t pid)
{
	struct dat_identity *entry = last_entry(log, pid);

	return entry && entry->until_ts == DAT_TO_THE_END ? entry : NULL;
}

const struct dat_identity *task_log_find(const struct task_log *log, int32_t pid)
{
	return open_entry(log, pid);
}

void task_log_deinit(struct task_log *log)
{
	dat_identities_deinit(&log->list);
	map_deinit(&log->latest);
	vec_deinit(&log->unsure);
}

static uint32_t number_of(struct task_log *log, const char *text)
{
	return text ? dat_identities_number(&log->list, text, SIZE_MAX) : 0;
}

/* Ends the pid's last entry. No two have the same start, which is how pieces are matched. */
static void add(struct task_log *log, struct dat_identity entry, struct latest state)
{
	struct dat_identity *last = last_entry(log, entry.pid);

	if (last) {
		entry.from_ts = MAX(entry.from_ts, last->from_ts + 1);
		last->until_ts = MIN(last->until_ts, entry.from_ts);
	}
	entry.until_ts = DAT_TO_THE_END;
	state.index = (uint32_t)log->list.entries.count;
	if (!vec_push(&log->list.entries, entry) || !map_put(&log->latest, (uint32_t)entry.pid) ||
	    ((state.doubts_cgroup || !entry.ns_pid) && !vec_push(&log->unsure, entry.pid))) {
		log->list.failed = true;
		return;
	}
	*latest_of(log, entry.pid) = state;
	if (entry.tgid != entry.pid && latest_of(log, entry.tgid))
		latest_of(log, entry.tgid)->has_threads = true;
	log->has_changed = true;
}

void task_log_meet(struct task_log *log, const struct task_facts *facts, uint64_t ts)
{
	const struct dat_identity *last = last_entry(log, facts->pid);

	if (open_entry(log, facts->pid))
		return;
	add(log,
	    (struct dat_identity){
		    .from_ts = ts,
		    .pid = facts->pid,
		    .tgid = facts->tgid,
		    .ppid = facts->ppid,
		    .ns_pid = facts->ns_pid,
		    .cgroup = number_of(log, facts->cgroup),
		    .name = number_of(log, facts->name),
		    .continues = last && last->tgid == facts->tgid,
	    },
	    (struct latest){ .is_outermost = facts->ns_pid && !facts->is_nested });
}

/* Never so early that it takes the last events of the pid's previous owner. */
static uint64_t start_before(const struct task_log *log, int32_t pid, uint64_t birth_ts)
{
	const struct dat_identity *last = last_entry(log, pid);
	uint64_t seen_ts = 0;

	if (last && latest_of(log, pid)->has_exited)
		seen_ts = last->until_ts - AFTER_EXIT_NS;
	else if (last)
		seen_ts = MIN(last->until_ts, birth_ts);
	return birth_ts - MIN(log->birth_margin, (birth_ts - MIN(seen_ts, birth_ts)) / 2);
}

void task_log_birth(struct task_log *log, int32_t pid, int32_t maker_pid, int32_t maker_tgid,
		    uint64_t flags, uint64_t ts)
{
	const struct dat_identity *known = open_entry(log, maker_pid);
	struct dat_identity maker = known ? *known : (struct dat_identity){};
	struct latest makers = known ? *latest_of(log, maker_pid) : (struct latest){};
	const struct dat_identity *leader = last_entry(log, maker_tgid);
	bool is_thread = flags & CLONE_THREAD;
	/* Any other process may have chosen a namespace for its children, which no news shows. */
	bool is_outermost = makers.is_outermost && (is_thread || maker_pid == KTHREADD_PID);

	add(log,
	    (struct dat_identity){
		    .from_ts = start_before(log, pid, ts),
		    .pid = pid,
		    .tgid = is_thread ? maker_tgid : pid,
		    .ppid = flags & (CLONE_THREAD | CLONE_PARENT) ? maker.ppid : maker_tgid,
		    .ns_pid = is_outermost ? pid : !!(flags & CLONE_NEWPID),
		    .cgroup = flags & CLONE_INTO_CGROUP ? 0 : maker.cgroup,
		    /* A child has the name of the thread that made it. */
		    .name = !is_thread && leader && maker_pid == maker_tgid ? leader->name : 0,
	    },
	    (struct latest){
		    .doubts_cgroup = !known || makers.doubts_cgroup || flags & CLONE_INTO_CGROUP,
		    .is_outermost = is_outermost,
	    });
}

void task_log_bare_birth(struct task_log *log, int32_t pid, uint64_t ts)
{
	add(log, (struct dat_identity){ start_before(log, pid, ts), .pid = pid },
	    (struct latest){});
}

void task_log_set_process(struct task_log *log, int32_t pid, int32_t tgid)
{
	task_log_meet(log, &(struct task_facts){ pid, tgid }, 0);

	struct dat_identity *entry = open_entry(log, pid);

	if (entry && !entry->tgid)
		entry->tgid = tgid;
	if (pid != tgid && latest_of(log, tgid))
		latest_of(log, tgid)->has_threads = true;
}

void task_log_exit(struct task_log *log, int32_t pid, uint64_t ts)
{
	struct dat_identity *entry = open_entry(log, pid);

	if (!entry)
		return;
	entry->until_ts = ts + AFTER_EXIT_NS;
	latest_of(log, pid)->has_exited = true;
	log->has_changed = true;
}

static void move_thread(struct task_log *log, struct dat_identity *entry, uint32_t cgroup,
			struct time_bounds when, bool is_in_doubt)
{
	struct latest state = *latest_of(log, entry->pid);
	struct dat_identity moved = *entry;

	if (entry->cgroup == cgroup && !state.doubts_cgroup)
		return;
	entry->until_ts = MAX(when.earliest_ts, entry->from_ts);
	moved.from_ts = when.latest_ts;
	moved.cgroup = cgroup;
	moved.continues = true;
	state.doubts_cgroup = is_in_doubt;
	add(log, moved, state);
}

/* The news is the same for a whole process as for its first thread alone, which is rare. */
void task_log_move(struct task_log *log, int32_t pid, const char *path, struct time_bounds when)
{
	const struct dat_identity *named = last_entry(log, pid);
	uint32_t cgroup = number_of(log, path);

	if (named && (named->tgid != pid || !latest_of(log, pid)->has_threads)) {
		if (open_entry(log, pid))
			move_thread(log, open_entry(log, pid), cgroup, when, false);
		return;
	}
	for (size_t i = 0, count = log->list.entries.count; i < count; i++) {
		struct dat_identity *entry = &log->list.entries.items[i];

		if (entry->tgid == pid && entry->until_ts == DAT_TO_THE_END)
			move_thread(log, entry, cgroup, when, entry->pid != pid);
	}
}

void task_log_rename(struct task_log *log, int32_t tgid, const char *name, bool is_exec)
{
	struct dat_identity *entry = last_entry(log, tgid);

	if (!entry || entry->tgid != tgid)
		return;
	/* A thread that calls exec takes the place of the first, whose exit has been told. */
	if (is_exec && latest_of(log, tgid)->has_exited) {
		entry->until_ts = DAT_TO_THE_END;
		latest_of(log, tgid)->has_exited = false;
	}
	entry->name = number_of(log, name);
	log->has_changed = true;
}

bool task_log_doubts_cgroup(const struct task_log *log, int32_t pid)
{
	return open_entry(log, pid) && latest_of(log, pid)->doubts_cgroup;
}

void task_log_complete(struct task_log *log, const struct task_facts *facts, uint64_t from_ts)
{
	struct dat_identity *entry = last_entry(log, facts->pid);
	struct latest *latest = latest_of(log, facts->pid);

	if (!entry || entry->from_ts != from_ts || (facts->tgid && facts->tgid != entry->tgid))
		return;
	if (facts->cgroup && latest->doubts_cgroup) {
		entry->cgroup = number_of(log, facts->cgroup);
		latest->doubts_cgroup = false;
	}
	if (facts->ns_pid) {
		entry->ns_pid = facts->ns_pid;
		latest->is_outermost = !facts->is_nested;
	}
	entry->name = entry->name ?: number_of(log, facts->name);
	log->has_changed = true;
}

void task_log_lose_track(struct task_log *log, uint64_t ts)
{
	map_for_each(slot, &log->latest) {
		struct dat_identity *entry = last_entry(log, (int32_t)slot->key);

		entry->until_ts = MIN(entry->until_ts, MAX(ts, entry->from_ts));
		latest_of(log, entry->pid)->has_exited = false;
	}
	log->has_changed = true;
}

/* A process's first thread may end before the others, and holds its name. */
static void mark_processes(const struct task_log *log, struct map *alive)
{
	vec_for_each(entry, &log->list.entries) {
		if (entry->until_ts == DAT_TO_THE_END && entry->tgid != entry->pid)
			map_put(alive, (uint32_t)entry->tgid);
	}
}

void task_log_forget(struct task_log *log, uint64_t ts, size_t extra)
{
	struct task_log kept = { .list.failed = log->list.failed, .has_changed = true };
	cleanup_map struct map alive = {};

	mark_processes(log, &alive);
	vec_for_each(each, &log->list.entries) {
		struct dat_identity entry = *each;
		bool is_last = each == last_entry(log, entry.pid);
		bool must_stay = entry.until_ts == DAT_TO_THE_END ||
				 (is_last && map_find(&alive, (uint32_t)entry.pid));

		if (!must_stay && (entry.until_ts <= ts || extra)) {
			extra -= entry.until_ts > ts;
			continue;
		}
		entry.cgroup = number_of(&kept, dat_identities_text(&log->list, entry.cgroup));
		entry.name = number_of(&kept, dat_identities_text(&log->list, entry.name));
		if (!vec_push(&kept.list.entries, entry) ||
		    (is_last && !map_put(&kept.latest, (uint32_t)entry.pid))) {
			kept.list.failed = true;
		} else if (is_last) {
			*latest_of(&kept, entry.pid) = *latest_of(log, entry.pid);
			latest_of(&kept, entry.pid)->index = (uint32_t)kept.list.entries.count - 1;
		}
	}
	dat_identities_deinit(&log->list);
	map_deinit(&log->latest);
	log->list = kept.list;
	log->latest = kept.latest;
	log->has_changed = true;
}

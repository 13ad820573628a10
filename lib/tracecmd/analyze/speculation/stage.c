// SPDX-License-Identifier: MIT
/* The cursor stage that speculates: one small state machine for each context of each task. */
#include <sys/queue.h>

#include "analyze/catalogs.h"
#include "analyze/span.h"
#include "analyze/speculation/queue.h"
#include "analyze/speculation/trigger.h"
#include "base/opts.h"
#include "cursor/stage.h"
#include "private/cursor.h"
#include "private/speculation.h"

#define DEFAULT_MAX_OPEN 1024
#define DEFAULT_MAX_BYTES (16 * MIB)
/* All open speculations together may hold as much as this many full ones. */
#define TOTAL_SIZES 4
/* Past this, committed records stop waiting for their turn. */
#define MAX_WAITING_BYTES (32 * MIB)
#define TRACKED_DEPTH 128

struct speculation {
	TAILQ_ENTRY(speculation) link;
	bool is_open;
	bool is_holding; /* it is on the list; if not, it was evicted and only counts */
	bool is_exiting; /* its task will not return to end it */
	struct buf batch;
	uint64_t first_sequence;
	uint64_t start_ts;
	uint64_t dropped; /* records that did not fit */
	uint64_t gaps_before;
	int call_depth; /* of the function_graph call that began it and has yet to return, or -1 */
};

/* A task is known only while it has something open, or a stack to wait for. */
struct task {
	struct speculation contexts[CONTEXT_LEVELS];
	bool awaits_stack; /* its last event was committed, and the event's stacks go with it */
	uint8_t entry_levels[TRACKED_DEPTH]; /* by call depth: the context, plus one */
};

struct totals {
	unsigned long long begun, committed, discarded, unfinished;
	unsigned long long overflowed, evicted, hit_by_loss, early;
};

struct speculator {
	struct tcmd_speculation_opts opts;
	struct triggers *triggers;
	struct map tasks; /* by task_key() */
	TAILQ_HEAD(, speculation) holding; /* oldest first */
	size_t holding_count;
	uint64_t holding_bytes;
	struct release_queue queue;
	uint64_t sequence, last_ts;
	uint64_t gaps; /* losses and damage so far */
	uint32_t gap_cpu; /* of the latest */
	struct totals totals;
};

static void stop_holding(struct speculator *s, struct speculation *speculation)
{
	if (!speculation->is_holding)
		return;
	TAILQ_REMOVE(&s->holding, speculation, link);
	s->holding_count--;
	s->holding_bytes -= speculation->batch.len;
	speculation->is_holding = false;
}

static void drop(struct speculator *s, struct speculation *speculation)
{
	s->totals.hit_by_loss += speculation->gaps_before != s->gaps;
	stop_holding(s, speculation);
	buf_deinit(&speculation->batch);
	*speculation = (struct speculation){};
}

/* It stays open, so that a later commit can still show that something is missing. */
static void evict_oldest(struct speculator *s)
{
	struct speculation *oldest = TAILQ_FIRST(&s->holding);

	stop_holding(s, oldest);
	oldest->dropped += held_count(&oldest->batch);
	buf_deinit(&oldest->batch);
	oldest->batch = (struct buf){};
	s->totals.evicted++;
}

static void open_speculation(struct speculator *s, struct speculation *speculation,
			     const struct tcmd_record *record, int call_depth)
{
	if (s->holding_count == s->opts.max_open)
		evict_oldest(s);
	*speculation = (struct speculation){ .is_open = true,
					     .is_holding = true,
					     .first_sequence = s->sequence,
					     .start_ts = record->ts,
					     .gaps_before = s->gaps,
					     .call_depth = call_depth };
	TAILQ_INSERT_TAIL(&s->holding, speculation, link);
	s->holding_count++;
	s->totals.begun++;
}

static void hold(struct speculator *s, struct speculation *speculation,
		 const struct tcmd_record *record)
{
	size_t before = speculation->batch.len;

	if (!speculation->is_holding || speculation->dropped ||
	    before + held_entry_bytes(record) > s->opts.max_bytes) {
		s->totals.overflowed += speculation->is_holding && !speculation->dropped;
		speculation->dropped++;
		return;
	}
	held_add(&speculation->batch, s->sequence, record);
	s->holding_bytes += speculation->batch.len - before;
	while (s->holding_bytes / TOTAL_SIZES > s->opts.max_bytes)
		evict_oldest(s);
}

static void add_loss_mark(const struct speculator *s, struct buf *batch,
			  const struct tcmd_record *before, int64_t lost)
{
	struct tcmd_record mark = { .ts = before->ts,
				    .raw_ts = before->raw_ts,
				    .ordinal = before->ordinal,
				    .lost = lost,
				    .buffer = before->buffer,
				    .comm = "",
				    .cpu = before->cpu,
				    .pid = -1,
				    .kind = TCMD_RECORD_LOSS };

	held_add(batch, s->sequence, &mark);
}

/* @last, if not NULL, is kept even when the speculation is full. */
static struct tcmd_error *commit(struct speculator *s, struct speculation *speculation,
				 const struct tcmd_record *last)
{
	struct buf *batch = &speculation->batch;
	struct tcmd_error *err = NULL;

	stop_holding(s, speculation);
	if (last && speculation->dropped)
		add_loss_mark(s, batch, last, (int64_t)speculation->dropped);
	else if (last && speculation->gaps_before != s->gaps && s->gap_cpu != last->cpu)
		add_loss_mark(s, batch, last, TCMD_LOST_UNKNOWN);
	if (last)
		held_add(batch, s->sequence, last);
	if (batch->len || batch->failed)
		err = release_queue_add(&s->queue, batch);
	s->totals.committed++;
	drop(s, speculation);
	return err;
}

static struct tcmd_error *let_through(struct speculator *s, const struct tcmd_record *record)
{
	cleanup_buf struct buf batch = {};

	held_add(&batch, s->sequence, record);
	return release_queue_add(&s->queue, &batch);
}

static bool is_slow(const struct speculator *s, const struct speculation *speculation)
{
	return s->opts.commit_slower_ns && s->last_ts >= speculation->start_ts &&
	       s->last_ts - speculation->start_ts >= s->opts.commit_slower_ns;
}

static void abandon(struct speculator *s, struct speculation *speculation)
{
	if (speculation->is_open) {
		s->totals.unfinished++;
		drop(s, speculation);
	}
}

static bool has_role(const struct tcmd_record *record, enum event_role role)
{
	return record->event && record->event->role == role;
}

/* The calls that enter and leave an interrupt return in another context than they began in. */
static enum context_level settle_level(struct task *task, const struct tcmd_record *record,
				       int depth)
{
	enum context_level level = context_level_of(record->flags);

	if (depth < 0 || depth >= TRACKED_DEPTH)
		return level;

	uint8_t entered = task->entry_levels[depth];
	bool is_entry = has_role(record, EVENT_ROLE_GRAPH_ENTRY);

	task->entry_levels[depth] = is_entry ? level + 1 : 0;
	return is_entry || !entered ? level : entered - 1U;
}

static struct tcmd_error *step(struct speculator *s, struct task *task,
			       const struct tcmd_record *record, struct trigger_hit hit)
{
	struct speculation *speculation = &task->contexts[settle_level(task, record, hit.depth)];
	int call_depth = has_role(record, EVENT_ROLE_GRAPH_ENTRY) ? hit.depth : -1;
	bool ends = hit.fired[TRIGGER_DISCARD], begins = hit.fired[TRIGGER_BEGIN];

	if (speculation->is_open && hit.depth >= 0 && hit.depth <= speculation->call_depth) {
		speculation->call_depth = -1;
		ends |= call_depth < 0 && triggers_end_with_call(s->triggers);
	}
	/* A call made inside the one that began the speculation does not begin it anew. */
	if (speculation->is_open && speculation->call_depth >= 0 && call_depth >= 0)
		begins = false;

	if (speculation->is_open &&
	    (hit.fired[TRIGGER_COMMIT] || (ends && is_slow(s, speculation)))) {
		TRY(commit(s, speculation, record));
		task->awaits_stack = true;
		if (begins)
			open_speculation(s, speculation, record, call_depth);
		return NULL;
	}
	if (speculation->is_open && ends) {
		s->totals.discarded++;
		drop(s, speculation);
	}
	if (begins) {
		abandon(s, speculation);
		open_speculation(s, speculation, record, call_depth);
		task->awaits_stack = hit.fired[TRIGGER_COMMIT];
		if (task->awaits_stack)
			return commit(s, speculation, record);
	}
	if (speculation->is_open) {
		hold(s, speculation, record);
		speculation->is_exiting |= hit.is_exit;
	}
	return buf_error(&speculation->batch);
}

static bool is_idle(const struct task *task)
{
	for (int level = 0; level < CONTEXT_LEVELS; level++) {
		if (task->contexts[level].is_open)
			return false;
	}
	return !task->awaits_stack;
}

static struct tcmd_error *push_event(struct speculator *s, const struct tcmd_record *record)
{
	struct trigger_hit hit = triggers_test(s->triggers, record);
	uint64_t key = task_key(hit.trace, record->pid, record->cpu);
	struct map_entry *entry = map_find(&s->tasks, key);

	if (!entry && !hit.fired[TRIGGER_BEGIN])
		return NULL;
	if (!entry && (entry = map_put(&s->tasks, key)))
		entry->ptr = calloc(1, sizeof(struct task));
	if (!entry || !entry->ptr)
		return error_nomem();

	struct task *task = entry->ptr;

	if (task->awaits_stack && record_is_stack(record))
		return let_through(s, record);
	task->awaits_stack = false;
	TRY(step(s, task, record, hit));

	/* What interrupted this context has returned. */
	for (int level = (int)context_level_of(record->flags) + 1; level < CONTEXT_LEVELS; level++)
		abandon(s, &task->contexts[level]);
	if (is_idle(task)) {
		free(task);
		map_remove(&s->tasks, entry);
	}
	return NULL;
}

static struct tcmd_error *push(void *context, const struct tcmd_record *record)
{
	struct speculator *s = context;

	s->sequence++;
	s->last_ts = record->ts;
	if (record->kind == TCMD_RECORD_EVENT)
		return push_event(s, record);
	s->gaps++;
	s->gap_cpu = record->cpu;
	return let_through(s, record);
}

static const struct tcmd_record *pull(void *context)
{
	struct speculator *s = context;
	const struct speculation *oldest = TAILQ_FIRST(&s->holding);

	if (!s->queue.heap.count)
		return NULL;
	if (oldest && !s->opts.at_once && release_queue_first(&s->queue) > oldest->first_sequence) {
		if (s->queue.bytes <= MAX_WAITING_BYTES)
			return NULL;
		s->totals.early++;
	}
	return release_queue_take(&s->queue);
}

static void tell_totals(const struct tcmd_observer *observer, const struct totals *totals)
{
	notice_info(observer,
		    "speculation: %llu begun, %llu committed, %llu discarded, %llu unfinished",
		    totals->begun, totals->committed, totals->discarded, totals->unfinished);
	if (!totals->begun)
		notice_warning(observer,
			       "no speculation began; is the event or function of --begin traced?");
	if (totals->overflowed || totals->evicted || totals->hit_by_loss)
		notice_warning(observer,
			       "speculation: %llu overflowed (--speculation-size), "
			       "%llu evicted (--speculations), %llu hit by lost events",
			       totals->overflowed, totals->evicted, totals->hit_by_loss);
	if (totals->early)
		notice_warning(observer,
			       "speculation: %llu records could not wait for an older speculation, "
			       "so time may step back",
			       totals->early);
}

/* A call that has not returned is the slowest of all, unless it is one that never does. */
static bool is_hung(const struct speculator *s, const struct speculation *speculation)
{
	return speculation->batch.len && is_slow(s, speculation) && !speculation->is_exiting;
}

static struct tcmd_error *finish(void *context)
{
	struct speculator *s = context;

	map_for_each(entry, &s->tasks) {
		struct task *task = entry->ptr;

		if (!task)
			continue;

		struct speculation *thread = &task->contexts[CONTEXT_THREAD];

		if (is_hung(s, thread))
			TRY(commit(s, thread, NULL));
		for (int level = 0; level < CONTEXT_LEVELS; level++)
			abandon(s, &task->contexts[level]);
	}
	tell_totals(s->opts.observer, &s->totals);
	return NULL;
}

static void destroy(void *context)
{
	struct speculator *s = context;

	map_for_each(entry, &s->tasks) {
		struct task *task = entry->ptr;

		for (int level = 0; task && level < CONTEXT_LEVELS; level++)
			buf_deinit(&task->contexts[level].batch);
		free(task);
	}
	map_deinit(&s->tasks);
	release_queue_deinit(&s->queue);
	triggers_destroy(s->triggers);
	free(s);
}

static struct tcmd_error *check_opts(const struct tcmd_cursor *cursor,
				     const struct tcmd_speculation_opts *opts)
{
	const struct tcmd_reader *reader;

	if (!opts->begin || !*opts->begin)
		return error_new(INVALID, "speculation needs --begin");
	if (!(opts->commit && *opts->commit) && !opts->commit_slower_ns)
		return error_new(INVALID, "speculation needs --commit or --commit-slower");
	for (size_t i = 0; opts->commit_slower_ns && (reader = tcmd_cursor_reader(cursor, i));
	     i++) {
		if (!tcmd_reader_ts_is_ns(reader))
			return error_new(UNSUPPORTED,
					 "--commit-slower needs a trace clock that counts time");
	}
	return NULL;
}

struct tcmd_error *tcmd_cursor_speculate(struct tcmd_cursor *cursor,
					 const struct tcmd_speculation_opts *given)
{
	struct tcmd_speculation_opts opts;

	TRY(OPTS_LOAD(&opts, given));
	TRY(check_opts(cursor, &opts));

	cleanup_free struct speculator *s = calloc(1, sizeof(*s));

	if (!s)
		return error_nomem();
	TRY(triggers_create(cursor, &opts, &s->triggers));
	s->opts = opts;
	s->opts.max_open = opts.max_open ?: DEFAULT_MAX_OPEN;
	s->opts.max_bytes = opts.max_bytes ?: DEFAULT_MAX_BYTES;
	TAILQ_INIT(&s->holding);
	return cursor_set_stage(cursor,
				&(struct cursor_stage){ take_ptr(s), push, pull, finish, destroy });
}

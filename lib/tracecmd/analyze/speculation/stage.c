// SPDX-License-Identifier: MIT
/* The cursor stage that speculates: one small state machine for each context of each task. */
#include <sys/queue.h>

#include "analyze/speculation/queue.h"
#include "analyze/speculation/trigger.h"
#include "base/opts.h"
#include "base/slab.h"
#include "cursor/stage.h"
#include "event/event.h"
#include "private/cursor.h"
#include "private/speculation.h"

#define DEFAULT_MAX_OPEN 1024
#define DEFAULT_MAX_BYTES (16 * MIB)
/* All open speculations together may hold as much as this many full ones. */
#define TOTAL_SIZES 4
/* Past this, committed records stop waiting for their turn. */
#define MAX_WAITING_BYTES (32 * MIB)

/* The records of a speculation that has not been evicted. */
struct holder {
	TAILQ_ENTRY(holder) link;
	struct speculation *speculation;
	struct buf batch;
	uint64_t first_sequence;
};

/* An open one. Any number may be, so it is small. */
struct speculation {
	struct speculation *next; /* of the same thread */
	struct holder *holder; /* NULL once it is evicted, and only counts */
	uint64_t start_ts;
	uint64_t hidden_ts; /* from when its end may have been missed; or UNKNOWN_TIME */
	uint64_t dropped; /* records that did not fit */
	uint64_t function; /* of the function_graph call that began it, or 0 */
	uint32_t losses_before;
	uint16_t call_depth;
	uint8_t level;
	bool is_in_call : 1; /* the model has yet to end that call */
	bool has_returned : 1;
	bool is_exiting : 1; /* its task will not return to end it */
};

struct speculating_machine {
	uint32_t losses; /* and damage, so far */
	uint32_t loss_cpu; /* of the latest */
	struct speculation *idle[]; /* by CPU, as speculator.tasks */
};

struct totals {
	unsigned long long begun, committed, discarded, unfinished;
	unsigned long long overflowed, evicted, hit_by_loss, untimed, early;
};

struct speculator {
	struct tcmd_speculation_opts opts;
	struct triggers *triggers;
	struct model *model;
	VEC(struct speculating_machine *) machines;
	struct slab tasks; /* by id: the first of a list, with at most one for each context */
	struct slab speculations;
	TAILQ_HEAD(, holder) holding; /* oldest first */
	size_t holding_count;
	uint64_t holding_bytes;
	struct release_queue queue;
	struct totals totals;
	struct tcmd_error *error; /* from a call of the model's */

	/* The present record. */
	const struct tcmd_record *record;
	uint64_t sequence;
	enum context_level level;
	int call_depth; /* of the call that it begins, or -1 */
};

/* One task, or one CPU's idle task. */
struct owner {
	const struct task *task;
	struct speculating_machine *machine;
	struct speculation **list; /* NULL if it has never speculated */
};

static struct owner owner_of(const struct speculator *s, const struct task *task, uint32_t cpu)
{
	struct owner owner = { task, s->machines.items[task->machine->index] };

	if (!task->pid)
		owner.list = &owner.machine->idle[cpu];
	else if (task->id < s->tasks.count)
		owner.list = slab_at(&s->tasks, task->id);
	return owner;
}

static struct speculation *first_of(struct owner owner)
{
	return owner.list ? *owner.list : NULL;
}

static struct speculation *find(struct owner owner, enum context_level level)
{
	struct speculation *speculation = first_of(owner);

	while (speculation && speculation->level != level)
		speculation = speculation->next;
	return speculation;
}

/* Return: the records, which are then the caller's. */
static struct buf stop_holding(struct speculator *s, struct speculation *speculation)
{
	cleanup_free struct holder *holder = take_ptr(speculation->holder);

	if (!holder)
		return (struct buf){};
	TAILQ_REMOVE(&s->holding, holder, link);
	s->holding_count--;
	s->holding_bytes -= holder->batch.len;
	return holder->batch;
}

static void drop(struct speculator *s, struct owner owner, struct speculation *speculation)
{
	struct buf batch = stop_holding(s, speculation);
	struct speculation **link = owner.list;

	buf_deinit(&batch);
	s->totals.hit_by_loss += speculation->losses_before != owner.machine->losses;
	while (*link != speculation)
		link = &(*link)->next;
	*link = speculation->next;
	slab_give_back(&s->speculations, speculation);
}

/* It stays open, so that a later commit can still show that something is missing. */
static void evict_oldest(struct speculator *s)
{
	struct speculation *oldest = TAILQ_FIRST(&s->holding)->speculation;
	cleanup_buf struct buf batch = stop_holding(s, oldest);

	oldest->dropped += held_count(&batch);
	s->totals.evicted++;
}

static bool has_role(const struct tcmd_record *record, enum event_role role)
{
	return record->event && record->event->role == role;
}

static uint64_t graph_function(const struct model_event *event, enum event_role role)
{
	return has_role(event->record, role) ?
		       record_unsigned(event->record, event->fields->of[ROLE_FUNCTION]) :
		       0;
}

/* NULL without memory. */
static struct speculation *open_speculation(struct speculator *s, struct owner owner,
					    const struct model_event *event)
{
	struct speculation *speculation = slab_alloc(&s->speculations);
	struct holder *holder = speculation ? malloc(sizeof(*holder)) : NULL;

	if (!holder)
		return NULL;
	if (s->holding_count == s->opts.max_open)
		evict_oldest(s);
	*holder = (struct holder){ .speculation = speculation, .first_sequence = s->sequence };
	*speculation = (struct speculation){
		.next = *owner.list,
		.holder = holder,
		.start_ts = event->machine->now,
		.hidden_ts = model_follow(s->model, s->level) ? UNKNOWN_TIME : event->machine->now,
		.function = graph_function(event, EVENT_ROLE_GRAPH_ENTRY),
		.losses_before = owner.machine->losses,
		.call_depth = (uint16_t)s->call_depth,
		.level = s->level,
		.is_in_call = s->call_depth >= 0,
	};
	TAILQ_INSERT_TAIL(&s->holding, holder, link);
	s->holding_count++;
	s->totals.begun++;
	return *owner.list = speculation;
}

static struct tcmd_error *hold(struct speculator *s, struct speculation *speculation)
{
	struct buf *batch = speculation->holder ? &speculation->holder->batch : NULL;
	size_t before = batch ? batch->len : 0;

	speculation->is_exiting |= s->record->event && event_shows_exit(s->record->event);
	if (!batch || speculation->dropped ||
	    before + held_entry_bytes(s->record) > s->opts.max_bytes) {
		s->totals.overflowed += batch && !speculation->dropped;
		speculation->dropped++;
		return NULL;
	}
	held_add(batch, s->sequence, s->record);
	s->holding_bytes += batch->len - before;
	TRY(buf_error(batch));
	while (s->holding_bytes / TOTAL_SIZES > s->opts.max_bytes)
		evict_oldest(s);
	return NULL;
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

/* @last, if not NULL, is kept even when the speculation is full, and so are its stacks. */
static struct tcmd_error *commit(struct speculator *s, struct owner owner,
				 struct speculation *speculation, const struct tcmd_record *last)
{
	cleanup_buf struct buf batch = stop_holding(s, speculation);
	bool saw_loss = speculation->losses_before != owner.machine->losses;

	if (last && speculation->dropped)
		add_loss_mark(s, &batch, last, (int64_t)speculation->dropped);
	else if (last && saw_loss && owner.machine->loss_cpu != last->cpu)
		add_loss_mark(s, &batch, last, TCMD_LOST_UNKNOWN);
	if (last) {
		held_add(&batch, s->sequence, last);
		model_tag_event(s->model, s);
	}
	s->totals.committed++;
	drop(s, owner, speculation);
	return batch.len || batch.failed ? release_queue_add(&s->queue, &batch) : NULL;
}

static struct tcmd_error *let_through(struct speculator *s, const struct tcmd_record *record)
{
	cleanup_buf struct buf batch = {};

	held_add(&batch, s->sequence, record);
	return release_queue_add(&s->queue, &batch);
}

static bool is_slow_at(const struct speculator *s, const struct speculation *speculation,
		       uint64_t ts)
{
	return s->opts.commit_slower_ns && ts >= speculation->start_ts &&
	       ts - speculation->start_ts >= s->opts.commit_slower_ns;
}

/* Ask once, as it ends. Only the time before a gap counts. */
static bool was_slow(struct speculator *s, struct owner owner,
		     const struct speculation *speculation)
{
	uint64_t now = owner.task->machine->now;
	bool is_hidden = speculation->hidden_ts != UNKNOWN_TIME;

	if (is_slow_at(s, speculation, is_hidden ? speculation->hidden_ts : now))
		return true;
	s->totals.untimed += is_hidden && is_slow_at(s, speculation, now);
	return false;
}

/*
 * For one whose end will not be seen. If that is because of a gap or the end of the trace, it may
 * be the slowest of all, unless it is a call that never returns.
 */
static struct tcmd_error *give_up(struct speculator *s, struct owner owner,
				  struct speculation *speculation, bool trace_ends)
{
	bool may_be_slow = speculation->hidden_ts != UNKNOWN_TIME ||
			   (trace_ends && speculation->level == CONTEXT_THREAD);

	if (may_be_slow && !speculation->is_exiting && speculation->holder &&
	    speculation->holder->batch.len && was_slow(s, owner, speculation))
		return commit(s, owner, speculation, NULL);
	s->totals.unfinished++;
	drop(s, owner, speculation);
	return NULL;
}

static struct tcmd_error *give_up_from(struct speculator *s, struct owner owner, unsigned int level,
				       bool trace_ends)
{
	for (struct speculation *each = first_of(owner), *next; each; each = next) {
		next = each->next;
		if (each->level >= level)
			TRY(give_up(s, owner, each, trace_ends));
	}
	return NULL;
}

static void *begin_call(void *context, const struct span *span)
{
	static enum context_level levels[] = { CONTEXT_THREAD, CONTEXT_SOFTIRQ, CONTEXT_HARDIRQ,
					       CONTEXT_NMI };
	struct speculator *s = context;

	s->call_depth = (int)span->depth;
	return &levels[s->level];
}

static void end_call(void *context, const struct span *span)
{
	struct speculator *s = context;
	const enum context_level *level = span->cookie;
	enum ending ending = span->interval.ending;

	if (!level)
		return;
	/* The calls that enter and leave an interrupt return in another context than they began in. */
	if (ending == ENDING_SEEN)
		s->level = *level;
	s->call_depth = -1;

	struct speculation *speculation = find(owner_of(s, span->task, span->cpu), *level);

	if (!speculation || !speculation->is_in_call || speculation->call_depth != span->depth)
		return;
	speculation->is_in_call = false;
	speculation->has_returned = ending == ENDING_SEEN;
	if (ending == ENDING_MISSING && triggers_end_with_call(s->triggers))
		speculation->hidden_ts = MIN(speculation->hidden_ts, span->interval.end_ts);
}

static void lose_sight(void *context, const struct task *task, uint32_t cpu,
		       enum context_level level, uint64_t ts)
{
	struct speculation *speculation = find(owner_of(context, task, cpu), level);

	if (speculation)
		speculation->hidden_ts = MIN(speculation->hidden_ts, ts);
}

/* A task's own last record may still commit, so push_event() sees to that task. */
static void end_task(void *context, const struct task *task)
{
	struct speculator *s = context;

	if (task->has_died && task->pid != s->record->pid)
		s->error = error_first(
			s->error, give_up_from(s, owner_of(s, task, 0), CONTEXT_THREAD, false));
}

/* Once a gap has cut the call that began it, any return of that function will do. */
static bool call_returns(const struct speculation *speculation, const struct model_event *event)
{
	return speculation->has_returned ||
	       (speculation->function && !speculation->is_in_call &&
		speculation->function == graph_function(event, EVENT_ROLE_GRAPH_EXIT));
}

static struct tcmd_error *step(struct speculator *s, struct owner owner,
			       const struct model_event *event, struct trigger_hit hit)
{
	struct speculation *speculation = find(owner, s->level);
	bool begins = hit.fired[TRIGGER_BEGIN], is_kept = false;

	if (speculation) {
		bool ends = hit.fired[TRIGGER_DISCARD] || (triggers_end_with_call(s->triggers) &&
							   call_returns(speculation, event));

		/* A call made inside the one that began the speculation does not begin it anew. */
		begins &= !speculation->is_in_call || !has_role(s->record, EVENT_ROLE_GRAPH_ENTRY);
		is_kept = hit.fired[TRIGGER_COMMIT] || (ends && was_slow(s, owner, speculation));
		if (is_kept) {
			TRY(commit(s, owner, speculation, s->record));
		} else if (ends) {
			s->totals.discarded++;
			drop(s, owner, speculation);
		} else if (begins) {
			TRY(give_up(s, owner, speculation, false));
		} else {
			return hold(s, speculation);
		}
	}
	if (!begins)
		return NULL;
	if (!(speculation = open_speculation(s, owner, event)))
		return error_nomem();
	if (is_kept)
		return NULL;
	return hit.fired[TRIGGER_COMMIT] ? commit(s, owner, speculation, s->record) :
					   hold(s, speculation);
}

static struct tcmd_error *push_event(struct speculator *s, const struct model_event *event)
{
	if (event->owner_tag)
		return let_through(s, s->record);

	struct trigger_hit hit = triggers_test(s->triggers, event);

	if (hit.fired[TRIGGER_DISCARD])
		model_follow_buffer(s->model);
	if (hit.fired[TRIGGER_BEGIN] && !slab_reach(&s->tasks, event->task->id))
		return error_nomem();

	struct owner owner = owner_of(s, event->task, s->record->cpu);

	if (!first_of(owner) && !hit.fired[TRIGGER_BEGIN])
		return NULL;
	TRY(step(s, owner, event, hit));
	/* What interrupted this context has returned. */
	return give_up_from(s, owner,
			    event->task->has_died ? CONTEXT_THREAD :
						    context_level_of(s->record->flags) + 1,
			    false);
}

static struct tcmd_error *push(void *context, const struct tcmd_record *record)
{
	struct speculator *s = context;

	s->record = record;
	s->sequence++;
	s->level = context_level_of(record->flags);
	s->call_depth = -1;

	const struct model_event *event = model_feed(s->model, record);

	if (!event || s->error)
		return error_first(take_ptr(s->error), model_error(s->model));
	if (!event->is_wanted)
		return NULL;
	if (record->kind == TCMD_RECORD_EVENT)
		return push_event(s, event);

	struct speculating_machine *machine = s->machines.items[event->machine->index];

	machine->losses++;
	machine->loss_cpu = record->cpu;
	return let_through(s, record);
}

static const struct tcmd_record *pull(void *context)
{
	struct speculator *s = context;
	const struct holder *oldest = TAILQ_FIRST(&s->holding);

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
	if (totals->untimed)
		notice_warning(
			observer,
			"speculation: %llu could not be timed, since the trace may lack their ends",
			totals->untimed);
	if (totals->early)
		notice_warning(observer,
			       "speculation: %llu records could not wait for an older speculation, "
			       "so time may step back",
			       totals->early);
}

static struct tcmd_error *finish(void *context)
{
	struct speculator *s = context;

	for (size_t id = 0; id < s->tasks.count; id++) {
		const struct task *task = model_task(s->model, id);

		for (uint32_t cpu = 0; cpu < (task->pid ? 1 : task->machine->cpu_count); cpu++)
			TRY(give_up_from(s, owner_of(s, task, cpu), CONTEXT_THREAD, true));
	}
	tell_totals(s->opts.observer, &s->totals);
	return NULL;
}

static void destroy(void *context)
{
	struct speculator *s = context;

	while (!TAILQ_EMPTY(&s->holding))
		evict_oldest(s);
	model_destroy(s->model);
	vec_for_each(machine, &s->machines)
		free(*machine);
	vec_deinit(&s->machines);
	slab_deinit(&s->tasks);
	slab_deinit(&s->speculations);
	release_queue_deinit(&s->queue);
	triggers_destroy(s->triggers);
	free(s);
}

static struct tcmd_error *create_model(struct speculator *s, struct tcmd_cursor *cursor)
{
	struct model_opts opts = {
		{ s, .span = end_call, .span_begins = begin_call,
		  .begun_spans = SPAN_BIT(SPAN_CALL), .loses_sight = lose_sight,
		  .task_ends = end_task },
		.spans = SPAN_BIT(SPAN_CALL),
		.tags = true,
		.is_fed = true,
	};
	const struct machine *machine;

	TRY(model_create(cursor, &opts, &s->model));
	for (size_t i = 0; (machine = model_machine(s->model, i)); i++) {
		struct speculating_machine **own = vec_add(&s->machines);

		if (!own ||
		    !(*own = calloc(1, sizeof(**own) +
					       machine->cpu_count * sizeof(struct speculation *))))
			return error_nomem();
	}
	return NULL;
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

	struct speculator *s = calloc(1, sizeof(*s));

	if (!s)
		return error_nomem();
	s->opts = opts;
	s->opts.max_open = opts.max_open ?: DEFAULT_MAX_OPEN;
	s->opts.max_bytes = opts.max_bytes ?: DEFAULT_MAX_BYTES;
	TAILQ_INIT(&s->holding);
	s->tasks = SLAB_OF(struct speculation *);
	s->speculations = SLAB_OF(struct speculation);

	struct tcmd_error *err =
		triggers_create(cursor, &opts, &s->triggers) ?: create_model(s, cursor);

	if (!err)
		return cursor_set_stage(cursor,
					&(struct cursor_stage){ s, push, pull, finish, destroy });
	destroy(s);
	return err;
}

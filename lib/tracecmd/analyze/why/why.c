// SPDX-License-Identifier: MIT
/* Where the time went: one pass logs the history and picks the subjects, and then each is walked. */
#include "analyze/why/notes.h"
#include "analyze/why/rows.h"
#include "analyze/why/tables.h"
#include "cursor/cursor.h"

#define DEFAULT_WORST 3
#define MAX_WORST 1000
#define MIN_SHARE 0.02
/* One stall is that of every task along its path, so more are picked than will be shown. */
#define STALLS_PER_SHOWN 4
#define SPARE_STALLS 32
#define MAX_SHARERS 16

struct why {
	struct model *model;
	struct history history;
	struct subjects subjects;
	struct late_timers late_timers;
};

static void why_destroy(struct why *why)
{
	if (!why)
		return;
	model_destroy(why->model);
	subjects_deinit(&why->subjects);
	history_deinit(&why->history);
	free(why);
}

DEFINE_CLEANUP(struct why *, why_destroy)

static void take_state(void *context, const struct thread_state *state)
{
	struct why *why = context;
	struct log_entry entry;

	history_take_state(&why->history, state, &entry);
	subjects_take_state(&why->subjects, state, &entry);
}

static void take_span(void *context, const struct span *span)
{
	struct why *why = context;

	if (span->kind == SPAN_SYSCALL && span->interval.ending == ENDING_TRACE)
		history_take_cut_call(&why->history, span);
	if (span_is_interrupt(span->kind))
		history_take_interrupt(&why->history, span);
	else
		subjects_take_span(&why->subjects, span);
}

static void take_gap(void *context, const struct gap *gap)
{
	history_take_gap(&((struct why *)context)->history, gap);
}

static void take_timer(void *context, const struct timer_wait *wait)
{
	struct why *why = context;

	late_timers_take(&why->late_timers, wait, why->history.window);
}

static void take_event(void *context, const struct model_event *event)
{
	struct why *why = context;

	history_take_event(&why->history, event);
	subjects_take_event(&why->subjects, event);
}

static void take_end(void *context, const struct task *task)
{
	subjects_take_end(&((struct why *)context)->subjects, task);
}

/* The tasks on a stall's path that were stalled for most of it too. */
struct sharers {
	const struct task *tasks[MAX_SHARERS];
	size_t count;
	bool is_repeat;
};

static void find_sharers(struct history *history, const struct subject *stall, struct sharers *ret)
{
	__attribute__((cleanup(explanation_deinit))) struct explanation explanation;
	const struct part *part;

	explain(history, stall, &explanation);
	group_by_for_each(part, &explanation.parts) {
		if (part_task(part) != stall->task && ret->count < MAX_SHARERS &&
		    part->key.state != STATE_RUNNING &&
		    window_length(part->longest) > window_length(stall->when) / 2)
			ret->tasks[ret->count++] = part_task(part);
	}
}

static bool is_shared(const struct subject *outer, const struct sharers *sharers,
		      const struct subject *inner)
{
	struct window both = { MAX(outer->when.from_ts, inner->when.from_ts),
			       MIN(outer->when.to_ts, inner->when.to_ts) };

	if (both.from_ts >= both.to_ts || window_length(both) <= window_length(outer->when) / 2 ||
	    window_length(both) <= window_length(inner->when) / 2)
		return false;
	for (size_t i = 0; i < sharers->count; i++) {
		if (sharers->tasks[i] == inner->task)
			return true;
	}
	return false;
}

/* Keeps the one who suffered in the end, unless that only waited for its child. */
static struct tcmd_error *drop_repeated_stalls(struct why *why, size_t limit)
{
	struct subject *stalls = why->subjects.worst.items;
	size_t count = why->subjects.worst.count, kept = 0;
	cleanup_free struct sharers *all = calloc(count + 1, sizeof(*all));

	if (!all)
		return error_nomem();
	for (size_t i = 0; i < count; i++)
		find_sharers(&why->history, &stalls[i], &all[i]);
	for (size_t outer = 0; outer < count; outer++) {
		for (size_t inner = 0; all[outer].count && inner < count; inner++) {
			if (is_shared(&stalls[outer], &all[outer], &stalls[inner]))
				all[stalls[outer].awaits_child ? outer : inner].is_repeat = true;
		}
	}
	for (size_t i = 0; i < count && kept < limit; i++) {
		if (!all[i].is_repeat)
			stalls[kept++] = stalls[i];
	}
	why->subjects.worst.count = kept;
	return NULL;
}

static struct tcmd_error *read_trace(struct why *why, const struct analysis_run *run)
{
	struct model_opts opts = {
		{ why, take_state, take_span, .gap = take_gap, .task_ends = take_end,
		  .event = take_event, .timer = take_timer },
		SPAN_BIT(SPAN_SYSCALL) | SPAN_BIT(SPAN_MARKER) | SPAN_BIT(SPAN_ASYNC),
		.stacks = true,
	};
	bool has_spans = why->subjects.kind == SUBJECT_SPAN;

	if (has_spans)
		opts.spans |= SPAN_BIT(SPAN_WORK) | SPAN_BIT(SPAN_CALL) | SPAN_BIT(SPAN_PAIR);
	if (run->reach)
		cursor_load_symbols(run->cursor);
	TRY(analysis_model(run, &opts, &why->model));
	TRY(task_groups_init(&why->history.groups, run, why->model));
	if (has_spans)
		TRY(analysis_add_pairs(run, why->model));

	/* A span counts, whole, in the window where it ends. */
	struct window window = model_window(why->model);

	window.from_ts = has_spans ? 0 : window.from_ts;
	TRY(history_init(&why->history, why->model, window));
	why->history.log.is_sparing = run->shared;
	subjects_init(&why->subjects, &why->history);

	struct tcmd_error *err = analysis_read(run, why->model);

	return error_first(tcmd_error_copy(why->history.log.error), err);
}

static bool is_open_ended(const struct analysis_run *run, struct why *why,
			  const struct subject *subject, struct explanation *explanation)
{
	const struct part *leaf;

	group_by_for_each(leaf, &explanation->leaves) {
		if (leaf->key.cause == CAUSE_UNENDED && run->reach->to_ts != UINT64_MAX)
			return true;
	}
	return model_may_lack_start(why->model, subject->when.from_ts);
}

static struct tcmd_error *answer(const struct analysis_run *run)
{
	cleanup_with(why_destroy) struct why *why = calloc(1, sizeof(*why));
	unsigned int worst = DEFAULT_WORST, lacks = 0;
	struct late_timer late = {};

	if (!why)
		return error_nomem();
	TRY(analysis_count_option(run, "worst", MAX_WORST, &worst));

	struct subjects *subjects = &why->subjects;

	subjects->pattern = analysis_option(run, "span");
	subjects->tasks = TASK_CHOICE(analysis_option(run, "tasks"));
	subjects->kind = subjects->pattern || analysis_option(run, "pair") ? SUBJECT_SPAN :
			 subjects->tasks.list				   ? SUBJECT_TASK :
									     SUBJECT_STALL;
	subjects->limit =
		subjects->kind == SUBJECT_STALL ? STALLS_PER_SHOWN * worst + SPARE_STALLS : worst;
	TRY(read_trace(why, run));
	if (run->reach && (model_may_lack_start(why->model, model_window(why->model).from_ts) ||
			   (subjects->kind != SUBJECT_STALL &&
			    (!subjects->worst.count || subjects->unfinished)))) {
		*run->needs_more = true;
		return model_error(why->model);
	}
	if (subjects->kind == SUBJECT_STALL)
		TRY(drop_repeated_stalls(why, worst));
	else if (!subjects->worst.count)
		return notes_refuse(subjects);
	vec_for_each(subject, &subjects->worst) {
		struct explanation explanation;

		explain(&why->history, subject, &explanation);
		rows_add_finding(run, subjects, subject, &explanation,
				 analysis_option(run, "all") ? 0 : MIN_SHARE);
		lacks |= notes_find_lacks(&why->history, subject, &explanation);
		late_timers_find(&why->late_timers, &explanation, notes_least_ns(subject), &late);
		if (run->reach && is_open_ended(run, why, subject, &explanation))
			*run->needs_more = true;
		explanation_deinit(&explanation);
	}
	notes_add(run->result, subjects, lacks, &late);
	return tcmd_error_copy(why->history.log.error) ?: model_error(why->model);
}

static bool always(const struct analysis_run *run)
{
	return true;
}

const struct analysis why_analysis = {
	"why",
	.options =
		(const char *const[]){ "span=", "tasks=", "worst=", "all", "pair=", "by=", NULL },
	.tables = (const struct table_def *const[]){ &why_notes, &why_findings, &why_steps,
						     &why_causes, NULL },
	.may_read_near = always,
	.run = answer,
};

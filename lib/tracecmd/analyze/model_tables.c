// SPDX-License-Identifier: MIT
/* The model itself as tables: tasks, thread_states, spans and gaps. */
#include "analyze/analysis.h"
#include "analyze/task_times.h"
#include "event/event.h"

struct listing {
	struct model *model;
	struct tcmd_rows *rows;
	bool filters;
	struct slab times;
	VEC(const struct task *) tasks; /* of each row, whose names are known only at the end */
};

/* Every table but gaps starts with these. */
enum {
	CELL_TASK = TASK_CELLS,
	CELL_TS,
	CELL_END_TS,
	CELL_DURATION,
	CELL_ENDING,
	CELL_CPU,
	INTERVAL_CELLS,
};

/* clang-format off */
#define INTERVAL_COLUMNS                      \
	TASK_COLUMNS,                         \
	{ "task", TCMD_COLUMN_UNSIGNED },     \
	{ "ts", TCMD_COLUMN_TIME },           \
	{ "end_ts", TCMD_COLUMN_TIME },       \
	{ "duration", TCMD_COLUMN_DURATION }, \
	{ "ending", TCMD_COLUMN_TEXT },       \
	{ "cpu", TCMD_COLUMN_UNSIGNED }
/* clang-format on */

static uint64_t cpu_cell(uint32_t cpu)
{
	return cpu == UNKNOWN_CPU ? UNKNOWN_NUMBER : cpu;
}

/* NULL if the interval is not to be listed. */
static union tcmd_cell *add_interval(struct listing *listing, const struct interval *interval,
				     const struct task *task, uint32_t cpu)
{
	if (!interval->is_wanted || (!interval->passes && listing->filters))
		return NULL;
	if (!vec_push(&listing->tasks, task))
		model_fail(listing->model);

	struct window part = model_clip(listing->model, interval);
	union tcmd_cell *row = table_add(listing->rows);

	row[CELL_TASK].number = task->id;
	row[CELL_TS].number = part.from_ts;
	row[CELL_END_TS].number = part.to_ts;
	row[CELL_DURATION].number = part.to_ts - part.from_ts;
	row[CELL_ENDING].text =
		part.to_ts < interval->end_ts ? "window" : ending_names[interval->ending];
	row[CELL_CPU].number = cpu_cell(cpu);
	return row;
}

static void listing_deinit(struct listing *listing)
{
	model_destroy(listing->model);
	slab_deinit(&listing->times);
	vec_deinit(&listing->tasks);
}

#define cleanup_listing __attribute__((cleanup(listing_deinit)))

static struct tcmd_error *open_listing(const struct analysis_run *run,
				       struct model_observer observer, struct listing *listing)
{
	observer.context = listing;
	listing->rows = &run->result->tables[0];
	listing->filters = cursor_filters(run->cursor);
	listing->times = SLAB_OF(struct task_times);
	return analysis_model(run, &(struct model_opts){ observer }, &listing->model);
}

static void name_task(void *context, size_t row, union tcmd_cell *cells)
{
	struct listing *listing = context;

	table_set_task(listing->rows, cells, listing->tasks.items[row]);
}

static struct tcmd_error *list(const struct analysis_run *run, struct model_observer observer)
{
	cleanup_listing struct listing listing = {};

	TRY(open_listing(run, observer, &listing));
	if (observer.span)
		TRY(analysis_add_pairs(run, listing.model));
	TRY(model_run(listing.model));
	if (listing.tasks.count)
		table_revise(listing.rows, name_task, &listing);
	return NULL;
}

enum {
	STATE_CELL_STATE = INTERVAL_CELLS,
	STATE_CELL_LETTER,
	STATE_CELL_PRIO,
	STATE_CELL_WAKER_TASK,
	STATE_CELL_WAKER_PID,
	STATE_CELL_WAKER_CPU,
	STATE_CELL_WAKER_CONTEXT,
};

static const struct table_def states_table = {
	"thread_states",
	(const struct column[]){ INTERVAL_COLUMNS,
				 { "state", TCMD_COLUMN_TEXT },
				 { "letter", TCMD_COLUMN_TEXT },
				 { "prio", TCMD_COLUMN_INTEGER },
				 { "waker_task", TCMD_COLUMN_UNSIGNED },
				 { "waker_pid", TCMD_COLUMN_INTEGER },
				 { "waker_cpu", TCMD_COLUMN_UNSIGNED },
				 { "waker_context", TCMD_COLUMN_TEXT },
				 {} },
};

static void list_state(void *context, const struct thread_state *state)
{
	struct listing *listing = context;
	bool is_known = state->kind != STATE_UNKNOWN;

	/* That a CPU is busy is no state of the idle task's. */
	if (!state->task->pid && state->kind != STATE_RUNNING)
		return;

	union tcmd_cell *row = add_interval(listing, &state->interval, state->task,
					    is_known ? state->cpu : UNKNOWN_CPU);

	if (!row)
		return;

	char letter[2] = { state->kind == STATE_RUNNING || state->kind == STATE_RUNNABLE ?
				   'R' :
				   state->letter };

	row[STATE_CELL_STATE].text = state_kind_names[state->kind];
	row[STATE_CELL_LETTER].text = *letter ? table_text(listing->rows, letter) : NULL;
	if (is_known && state->prio != UNKNOWN_PRIO)
		row[STATE_CELL_PRIO].integer = state->prio;
	if (!state->wakeup)
		return;
	row[STATE_CELL_WAKER_CPU].number = state->wakeup->cpu;
	row[STATE_CELL_WAKER_CONTEXT].text = context_level_names[state->wakeup->context];
	if (state->wakeup->context == CONTEXT_THREAD) {
		row[STATE_CELL_WAKER_TASK].number = state->wakeup->waker->id;
		row[STATE_CELL_WAKER_PID].integer = state->wakeup->waker->pid;
	}
}

static struct tcmd_error *list_states(const struct analysis_run *run)
{
	return list(run, (struct model_observer){ .state = list_state });
}

const struct analysis thread_states_analysis = {
	"thread_states",
	.tables = (const struct table_def *const[]){ &states_table, NULL },
	.run = list_states,
};

enum {
	SPAN_CELL_KIND = INTERVAL_CELLS,
	SPAN_CELL_NAME,
	SPAN_CELL_DEPTH,
	SPAN_CELL_OWN_TIME,
	SPAN_CELL_OFF_CPU_TIME,
	SPAN_CELL_RESULT,
};

static const struct table_def spans_table = {
	"spans",
	(const struct column[]){ INTERVAL_COLUMNS,
				 { "kind", TCMD_COLUMN_TEXT },
				 { "name", TCMD_COLUMN_TEXT },
				 { "depth", TCMD_COLUMN_UNSIGNED },
				 { "own_time", TCMD_COLUMN_DURATION },
				 { "off_cpu_time", TCMD_COLUMN_DURATION },
				 { "result", TCMD_COLUMN_INTEGER },
				 {} },
};

static void list_span(void *context, const struct span *span)
{
	struct listing *listing = context;
	union tcmd_cell *row = add_interval(listing, &span->interval, span->task, span->cpu);

	if (!row)
		return;
	row[SPAN_CELL_KIND].text = span_kind_names[span->kind];
	row[SPAN_CELL_NAME].text =
		table_text(listing->rows, span->kind == SPAN_MARKER || span->kind == SPAN_ASYNC ?
						  span->text :
						  model_span_name(listing->model, span));
	row[SPAN_CELL_DEPTH].number = span->depth;
	if (span->has_result)
		row[SPAN_CELL_RESULT].integer = span->result;
	if (row[CELL_DURATION].number == interval_length(&span->interval)) {
		row[SPAN_CELL_OWN_TIME].number = span->own_time;
		row[SPAN_CELL_OFF_CPU_TIME].number = span->off_cpu_time;
	}
	if (!span->has_start)
		row[CELL_TS].number = UNKNOWN_NUMBER;
	/* What is known to fill the window's last part has that length. */
	if (!span_is_whole(span) && row[CELL_END_TS].number == span->interval.end_ts)
		row[CELL_DURATION].number = UNKNOWN_NUMBER;
}

static struct tcmd_error *list_spans(const struct analysis_run *run)
{
	return list(run, (struct model_observer){ .span = list_span });
}

const struct analysis spans_analysis = {
	"spans",
	.options = (const char *const[]){ "pair=", NULL },
	.tables = (const struct table_def *const[]){ &spans_table, NULL },
	.run = list_spans,
};

static const struct table_def gaps_table = {
	"gaps",
	(const struct column[]){ MACHINE_COLUMN,
				 { "kind", TCMD_COLUMN_TEXT },
				 { "buffer", TCMD_COLUMN_TEXT },
				 { "cpu", TCMD_COLUMN_UNSIGNED },
				 { "ts", TCMD_COLUMN_TIME },
				 { "end_ts", TCMD_COLUMN_TIME },
				 { "lost", TCMD_COLUMN_UNSIGNED },
				 {} },
};

static void list_gap(void *context, const struct gap *gap)
{
	struct tcmd_rows *rows = ((struct listing *)context)->rows;

	if (!gap->is_wanted)
		return;

	union tcmd_cell *cell = table_add(rows);

	cell++->text = table_text(rows, gap->machine->name);
	cell++->text = gap_kind_names[gap->kind];
	cell++->text = table_text(rows, gap->buffer);
	cell++->number = cpu_cell(gap->cpu);
	cell++->number = gap->from_ts;
	cell++->number = gap->to_ts;
	cell->number = gap->lost < 0 ? UNKNOWN_NUMBER : (uint64_t)gap->lost;
}

static struct tcmd_error *list_gaps(const struct analysis_run *run)
{
	return list(run, (struct model_observer){ .gap = list_gap });
}

const struct analysis gaps_analysis = {
	"gaps",
	.tables = (const struct table_def *const[]){ &gaps_table, NULL },
	.run = list_gaps,
};

static const struct table_def tasks_table = {
	"tasks",
	(const struct column[]){ TASK_COLUMNS,
				 { "task", TCMD_COLUMN_UNSIGNED },
				 { "parent_task", TCMD_COLUMN_UNSIGNED },
				 { "tgid", TCMD_COLUMN_INTEGER },
				 { "ts", TCMD_COLUMN_TIME },
				 { "end_ts", TCMD_COLUMN_TIME },
				 { "born", TCMD_COLUMN_BOOL },
				 { "died", TCMD_COLUMN_BOOL },
				 { "events", TCMD_COLUMN_UNSIGNED },
				 TASK_TIME_COLUMNS,
				 { "ppid", TCMD_COLUMN_INTEGER },
				 { "ns_pid", TCMD_COLUMN_INTEGER },
				 { "cgroup", TCMD_COLUMN_TEXT },
				 {} },
};

static void time_state(void *context, const struct thread_state *state)
{
	struct listing *listing = context;

	task_times_add_state(&listing->times, listing->model, state);
}

static void add_task(struct listing *listing, const struct task_times *times)
{
	const struct task *task = times->task;
	struct window life =
		model_clip(listing->model, &(struct interval){ task->first_ts, task->last_ts });
	union tcmd_cell *cell = table_add(listing->rows);

	table_set_task(listing->rows, cell, task);
	cell += TASK_CELLS;
	cell++->number = task->id;
	cell++->number = task->parent ? task->parent->id : UNKNOWN_NUMBER;
	cell++->integer = task->tgid ?: UNKNOWN_INTEGER;
	cell++->number = life.from_ts;
	cell++->number = life.to_ts;
	cell++->number = task->was_born && life.from_ts == task->first_ts;
	cell++->number = task->has_died && life.to_ts == task->last_ts;
	cell++->number = times->events;
	task_times_fill(times, cell);
	cell += STATE_KINDS;
	cell++->integer = task->ppid ?: UNKNOWN_INTEGER;
	cell++->integer = task->ns_pid ?: UNKNOWN_INTEGER;
	cell->text = table_text(listing->rows, task_cgroup(task));
}

static struct tcmd_error *list_tasks(const struct analysis_run *run)
{
	cleanup_listing struct listing listing = {};
	const struct model_event *event;

	TRY(open_listing(run, (struct model_observer){ .state = time_state }, &listing));
	while ((event = model_next(listing.model))) {
		if (event->is_wanted && event->task && !event->task->is_left_out)
			task_times_add_event(&listing.times, listing.model, event->task);
	}
	for (size_t id = 0; id < listing.times.count; id++) {
		const struct task_times *times = slab_at(&listing.times, id);

		if (times->task && (times->events || !listing.filters))
			add_task(&listing, times);
		slab_release_behind(&listing.times, id);
	}
	return model_error(listing.model);
}

const struct analysis tasks_analysis = {
	"tasks",
	.tables = (const struct table_def *const[]){ &tasks_table, NULL },
	.run = list_tasks,
};

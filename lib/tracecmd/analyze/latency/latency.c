// SPDX-License-Identifier: MIT
/* Latencies: the model's waits and spans, grouped by task and by source. */
#include "analyze/group_by.h"
#include "analyze/latency/tables.h"
#include "analyze/latency/worst.h"
#include "analyze/selection.h"
#include "base/list.h"
#include "private/parse.h"

#define DEFAULT_WORST 3
#define MAX_WORST 10000

struct latency_group {
	uint64_t key; /* the address of a task, or of an interned name */
	struct distribution times;
};

struct tally {
	bool is_wanted;
	bool has_others; /* of tasks that were not asked for */
	bool has_unselected; /* outside the window, the CPUs or the filter */
	uint64_t left_out; /* for crossing a gap */
	struct distribution times;
	struct group_by tasks, sources;
};

struct latency {
	struct model *model;
	struct task_choice tasks;
	struct tally tallies[LATENCY_KINDS];
	struct tally *by_span[SPAN_KINDS]; /* NULL for those not wanted */
	struct worst_waits worst;
};

static void free_groups(struct group_by *groups)
{
	struct latency_group *group;

	group_by_for_each(group, groups)
		distribution_deinit(&group->times);
	group_by_deinit(groups);
}

static void latency_deinit(struct latency *latency)
{
	for (struct tally *tally = latency->tallies; tally < latency->tallies + LATENCY_KINDS;
	     tally++) {
		distribution_deinit(&tally->times);
		free_groups(&tally->tasks);
		free_groups(&tally->sources);
	}
	worst_waits_deinit(&latency->worst);
	task_choice_deinit(&latency->tasks);
	model_destroy(latency->model);
}

static void add_to_group(struct latency *latency, struct group_by *groups, const void *object,
			 uint64_t time)
{
	uint64_t key = (uintptr_t)object;
	struct latency_group *group = group_by_get(groups, &key);

	if (!group || !distribution_add(&group->times, time))
		model_fail(latency->model);
}

/* Return: whether it was counted. */
static bool count(struct latency *latency, struct tally *tally, const struct interval *interval,
		  const struct task *task, uint64_t time)
{
	if (!model_counts(latency->model, interval)) {
		tally->has_unselected |= interval->ending == ENDING_SEEN;
		return false;
	}
	if (!task_choice_has(&latency->tasks, latency->model, task)) {
		tally->has_others = true;
		return false;
	}
	if (interval->ending != ENDING_SEEN) {
		tally->left_out += interval->ending == ENDING_GAP;
		return false;
	}
	if (!distribution_add(&tally->times, time))
		model_fail(latency->model);
	add_to_group(latency, &tally->tasks, task, time);
	return true;
}

static void take_state(void *context, const struct thread_state *state)
{
	struct latency *latency = context;

	if (state->kind == STATE_RUNNING)
		worst_waits_note_run(&latency->worst, state);
	else if (state->kind == STATE_RUNNABLE && state->wakeup &&
		 count(latency, &latency->tallies[LATENCY_WAKEUP], &state->interval, state->task,
		       interval_length(&state->interval)))
		worst_waits_consider(&latency->worst, state);
}

static void take_span(void *context, const struct span *span)
{
	struct latency *latency = context;
	struct tally *tally = latency->by_span[span->kind];
	uint64_t time = interval_length(&span->interval);

	if (!tally || !span->has_start)
		return;
	if (span_is_interrupt(span->kind) && span->off_cpu_time != UNKNOWN_TIME)
		time -= span->off_cpu_time;
	if (count(latency, tally, &span->interval, span->task, time))
		add_to_group(latency, &tally->sources, model_span_name(latency->model, span), time);
}

static struct tcmd_error *choose_kind(struct latency *latency, const char *name)
{
	struct tcmd_nearest nearest = { .wanted = name };

	for (size_t i = 0; i < LATENCY_KINDS; i++) {
		const struct latency_kind *kind = &latency_kinds[i];

		if (strcasecmp(name, kind->name) == 0) {
			latency->tallies[i].is_wanted = true;
			return NULL;
		}
		tcmd_nearest_offer(&nearest, kind->name);
	}
	return error_new(INVALID, "'%s' is no kind of latency%s", name,
			 tcmd_nearest_hint(&nearest));
}

static struct tcmd_error *choose_kinds(struct latency *latency, const char *kinds)
{
	cleanup_free char *copy = strdup(kinds ?: "");
	bool has_any = false;

	if (!copy)
		return error_nomem();
	for (char *rest = copy, *name; (name = list_next(&rest, ",")); has_any = true)
		TRY(choose_kind(latency, name));
	if (kinds && !has_any)
		return choose_kind(latency, kinds);
	for (size_t i = 0; i < LATENCY_KINDS; i++) {
		struct tally *tally = &latency->tallies[i];

		tally->is_wanted |= !kinds;
		tally->tasks = tally->sources = GROUP_BY(struct latency_group);
		if (tally->is_wanted && i != LATENCY_WAKEUP)
			latency->by_span[latency_kinds[i].span] = tally;
	}
	return NULL;
}

static int compare_groups(const void *a, const void *b)
{
	return descending(((const struct latency_group *)a)->times.max,
			  ((const struct latency_group *)b)->times.max);
}

/* Frees the groups, as there may be very many. */
static void add_groups(struct latency *latency, struct group_by *groups, struct tcmd_rows *rows)
{
	cleanup_free struct latency_group **all = (void *)group_by_sorted(groups, compare_groups);
	bool has_tasks = rows->def == &latency_tasks;

	if (!all)
		return model_fail(latency->model);
	for (struct latency_group **group = all; *group; group++) {
		const void *object = key_pointer((*group)->key);
		union tcmd_cell *row = table_add(rows);

		if (has_tasks)
			table_set_task(rows, row, object);
		else
			row[SOURCE_NAME].text = table_text(rows, object);
		distribution_fill(&(*group)->times,
				  row + (has_tasks ? TASK_CELLS : SOURCE_FIGURES));
	}
	free_groups(groups);
}

static void add_histogram(const struct distribution *times, struct tcmd_rows *rows)
{
	uint64_t counts[HISTOGRAM_BUCKETS], tallest = 0;

	distribution_histogram(times, counts);
	for (unsigned int bits = 0; bits < HISTOGRAM_BUCKETS; bits++)
		tallest = MAX(tallest, counts[bits]);
	for (unsigned int bits = 0; bits < HISTOGRAM_BUCKETS; bits++) {
		if (!counts[bits])
			continue;

		union tcmd_cell *row = table_add(rows);

		row[HISTOGRAM_FROM].number = bits ? 1ULL << (bits - 1) : 0;
		row[HISTOGRAM_COUNT].number = counts[bits];
		row[HISTOGRAM_HEIGHT].real = (double)counts[bits] / (double)tallest;
	}
}

static void add_kind(struct latency *latency, const struct analysis_run *run, size_t index)
{
	struct tcmd_rows *rows = result_table(run->result, &latency_totals);
	struct tally *tally = &latency->tallies[index];
	union tcmd_cell *row = table_add(rows);

	row[TOTAL_KIND].text = latency_kinds[index].name;
	distribution_fill(&tally->times, row + TOTAL_FIGURES);
	row[TOTAL_LEFT_OUT].number = tally->left_out;
	row[TOTAL_INDEX].number = index;
	row[TOTAL_UNMATCHED].text = tally->has_others	  ? table_text(rows, latency->tasks.list) :
				    tally->has_unselected ? "the selected events" :
							    NULL;
	add_groups(latency, &tally->tasks, result_table(run->result, &latency_tasks));
	add_groups(latency, &tally->sources, result_table(run->result, &latency_sources));
	add_histogram(&tally->times, result_table(run->result, &latency_histogram));
	if (index == LATENCY_WAKEUP)
		worst_waits_add_rows(&latency->worst, run);
}

static struct tcmd_error *measure(const struct analysis_run *run)
{
	__attribute__((cleanup(latency_deinit))) struct latency latency = {
		.tasks = TASK_CHOICE(analysis_option(run, "tasks")), .worst.limit = DEFAULT_WORST
	};
	struct model_opts opts = { { &latency, .span = take_span },
				   SPAN_BIT(SPAN_IRQ),
				   .stops_early = true };

	TRY(choose_kinds(&latency, analysis_option(run, "kind")));
	TRY(analysis_count_option(run, "worst", MAX_WORST, &latency.worst.limit));
	if (latency.tallies[LATENCY_WAKEUP].is_wanted)
		opts.observer.state = take_state;
	for (int kind = 0; kind < SPAN_KINDS; kind++)
		opts.spans |= latency.by_span[kind] ? SPAN_BIT(kind) : 0;
	TRY(analysis_model(run, &opts, &latency.model));
	latency.worst.model = latency.model;
	TRY(model_run(latency.model));
	for (size_t i = 0; i < LATENCY_KINDS; i++) {
		if (latency.tallies[i].is_wanted)
			add_kind(&latency, run, i);
	}
	return model_error(latency.model);
}

const struct analysis latency_analysis = {
	"latency",
	.options = (const char *const[]){ "kind=", "tasks=", "worst=", NULL },
	.tables = (const struct table_def *const[]){ &latency_totals, &latency_tasks,
						     &latency_sources, &latency_histogram,
						     &latency_worst, &latency_meanwhile, NULL },
	.run = measure,
};

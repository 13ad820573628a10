// SPDX-License-Identifier: MIT
/* Latencies: the model's waits, spans and timers, grouped by task and by source. */
#include "analyze/latency/incident_rows.h"
#include "analyze/latency/incident_tables.h"
#include "analyze/latency/self_time.h"
#include "analyze/latency/tables.h"
#include "analyze/selection.h"
#include "analyze/task_groups.h"
#include "base/list.h"

#define DEFAULT_WORST 3
#define MAX_WORST 10000

struct latency_group {
	uint64_t key; /* the number of a group of tasks, or the address of an interned name */
	struct distribution times;
};

struct source_group {
	struct latency_group group;
	uint64_t self_time; /* UNKNOWN_TIME if that of any of them is */
};

struct tally {
	bool is_wanted;
	bool has_others; /* of tasks that were not asked for */
	bool has_unselected; /* outside the window, the CPUs or the filter */
	bool has_unended; /* whose end is not in the trace */
	uint64_t left_out; /* for crossing a gap */
	struct distribution times;
	struct group_by tasks, sources;
	struct worst_list worst;
};

struct survey {
	struct model *model;
	struct task_choice tasks;
	struct task_groups groups;
	bool has_groups; /* by task and by source */
	struct tally tallies[LATENCY_KINDS];
	struct occupancy occupancy;
	struct slab open_calls;
};

static void free_groups(struct group_by *groups)
{
	struct latency_group *group;

	group_by_for_each(group, groups)
		distribution_deinit(&group->times);
	group_by_deinit(groups);
}

static void survey_deinit(struct survey *survey)
{
	for (struct tally *tally = survey->tallies; tally < survey->tallies + LATENCY_KINDS;
	     tally++) {
		distribution_deinit(&tally->times);
		free_groups(&tally->tasks);
		free_groups(&tally->sources);
		worst_list_deinit(&tally->worst);
	}
	occupancy_deinit(&survey->occupancy);
	slab_deinit(&survey->open_calls);
	task_groups_deinit(&survey->groups);
	task_choice_deinit(&survey->tasks);
	model_destroy(survey->model);
}

static void *add_to_group(struct survey *survey, struct group_by *groups, uint64_t key,
			  uint64_t time)
{
	struct latency_group *group = group_by_get(groups, &key);

	if (!group || !distribution_add(&group->times, time))
		model_fail(survey->model);
	return group;
}

static bool counts(struct survey *survey, struct tally *tally, const struct latency *latency)
{
	enum ending ending = latency->interval->ending;

	if (!model_counts(survey->model, latency->interval)) {
		tally->has_unselected |= ending == ENDING_SEEN;
		return false;
	}
	if (!task_choice_has(&survey->tasks, survey->model, latency->task)) {
		tally->has_others = true;
		return false;
	}
	tally->left_out += ending == ENDING_GAP;
	tally->has_unended |= ending != ENDING_SEEN;
	return ending == ENDING_SEEN;
}

static void take(struct survey *survey, const struct latency *latency, uint64_t self_time)
{
	struct tally *tally = &survey->tallies[latency->kind];

	if (!tally->is_wanted || !counts(survey, tally, latency))
		return;
	if (!distribution_add(&tally->times, latency->time))
		model_fail(survey->model);
	worst_list_consider(&tally->worst, &survey->occupancy, latency);
	if (!survey->has_groups)
		return;
	add_to_group(survey, &tally->tasks, task_group(&survey->groups, latency->task),
		     latency->time);

	const char *name = latency_source(survey->model, latency);
	struct source_group *source =
		name ? add_to_group(survey, &tally->sources, (uintptr_t)name, latency->time) : NULL;

	if (source && source->self_time != UNKNOWN_TIME)
		source->self_time =
			self_time == UNKNOWN_TIME ? UNKNOWN_TIME : source->self_time + self_time;
}

static void take_state(void *context, const struct thread_state *state)
{
	struct survey *survey = context;
	struct latency latency;

	if (state->kind == STATE_RUNNING)
		occupancy_note_run(&survey->occupancy, state);
	else if (latency_of_state(state, &latency))
		take(survey, &latency, UNKNOWN_TIME);
}

static void *begin_span(void *context, const struct span *span)
{
	struct survey *survey = context;
	struct open_call *call = self_time_begin(&survey->open_calls, span);

	if (!call)
		model_fail(survey->model);
	return call;
}

static void take_span(void *context, const struct span *span)
{
	struct survey *survey = context;
	uint64_t self_time =
		span_has_self_time(span) ? self_time_end(&survey->open_calls, span) : UNKNOWN_TIME;
	struct latency latency;

	if (span_is_interrupt(span->kind) && survey->tallies[LATENCY_TIMER].is_wanted)
		occupancy_note_interrupt(&survey->occupancy, span);
	if (latency_of_span(span, &latency))
		take(survey, &latency, self_time);
}

static void take_timer(void *context, const struct timer_wait *timer)
{
	struct latency latency = latency_of_timer(timer);

	take(context, &latency, UNKNOWN_TIME);
}

static void take_noise(void *context, const struct noise *noise)
{
	occupancy_note_noise(&((struct survey *)context)->occupancy, noise);
}

static struct tcmd_error *choose_kinds(struct survey *survey, const char *kinds)
{
	cleanup_free char *copy = strdup(kinds ?: "");
	enum latency_kind kind;
	bool has_any = false;

	if (!copy)
		return error_nomem();
	for (char *rest = copy, *name; (name = list_next(&rest, ",")); has_any = true) {
		TRY(latency_kind_find(name, &kind));
		survey->tallies[kind].is_wanted = true;
	}
	if (kinds && !has_any)
		return latency_kind_find(kinds, &kind);
	for (kind = 0; !kinds && kind < LATENCY_KINDS; kind++)
		survey->tallies[kind].is_wanted = true;
	return NULL;
}

static int compare_groups(const void *a, const void *b)
{
	return descending(((const struct latency_group *)a)->times.max,
			  ((const struct latency_group *)b)->times.max);
}

/* Frees the groups, as there may be very many. */
static void add_groups(struct survey *survey, struct group_by *groups, struct tcmd_rows *rows)
{
	group_by_close(groups);

	cleanup_free struct latency_group **all = (void *)group_by_sorted(groups, compare_groups);
	bool has_tasks = rows->def == &latency_tasks;

	if (!all)
		return model_fail(survey->model);
	for (struct latency_group **group = all; *group; group++) {
		union tcmd_cell *row = table_add(rows);

		if (has_tasks) {
			table_set_group(rows, row, &survey->groups, (uint32_t)(*group)->key);
		} else {
			row[SOURCE_NAME].text = table_text(rows, key_pointer((*group)->key));
			row[SOURCE_SELF].number =
				container_of(*group, struct source_group, group)->self_time;
		}
		distribution_fill(&(*group)->times,
				  row + (has_tasks ? GROUP_CELLS : SOURCE_FIGURES));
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

static void add_kind(struct survey *survey, const struct analysis_run *run, enum latency_kind kind)
{
	struct tcmd_rows *rows = result_table(run->result, &latency_totals);
	struct tally *tally = &survey->tallies[kind];
	union tcmd_cell *row = table_add(rows);

	row[TOTAL_KIND].text = latency_kinds[kind].name;
	distribution_fill(&tally->times, row + TOTAL_FIGURES);
	row[TOTAL_LEFT_OUT].number = tally->left_out;
	row[TOTAL_HAS_UNENDED].number = tally->has_unended;
	row[TOTAL_INDEX].number = kind;
	row[TOTAL_UNMATCHED].text = tally->has_others	  ? table_text(rows, survey->tasks.list) :
				    tally->has_unselected ? "" :
							    NULL;
	add_groups(survey, &tally->tasks, result_table(run->result, &latency_tasks));
	add_groups(survey, &tally->sources, result_table(run->result, &latency_sources));
	add_histogram(&tally->times, result_table(run->result, &latency_histogram));
	for (size_t i = 0; i < tally->worst.incidents.count; i++)
		incident_add_rows(run, survey->model, tally->worst.incidents.items[i], i + 1);
}

/* A call that sleeps for a second, as it was asked to, must not hide a late timer. */
static int compare_findings(const void *a, const void *b)
{
	const struct incident *x = *(const struct incident *const *)a;
	const struct incident *y = *(const struct incident *const *)b;

	return ascending(latency_kinds[x->kind].includes_work, latency_kinds[y->kind].includes_work) ?:
		       descending(x->weight, y->weight) ?:
							  ascending(x->kind, y->kind);
}

static void add_findings(const struct survey *survey, const struct analysis_run *run)
{
	const struct incident *findings[LATENCY_KINDS];
	size_t count = 0;

	for (enum latency_kind kind = 0; kind < LATENCY_KINDS; kind++) {
		if (survey->tallies[kind].worst.incidents.count)
			findings[count++] = survey->tallies[kind].worst.incidents.items[0];
	}
	qsort(findings, count, sizeof(const struct incident *), compare_findings);
	for (size_t i = 0; i < count; i++)
		incident_add_finding(run, survey->model, findings[i]);
}

static struct model_opts choose_model_opts(struct survey *survey)
{
	struct model_opts opts = { { survey, .span = take_span },
				   SPAN_BIT(SPAN_IRQ),
				   .stops_early = true };
	const struct tally *tallies = survey->tallies;

	for (enum latency_kind kind = 0; kind < LATENCY_KINDS; kind++)
		opts.spans |= tallies[kind].is_wanted ? latency_kinds[kind].spans : 0;
	if (tallies[LATENCY_WAKEUP].is_wanted || tallies[LATENCY_TIMER].is_wanted)
		opts.observer.state = take_state;
	if (tallies[LATENCY_FUNCTION].is_wanted || tallies[LATENCY_MARKER].is_wanted) {
		opts.observer.span_begins = begin_span;
		opts.observer.begun_spans = SELF_TIME_SPANS;
	}
	if (tallies[LATENCY_TIMER].is_wanted) {
		opts.observer.timer = take_timer;
		opts.observer.noise = take_noise;
	}
	return opts;
}

static struct tcmd_error *measure(const struct analysis_run *run)
{
	__attribute__((cleanup(survey_deinit))) struct survey survey = {
		.tasks = TASK_CHOICE(analysis_option(run, "tasks")),
		.has_groups = !run->shared,
		.open_calls = SLAB_OF(struct open_call),
	};
	unsigned int worst = DEFAULT_WORST;

	TRY(choose_kinds(&survey, analysis_option(run, "kind")));
	TRY(analysis_count_option(run, "worst", MAX_WORST, &worst));
	for (struct tally *tally = survey.tallies; tally < survey.tallies + LATENCY_KINDS;
	     tally++) {
		tally->tasks = GROUP_BY(struct latency_group);
		tally->sources = (struct group_by){ SLAB_OF(struct source_group), 1 };
		tally->worst.limit = worst;
	}

	struct model_opts opts = choose_model_opts(&survey);

	TRY(analysis_model(run, &opts, &survey.model));
	TRY(analysis_add_pairs(run, survey.model));
	TRY(task_groups_init(&survey.groups, run, survey.model));
	survey.occupancy.model = survey.model;
	TRY(analysis_read(run, survey.model));
	add_findings(&survey, run);
	for (enum latency_kind kind = 0; kind < LATENCY_KINDS; kind++) {
		if (survey.tallies[kind].is_wanted)
			add_kind(&survey, run, kind);
	}
	return model_error(survey.model);
}

const struct analysis latency_analysis = {
	"latency",
	.options = (const char *const[]){ "kind=", "tasks=", "worst=", "by=", "pair=", NULL },
	.tables = (const struct table_def *const[]){ &latency_findings, &latency_totals,
						     &latency_tasks, &latency_sources,
						     &latency_histogram, &latency_worst,
						     &latency_meanwhile, &latency_latest,
						     &latency_parts, &latency_culprits,
						     &latency_longest, &latency_moment, NULL },
	.run = measure,
};

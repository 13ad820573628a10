// SPDX-License-Identifier: MIT
#include "analyze/diff/verdict.h"

/* A change this large needs no repeats to be believed. */
#define GROSS_RATIO 10
#define GROSS_SHARE 0.1

/* What takes less of the trace, or rests on fewer values, must change twice as much. */
#define SMALL_SHARE 0.01
#define FEW_VALUES 30

/* A machine's speed is read from so many latencies or more; or from many, if all of one kind. */
#define FEWEST_CONTROLS 3
#define FEWEST_OWN_CONTROLS 20
/* Single latencies stray further than their median does, but only so far. */
#define DRIFT_POWER 2
#define LARGEST_DRIFT_ALLOWANCE 4

/* Counts of calls that differ by no more than this stand for the same work. */
#define SAME_CALLS 0.05

/* For what was absent on one side. */
#define LARGEST_RATIO 100

static int compare_reals(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

/* A wait for a CPU says how busy the machine is, and not how fast. */
static bool is_control(const struct pair *pair)
{
	return kind_is_latency(pair->kind) && !kind_is_delay(pair->kind) && pair->name &&
	       MIN(pair->count[BEFORE], pair->count[AFTER]) >= FEW_VALUES;
}

/* A machine's speed moves both the mean and the median. A regression elsewhere may move just one. */
static double movement_of(const struct pair *pair)
{
	const double *mean = pair->figures[METRIC_MEAN].value;
	const double *median = pair->figures[METRIC_P50].value;
	double of_mean = (1 + mean[AFTER]) / (1 + mean[BEFORE]);
	double of_median = (1 + median[AFTER]) / (1 + median[BEFORE]);

	return fabs(log(of_mean)) < fabs(log(of_median)) ? of_mean : of_median;
}

/* The median ratio of the controls that are not of @kind, or NaN if they are too few. */
static double median_ratio(const struct comparison *comparison, uint64_t kind, size_t fewest,
			   double *ratios)
{
	size_t count = 0;

	vec_for_each(pair, &comparison->pairs) {
		if (is_control(pair) && pair->kind != kind)
			ratios[count++] = movement_of(pair);
	}
	qsort(ratios, count, sizeof(*ratios), compare_reals);
	return count >= fewest ? sqrt(ratios[(count - 1) / 2] * ratios[count / 2]) : NAN;
}

/* A kind is held against the others, so that all system calls getting slower is still news. */
static bool find_drift(struct comparison *comparison)
{
	cleanup_free double *ratios = calloc(comparison->pairs.count + 1, sizeof(*ratios));

	if (!ratios)
		return false;

	double of_many = median_ratio(comparison, MEASURE_KINDS, FEWEST_OWN_CONTROLS, ratios);

	comparison->drift = median_ratio(comparison, MEASURE_KINDS, FEWEST_CONTROLS, ratios);
	for (uint64_t kind = 0; kind < MEASURE_KINDS; kind++) {
		double drift = median_ratio(comparison, kind, FEWEST_CONTROLS, ratios);

		comparison->drift_for[kind] = isnan(drift) ? of_many : drift;
	}
	return true;
}

/* By what factor a figure must change. */
static double least_ratio(const struct comparison *comparison, const struct pair *pair,
			  enum metric metric, bool grew)
{
	const struct figure *figure = &pair->figures[metric];
	double drift = comparison->drift_for[pair->kind], least = 1 + comparison->min_change;

	/* A slower machine makes durations longer, but may move a rate or a share either way. */
	drift = !metric_is_time(metric) ? fmax(drift, 1 / drift) : grew ? drift : 1 / drift;
	if (drift > 1)
		least *= fmin(pow(drift, DRIFT_POWER), LARGEST_DRIFT_ALLOWANCE);
	if (fmax(figure->share[BEFORE], figure->share[AFTER]) < SMALL_SHARE)
		least += least - 1;
	if (figure->value_count < FEW_VALUES)
		least += least - 1;
	return least;
}

/* The larger value over the smaller, with the noise taken off. NaN if that is unknown. */
static double sure_ratio(const struct figure *figure, enum metric metric)
{
	double before = figure->value[BEFORE], after = figure->value[AFTER];

	if (metric == METRIC_MAX || !(fabs(after - before) > figure->noise))
		return NAN;
	if (!metric_is_time(metric))
		return (fmax(before, after) - figure->noise) / fmin(before, after);
	return after > before ? after / (before + figure->noise) : (before - figure->noise) / after;
}

/* The same work in less time makes rates and shares grow too. */
static bool is_same_work(const struct comparison *comparison, const struct figure *figure)
{
	double ratio = figure->value[AFTER] * (double)comparison->sides[AFTER].length /
		       (figure->value[BEFORE] * (double)comparison->sides[BEFORE].length);

	return fmax(ratio, 1 / ratio) < 1 + comparison->min_change;
}

static bool is_worse_if_larger(const struct comparison *comparison, const struct pair *pair,
			       enum metric metric)
{
	const struct figure *figure = &pair->figures[metric];

	if (pair->kind == MEASURE_SLEEPING || pair->kind == MEASURE_EVENT)
		return false;
	return metric_is_time(metric) ||
	       (!kind_is_delay(pair->kind) && figure->share[AFTER] >= SMALL_SHARE &&
		!is_same_work(comparison, figure));
}

/* A task that only computes has the same share however long it takes, so its total must tell. */
static bool makes_same_calls(const struct pair *pair)
{
	double before = pair->of[BEFORE] ? (double)pair->of[BEFORE]->calls : 0;
	double after = pair->of[AFTER] ? (double)pair->of[AFTER]->calls : 0;

	return before >= FEW_VALUES && fabs(after - before) <= SAME_CALLS * before;
}

static bool judge_figure(const struct comparison *comparison, const struct pair *pair,
			 enum metric metric, struct change *ret)
{
	const struct figure *figure = &pair->figures[metric];
	double before = figure->value[BEFORE], after = figure->value[AFTER];
	double share = fmax(figure->share[BEFORE], figure->share[AFTER]);
	double ratio = fmin(fmax(before, after) / fmin(before, after), LARGEST_RATIO);
	bool grew = after > before;

	if (isnan(after - before) || after == before ||
	    (kind_is_state(pair->kind) && share < SMALL_SHARE) ||
	    (metric == METRIC_TOTAL && !makes_same_calls(pair)))
		return false;

	/* A percentile may jump between two modes by chance. */
	bool is_gross = ratio >= GROSS_RATIO && share >= GROSS_SHARE &&
			(metric == METRIC_MEAN || metric >= METRIC_MAX);

	if (!is_gross &&
	    !(sure_ratio(figure, metric) >= least_ratio(comparison, pair, metric, grew)))
		return false;
	*ret = (struct change){ pair, metric,
				.weight = isnan(share) ? 0 : fmin(share, 1) * log(ratio) };
	if (!before || !after)
		ret->verdict = grew ? "new" : "gone";
	else if (metric_is_duration(metric))
		ret->verdict = grew ? "slower" : "faster";
	else
		ret->verdict = grew ? "more" : metric == METRIC_RATE ? "fewer" : "less";
	ret->is_regression = grew && is_worse_if_larger(comparison, pair, metric);
	return true;
}

static bool judge_pair(const struct comparison *comparison, const struct pair *pair,
		       struct change *ret)
{
	/* Only delays are alike enough for their sum to be news. */
	if (!pair->name && !kind_is_delay(pair->kind))
		return false;
	/* The recorder's threads are no part of the workload. */
	if (pair->name && name_is_recorders(pair->name))
		return false;
	for (enum metric metric = 0; metric < METRICS; metric++) {
		if (judge_figure(comparison, pair, metric, ret))
			return true;
	}
	return false;
}

static double factor_of(const struct change *change)
{
	const double *value = change->pair->figures[change->metric].value;

	return fabs(log(value[AFTER] / value[BEFORE]));
}

static int compare_changes(const void *a, const void *b)
{
	const struct change *x = a, *y = b;

	return descending(x->is_regression, y->is_regression)				   ?:
		       compare_reals(&y->weight, &x->weight)				   ?:
		       compare_reals(&(double){ factor_of(y) }, &(double){ factor_of(x) }) ?:
		       (x->pair > y->pair) - (x->pair < y->pair);
}

bool comparison_judge(struct comparison *comparison)
{
	struct change change;

	if (!find_drift(comparison))
		return false;
	vec_for_each(pair, &comparison->pairs) {
		if (judge_pair(comparison, pair, &change) &&
		    !vec_push(&comparison->changes, change))
			return false;
	}
	if (comparison->changes.count)
		qsort(comparison->changes.items, comparison->changes.count, sizeof(change),
		      compare_changes);
	return true;
}

// SPDX-License-Identifier: MIT
#include "analyze/diff/figure.h"

/* A normal variable lies beyond this many standard deviations once in 1,000 times. */
#define CONFIDENCE_Z 3.29
#define FEWEST_PARTS 4
/* Late timers move the usual time between samples, but by less than this. */
#define SAME_SAMPLING_RATIO 1.6
/* A time asleep is unknown if the trace may hide more than this much of it. */
#define MOST_UNSEEN 0.1

const char *const metric_names[METRICS] = { "mean", "p50",  "p90",   "p99",
					    "max",  "rate", "share", "total" };

/* One figure, as each part of a measure gives it. */
struct parts {
	size_t count;
	double values[MAX_PARTS];
	double least_variance; /* of their mean */
};

static double mean_of(const struct parts *parts)
{
	double sum = 0;

	for (size_t i = 0; i < parts->count; i++)
		sum += parts->values[i];
	return sum / (double)parts->count;
}

/* From the steps between neighbours, so that a workload's phases count little. */
static double variance_of_mean(const struct parts *parts)
{
	double sum = 0, count = (double)parts->count;

	for (size_t i = 1; i < parts->count; i++)
		sum += pow(parts->values[i] - parts->values[i - 1], 2);
	return fmax(sum / (2 * (count - 1)) / count, parts->least_variance);
}

/* How far the two means may lie apart by chance: Welch's test. */
static double margin_of(const struct parts parts[SIDES])
{
	double variance = 0, spread = 0;

	for (int side = 0; side < SIDES; side++) {
		if (parts[side].count < FEWEST_PARTS)
			return NAN;

		double own = variance_of_mean(&parts[side]);

		variance += own;
		spread += own * own / (double)(parts[side].count - 1);
	}
	if (!variance)
		return 0;

	/* Student's t for those degrees of freedom, to within 5%. */
	double freedom = variance * variance / spread;
	double exponent = CONFIDENCE_Z * CONFIDENCE_Z * (freedom - 1.5) / pow(freedom - 1, 2);

	return sqrt(freedom * expm1(exponent) * variance);
}

static double duration_metric(struct distribution *durations, enum metric metric)
{
	static const unsigned int per_mille[] = {
		[METRIC_P50] = 500, [METRIC_P90] = 900, [METRIC_P99] = 990
	};

	if (!durations->count)
		return NAN;
	if (metric == METRIC_MEAN)
		return (double)durations->total / (double)durations->count;
	return (double)(metric == METRIC_MAX ?
				durations->max :
				distribution_percentile(durations, per_mille[metric]));
}

/* Durations vary by factors, so it is their logarithms that are compared. */
static void batch_parts(const struct measure *measure, enum metric metric, struct parts *ret)
{
	vec_for_each(batch, &measure->batches) {
		if (2 * batch->count >> measure->batch_bits)
			ret->values[ret->count++] = log1p(duration_metric(batch, metric));
	}
}

/*
 * A change must show in the parts too. What the whole has beyond that comes from a few of them,
 * and so counts as noise.
 */
static double duration_noise(const struct pair *pair, enum metric metric)
{
	const double *value = pair->figures[metric].value;
	struct parts parts[SIDES] = {};

	for (int side = 0; side < SIDES && pair->of[side]; side++)
		batch_parts(pair->of[side], metric, &parts[side]);

	double margin = margin_of(parts);

	if (isnan(margin))
		return NAN;

	double whole = log1p(value[AFTER]) - log1p(value[BEFORE]), sign = whole < 0 ? -1 : 1;
	double unshown = sign * (whole - (mean_of(&parts[AFTER]) - mean_of(&parts[BEFORE])));

	return (1 + value[BEFORE]) * fabs(expm1(sign * (margin + fmax(unshown, 0))));
}

/* The amount for each unit of time, over the slices without a gap. */
static double density_of(const struct side *side, const struct measure *measure, bool is_count,
			 struct parts *ret)
{
	double amount = 0, length = 0;

	for (size_t i = 0; i < MAX_PARTS; i++) {
		uint64_t own_length = side_slice_length(side, i);
		double own = measure && own_length ? (double)measure->slices[i] : 0;

		amount += own;
		length += (double)own_length;
		if (own_length && own_length >= (1ULL << side->slice_bits) / 2)
			ret->values[ret->count++] = own / (double)own_length;
	}
	if (!length || (measure && (measure->is_unknown ||
				    (double)measure->unseen_time > MOST_UNSEEN * amount)))
		return NAN;
	/* A count is no steadier than one of independent events, however even it looks. */
	ret->least_variance = is_count ? fmax(amount, 1) / (length * length) : 0;
	return amount / length;
}

static void compute_density(struct pair *pair, struct side sides[SIDES])
{
	bool is_count = !kind_is_state(pair->kind);
	struct figure *figure = &pair->figures[is_count ? METRIC_RATE : METRIC_SHARE];
	double unit = is_count ? NS_PER_S : 1;
	struct parts parts[SIDES] = {};

	for (int i = 0; i < SIDES; i++) {
		double density = density_of(&sides[i], pair->of[i], is_count, &parts[i]);
		struct distribution *intervals = &sides[i].sample_intervals;

		/* An event that a trace lacks may have been off, and a task may have slept. */
		if (!sides[i].has_kind[pair->kind] ||
		    (!pair->of[i] &&
		     (pair->kind == MEASURE_EVENT || pair->kind == MEASURE_SLEEPING)))
			density = NAN;
		figure->value[i] = density * unit;
		if (pair->kind == MEASURE_SAMPLE)
			figure->share[i] = density * duration_metric(intervals, METRIC_P50);
		else if (kind_is_latency(pair->kind))
			figure->share[i] = pair->figures[METRIC_MEAN].share[i];
		else
			figure->share[i] = is_count ? NAN : density;
	}
	figure->value_count = (double)MAX(pair->count[BEFORE], pair->count[AFTER]);
	if (!isnan(figure->value[AFTER] - figure->value[BEFORE]))
		figure->noise = margin_of(parts) * unit;
}

static void compute_total(struct pair *pair, const struct side sides[SIDES])
{
	struct figure *total = &pair->figures[METRIC_TOTAL];

	*total = pair->figures[METRIC_SHARE];
	for (int i = 0; i < SIDES; i++)
		total->value[i] = sides[i].spoilt_slices ?
					  NAN :
					  round(total->value[i] * (double)sides[i].length);
	total->noise *= (double)sides[BEFORE].length;
	total->value_count = pair->of[BEFORE] && pair->of[BEFORE]->calls ?
				     (double)pair->of[BEFORE]->calls :
				     total->value_count;
}

bool samples_compare(struct side sides[SIDES])
{
	double ratio = duration_metric(&sides[AFTER].sample_intervals, METRIC_P50) /
		       duration_metric(&sides[BEFORE].sample_intervals, METRIC_P50);

	return !(fmax(ratio, 1 / ratio) > SAME_SAMPLING_RATIO);
}

static bool compute_durations(struct pair *pair, const struct side *side, int index)
{
	static const double part_reaching[] = { 1, 0.5, 0.1, 0.01, 0 };
	__attribute__((cleanup(distribution_deinit))) struct distribution all = {};

	if (pair->of[index] && !measure_durations(pair->of[index], &all))
		return false;
	for (enum metric metric = 0; metric_is_duration(metric); metric++) {
		struct figure *figure = &pair->figures[metric];
		double reaching = fmax(part_reaching[metric] * (double)all.count, 1);

		figure->value[index] = duration_metric(&all, metric);
		figure->value_count = fmin(figure->value_count, reaching);
		figure->share[index] =
			all.count ? figure->value[index] * reaching / (double)side->length : 0;
	}
	return true;
}

bool pair_compute(struct pair *pair, struct side sides[SIDES])
{
	const struct measure *any = pair->of[BEFORE] ?: pair->of[AFTER];

	pair->kind = any->key.kind;
	pair->name = key_pointer(any->key.name);
	for (enum metric metric = 0; metric < METRICS; metric++)
		pair->figures[metric] = (struct figure){ { NAN, NAN }, NAN, NAN, { NAN, NAN } };
	for (int i = 0; i < SIDES; i++)
		pair->count[i] = pair->of[i] ? pair->of[i]->count : 0;
	if (kind_is_latency(pair->kind)) {
		for (int i = 0; i < SIDES; i++) {
			if (!compute_durations(pair, &sides[i], i))
				return false;
		}
		for (enum metric metric = 0; metric_is_duration(metric); metric++)
			pair->figures[metric].noise = duration_noise(pair, metric);
	}
	if (pair->kind != MEASURE_SAMPLE || samples_compare(sides))
		compute_density(pair, sides);
	if (kind_is_state(pair->kind))
		compute_total(pair, sides);
	return true;
}

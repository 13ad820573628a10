// SPDX-License-Identifier: MIT
#include "analyze/diff/check.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/list.h"
#include "private/parse.h"

const char *const outcome_names[] = { "unknown", "passed", "noise", "failed" };

/* Return: what follows the number, or NULL if there is none. Unlike strtod(), it has no locale. */
static const char *parse_real(const char *text, double *ret)
{
	const char *at = text;
	double scale = 1;

	for (*ret = 0; isdigit((unsigned char)*at); at++)
		*ret = *ret * 10 + (*at - '0');
	for (at += *at == '.'; isdigit((unsigned char)*at); at++, scale *= 10)
		*ret = *ret * 10 + (*at - '0');
	*ret /= scale;
	return at > text + (*text == '.') ? str_skip_blanks(at) : NULL;
}

bool parse_percentage(const char *text, double *ret)
{
	const char *unit = parse_real(text + (*text == '+'), ret);

	*ret /= 100;
	return unit && str_equal(unit, "%");
}

static struct tcmd_error *parse_kind(const char *name, uint64_t *ret)
{
	cleanup_buf struct buf all = {};

	for (*ret = 0; *ret < MEASURE_KINDS; ++*ret) {
		if (strcasecmp(name, measure_kind_name(*ret)) == 0)
			return NULL;
		buf_printf(&all, "%s%s", *ret ? ", " : "", measure_kind_name(*ret));
	}
	return error_new(INVALID, "there is no kind '%s'; there are: %s", name, buf_str(&all));
}

static struct tcmd_error *parse_metric(const char *name, struct check *check)
{
	cleanup_buf struct buf all = {};

	for (check->metric = 0; check->metric < METRICS; check->metric++) {
		if (!kind_has_metric(check->kind, check->metric))
			continue;
		if (strcasecmp(name, metric_names[check->metric]) == 0)
			return NULL;
		buf_printf(&all, "%s%s", all.len ? ", " : "", metric_names[check->metric]);
	}
	return error_new(INVALID, "%s has no figure '%s'; it has: %s",
			 measure_kind_name(check->kind), name, buf_str(&all));
}

/* KIND[:NAME].METRIC, where the name may hold anything. */
static struct tcmd_error *parse_subject(char *text, struct check *check)
{
	char *metric = strrchr(text, '.');

	if (!metric)
		return error_new(INVALID, "'%s' names no figure, as in wakeup.p99", text);
	*metric++ = '\0';
	TRY(parse_kind(strsep(&text, ":"), &check->kind));
	TRY(parse_metric(metric, check));
	if (!text && !kind_is_latency(check->kind))
		return error_new(INVALID, "name one, or all as in '%s:*.%s'",
				 measure_kind_name(check->kind), metric);
	return !text || (check->name = strdup(text)) ? NULL : error_nomem();
}

static struct tcmd_error *parse_limit(const char *text, bool is_ns, struct check *check)
{
	bool has_sign = *text == '+' || *text == '-';
	const char *number = str_skip_blanks(text + has_sign);
	const char *unit = parse_real(number, &check->limit);
	uint64_t ns = 0;

	if (!unit)
		return error_new(INVALID, "'%s' is no limit, such as +20%% or 5ms", text);
	check->limit_kind = has_sign ? LIMIT_DIFFERENCE : LIMIT_VALUE;
	if (parse_percentage(number, &(double){ 0 })) {
		if (!has_sign && (!check->is_upper || check->metric == METRIC_SHARE))
			return error_new(INVALID, "a percentage is a change, so write +%s or -%s",
					 text, text);
		check->limit_kind = LIMIT_FRACTION;
		check->limit /= 100;
	} else if (metric_is_time(check->metric) && is_ns) {
		if (!*unit && check->limit)
			return error_new(INVALID, "'%s' needs a unit, such as us, ms or %%", text);
		TRY(tcmd_parse_duration(number, 1, &ns));
		check->limit = (double)ns;
	} else if (*unit && !(check->metric == METRIC_RATE && str_equal(unit, "/s"))) {
		return error_new(INVALID, "this figure is not counted in '%s'", unit);
	}
	check->limit *= *text == '-' ? -1 : 1;
	return NULL;
}

static struct tcmd_error *parse(char *text, bool is_ns, struct check *check)
{
	char *relation = NULL;

	if (strcasecmp(text, "regression") == 0)
		return NULL;
	for (char *at = text; (at = strpbrk(at, "<>")); at++)
		relation = at;
	if (!relation)
		return error_new(INVALID,
				 "write one such as 'wakeup.p99 > +20%%', or 'regression'");
	check->is_upper = *relation == '>';
	check->fails_at_limit = relation[1] == '=';
	*relation++ = '\0';
	TRY(parse_subject(str_trim(text), check));
	return parse_limit(str_skip_blanks(relation + check->fails_at_limit), is_ns, check);
}

struct tcmd_error *check_parse(const char *text, bool is_ns, struct check *ret)
{
	cleanup_free char *copy = strdup(text);

	*ret = (struct check){ text };
	return copy ? error_wrap(parse(str_trim(copy), is_ns, ret), "bad limit '%s'", text) :
		      error_nomem();
}

static bool covers(const struct check *check, const struct pair *pair)
{
	if (pair->kind != check->kind || !pair->name != !check->name)
		return false;
	return !pair->name || str_equal(check->name, pair->name) ||
	       fnmatch(check->name, pair->name, 0) == 0;
}

/* Positive past the limit. */
static double excess_of(const struct check *check, const struct figure *figure)
{
	double before = figure->value[BEFORE], value = figure->value[AFTER];

	if (check->limit_kind != LIMIT_VALUE)
		value -= before;
	if (check->limit_kind == LIMIT_FRACTION && value)
		value /= before;
	return check->is_upper ? value - check->limit : check->limit - value;
}

static enum outcome outcome_of(const struct check *check, const struct figure *figure)
{
	double excess = excess_of(check, figure);

	if (isnan(excess))
		return OUTCOME_UNKNOWN;
	if (excess < 0 || (!excess && !check->fails_at_limit))
		return OUTCOME_PASSED;
	/* A limit on the worst case is meant for what happens once. */
	if (check->limit_kind == LIMIT_VALUE || check->metric == METRIC_MAX)
		return OUTCOME_FAILED;
	return fabs(figure->value[AFTER] - figure->value[BEFORE]) < figure->noise ? OUTCOME_NOISE :
										    OUTCOME_FAILED;
}

struct finding check_apply(const struct check *check, const struct comparison *comparison)
{
	struct finding worst = { OUTCOME_UNKNOWN, NULL, check->metric };
	const struct change *first = comparison->changes.items;
	double worst_excess = -INFINITY;

	if (check->limit_kind == LIMIT_ANY_REGRESSION)
		return comparison->changes.count && first->is_regression ?
			       (struct finding){ OUTCOME_FAILED, first->pair, first->metric } :
			       (struct finding){ OUTCOME_PASSED };
	vec_for_each(pair, &comparison->pairs) {
		if (!covers(check, pair))
			continue;

		enum outcome outcome = outcome_of(check, &pair->figures[check->metric]);
		double excess = excess_of(check, &pair->figures[check->metric]);

		if (!worst.pair || outcome > worst.outcome ||
		    (outcome == worst.outcome && excess > worst_excess)) {
			worst = (struct finding){ outcome, pair, check->metric };
			worst_excess = excess;
		}
	}
	return worst;
}

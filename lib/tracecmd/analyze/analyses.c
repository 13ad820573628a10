// SPDX-License-Identifier: MIT
/* The list of analyses, and running one by its name. */
#include "analyze/analysis.h"
#include "analyze/catalogs.h"
#include "cursor/cursor.h"
#include "private/analysis.h"
#include "private/parse.h"

#define ANALYSES(X) \
	X(summary)  \
	X(latency)  \
	X(top)      \
	X(why)      \
	X(mem)      \
	X(hist) X(profile) X(tasks) X(thread_states) X(spans) X(gaps) X(machines) X(private_data)

#define DECLARE(name) extern const struct analysis name##_analysis;
#define ADDRESS(name) &name##_analysis,

ANALYSES(DECLARE)

static const struct analysis *const analyses[] = { ANALYSES(ADDRESS) };

const char *tcmd_analysis_name(size_t index)
{
	return index < ARRAY_SIZE(analyses) ? analyses[index]->name : NULL;
}

static struct tcmd_error *find_analysis(const char *name, const struct analysis **ret)
{
	struct tcmd_nearest nearest = { .wanted = name };

	for (size_t i = 0; i < ARRAY_SIZE(analyses); i++) {
		*ret = analyses[i];
		if (str_equal((*ret)->name, name))
			return NULL;
		tcmd_nearest_offer(&nearest, (*ret)->name);
	}
	return error_new(INVALID, "there is no analysis '%s'%s", name, tcmd_nearest_hint(&nearest));
}

const char *tcmd_analysis_table_name(const char *name, size_t index)
{
	extern const struct analysis diff_analysis;
	const struct analysis *analysis = &diff_analysis;
	cleanup_error struct tcmd_error *err =
		str_equal(name, analysis->name) ? NULL : find_analysis(name, &analysis);

	for (size_t i = 0; !err && analysis->tables[i]; i++) {
		if (i == index)
			return analysis->tables[i]->name;
	}
	return NULL;
}

struct tcmd_error *tcmd_analyze(struct tcmd_cursor *cursor, const char *name,
				const char *const *options, struct tcmd_result **ret)
{
	cleanup_with(tcmd_result_destroy) struct tcmd_result *result = NULL;
	const struct analysis *analysis;

	TRY(find_analysis(name, &analysis));
	TRY(analysis_check_options(analysis, options));
	if (!analysis->takes_latency_text)
		TRY(refuse_latency_text(cursor));
	TRY(result_create(analysis->tables, &result));
	result->is_ns = tcmd_reader_ts_is_ns(cursor->readers[0]);

	struct analysis_run run = { cursor, options, result };

	if (analysis_option(&run, "calendar"))
		TRY(calendar_open(cursor, &result->calendar));
	TRY(analysis->run(&run));
	if (result->failed)
		return error_nomem();
	if (cursor->errors.failure)
		return tcmd_cursor_error(cursor);
	*ret = take_ptr(result);
	return NULL;
}

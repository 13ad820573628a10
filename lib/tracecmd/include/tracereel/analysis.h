/* SPDX-License-Identifier: MIT */
/*
 * Answers drawn from a trace, as typed tables. See libtracecmd-analysis(3).
 *
 * Threads: tcmd_analyze() is as for its cursor. A result never changes, so any number of
 * threads may read it.
 */
#ifndef TRACEREEL_ANALYSIS_H
#define TRACEREEL_ANALYSIS_H

#include <tracereel/cursor.h>

TCMD_BEGIN_DECLS

struct tcmd_result;
struct tcmd_rows;

/** tcmd_analysis_name - the name of analysis @index, or NULL past the last */
TCMD_API const char *tcmd_analysis_name(size_t index);

/**
 * tcmd_analyze - run the analysis @name over the rest of @cursor
 * @options: "NAME=VALUE", or "NAME" for a flag, ending with NULL; may be NULL
 * @ret: needs neither the cursor nor its readers
 *
 * Damage that the cursor passed over is no failure here: tcmd_cursor_error() tells of it.
 */
TCMD_API struct tcmd_error *tcmd_analyze(struct tcmd_cursor *cursor, const char *name,
					 const char *const *options, struct tcmd_result **ret);

/**
 * tcmd_diff - rank what changed from the rest of @before to the rest of @after
 * @options: "fail_on=LIMIT", "min_change=PERCENT" and others, written as for tcmd_analyze()
 *
 * A limit that is passed is no failure here: the table "checks" tells of it.
 */
TCMD_API struct tcmd_error *tcmd_diff(struct tcmd_cursor *before, struct tcmd_cursor *after,
				      const char *const *options, struct tcmd_result **ret);

/** tcmd_result_destroy - free @result, which may be NULL, and its tables */
TCMD_API void tcmd_result_destroy(struct tcmd_result *result);

/** tcmd_result_ts_is_ns - whether its times and durations are nanoseconds, and not ticks */
TCMD_API bool tcmd_result_ts_is_ns(const struct tcmd_result *result);

/** tcmd_result_table - table @index, or NULL past the last */
TCMD_API const struct tcmd_rows *tcmd_result_table(const struct tcmd_result *result, size_t index);

/** tcmd_result_find_table - the table @name, or for NULL the main one */
TCMD_API struct tcmd_error *tcmd_result_find_table(const struct tcmd_result *result,
						   const char *name, const struct tcmd_rows **ret);

enum tcmd_column_type {
	TCMD_COLUMN_TEXT,
	TCMD_COLUMN_INTEGER,
	TCMD_COLUMN_UNSIGNED,
	TCMD_COLUMN_TIME,
	TCMD_COLUMN_DURATION,
	TCMD_COLUMN_BOOL,
	TCMD_COLUMN_REAL,
};

union tcmd_cell {
	const char *text; /* any bytes but NUL; lives as long as the result */
	int64_t integer;
	uint64_t number; /* UNSIGNED, TIME, DURATION and BOOL */
	double real;
};

TCMD_API const char *tcmd_rows_name(const struct tcmd_rows *rows);
TCMD_API size_t tcmd_rows_count(const struct tcmd_rows *rows);

/** tcmd_rows_column - the name of column @index, or NULL past the last; @ret_type may be NULL */
TCMD_API const char *tcmd_rows_column(const struct tcmd_rows *rows, size_t index,
				      enum tcmd_column_type *ret_type);

/** tcmd_rows_cell - false if the trace does not tell the value, or there is no such cell */
TCMD_API bool tcmd_rows_cell(const struct tcmd_rows *rows, size_t row, size_t column,
			     union tcmd_cell *ret);

TCMD_END_DECLS

#endif

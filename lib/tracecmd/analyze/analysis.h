/* SPDX-License-Identifier: MIT */
/* An analysis: a name, some options, some tables, and a function that fills them from a model. */
#ifndef ANALYZE_ANALYSIS_H
#define ANALYZE_ANALYSIS_H

#include "analyze/table.h"
#include "model/model.h"

/*
 * A model that an analysis observes beside others, which saves reading the trace again. Only the top
 * tables, and those whose rows name a moment, are then wanted.
 */
struct shared_model {
	struct model *model; /* has its pairs already */
	/* Runs it to its end, once the analysis is observing. */
	struct tcmd_error *(*read)(const struct shared_model *shared);
};

struct analysis_run {
	struct tcmd_cursor *cursor;
	const char *const *options; /* all have known names */
	struct tcmd_result *result;
	const struct window *reach; /* NULL: the whole trace is read */
	bool *needs_more; /* with a reach: set it to be run again, with a wider one */
	const struct shared_model *shared; /* or NULL */
};

struct analysis {
	const char *name;
	const char *const *options; /* "NAME=" or "NAME", ending with NULL; may be NULL */
	const struct table_def *const *tables; /* in the order shown, ending with NULL */
	bool takes_latency_text; /* it has something to say of a file that holds no events */
	/* Whether the events near the window may be enough. If NULL, they never are. */
	bool (*may_read_near)(const struct analysis_run *run);
	struct tcmd_error *(*run)(const struct analysis_run *run);
};

/* Refuses any of @options, which may be NULL, that @analysis does not have. */
struct tcmd_error *analysis_check_options(const struct analysis *analysis,
					  const char *const *options);

/* The last value of the option @name, "" for a flag, or NULL if it was not given. */
const char *analysis_option(const struct analysis_run *run, const char *name);

/* Steps through its values, from *@at = 0. */
const char *analysis_next_option(const struct analysis_run *run, const char *name, size_t *at);

/* Leaves *@value alone if the option was not given. */
struct tcmd_error *analysis_count_option(const struct analysis_run *run, const char *name,
					 unsigned int most, unsigned int *value);

/* model_create(), which also tells the result what it must know of the machines. */
struct tcmd_error *analysis_model(const struct analysis_run *run, const struct model_opts *opts,
				  struct model **ret);

/* model_run(). An analysis that reads by this can share a model. */
struct tcmd_error *analysis_read(const struct analysis_run *run, struct model *model);

/* tcmd_analyze() for such an analysis. */
struct tcmd_error *analyze_shared(struct tcmd_cursor *cursor, const struct shared_model *shared,
				  const char *name, const char *const *options,
				  struct tcmd_result **ret);

/* Gives @model the pairs that the traces name, and those of the option "pair=". */
struct tcmd_error *analysis_add_pairs(const struct analysis_run *run, struct model *model);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Carries task names across a cut. A report learns names from scheduler events,
 * so a piece must list those that were learnt outside it. They are the first
 * lines of its saved names, and a blob has the time at which each was learnt.
 * A name is dropped again as soon as an output teaches it by that time, and so
 * rejoined pieces show no name earlier than the original did.
 *
 * A piece also lists the owners that reused pids have during its time.
 */
#ifndef EDIT_CARRIED_NAMES_H
#define EDIT_CARRIED_NAMES_H

#include "base/map.h"
#include "cursor/owner_list.h"
#include "trace-dat/meta/clock.h"
#include "trace-dat/read/file.h"

struct tcmd_reader;

struct carried_name {
	int32_t pid;
	bool listed; /* an input had it among its saved names */
	bool is_taught; /* the output teaches a name for the pid, first at @taught_ts */
	uint64_t ts, taught_ts;
	const char *text;
};

/* For one scope. All zeros is an empty one. */
struct carried_names {
	VEC(struct carried_name) names;
	struct map positions; /* by pid */
	struct arena texts;
	struct owner_list owners;
	bool has_output;
	uint64_t output_from_ts, output_to_ts; /* raw */
};

void carried_names_deinit(struct carried_names *carried);

/* Move the names that @meta carries out of it, into @carried. */
struct tcmd_error *carried_names_take(struct carried_names *carried, struct dat_meta *meta);

/* Add what the chunks of @stream teach. */
struct tcmd_error *carried_names_learn(struct carried_names *carried,
				       const struct dat_stream *stream,
				       const struct dat_clock *clock);

/* Add the owners of reused pids in the buffers of @reader. @by_scope has one for each of its scopes. */
struct tcmd_error *carried_names_learn_owners(struct carried_names *by_scope,
					      struct tcmd_reader *reader);

void carried_names_shift(struct carried_names *carried, int64_t offset_ns);

/* For an output whose raw times are those of the input as corrected by @clock. */
void carried_names_rewrite_times(struct carried_names *carried, const struct dat_clock *clock);

/* Note what a chunk of the output teaches. */
struct tcmd_error *carried_names_watch(struct carried_names *carried,
				       const struct dat_packed *chunk,
				       const struct dat_clock *clock);

/* Give @meta the names that its events, which end at @last_ts, need. Then start a new output. */
struct tcmd_error *carried_names_give(struct carried_names *carried, uint64_t last_ts,
				      struct dat_meta *meta);

#endif

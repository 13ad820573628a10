/* SPDX-License-Identifier: MIT */
/*
 * Which records a cursor's user wants, and what the cursor must read all the same: the records
 * that name tasks, the stacks behind wanted events, and whatever lies between a function's entry
 * and its exit.
 */
#ifndef CURSOR_SELECTION_H
#define CURSOR_SELECTION_H

#include "base/map.h"
#include "base/vec.h"
#include "cursor/namer.h"

#define NO_EVENT_ID UINT32_MAX

enum interest {
	INTEREST_WANTED = 1 << 0, /* the filter may pass it */
	INTEREST_STACK = 1 << 1, /* wanted if its event was */
	INTEREST_NAMES = 1 << 2, /* needed if it names a new task, or by a live namer */
};

/* What the cursor needs of a type of event for each record, small enough to stay in the cache. */
enum event_trait {
	TRAIT_USUAL_START = 1 << 0, /* clear until its first record */
	TRAIT_TEACHES = 1 << 1,
	TRAIT_IN_RUNS = 1 << 2, /* see cursor/run.h */
};

/* What the buffers of one traced kernel share. */
struct scope {
	struct tcmd_catalog *catalog;
	struct task_table *tasks;
	VEC(struct namer *) namers; /* one for each clock */
	struct filter_matcher *matcher; /* NULL without a filter */
	struct identities *identities; /* NULL unless the filter needs them */
	uint8_t *interest; /* enum interest by event id; NULL if every id is wanted */
	uint8_t *traits; /* enum event_trait by event id, up to the catalog's limit */
	uint32_t early_id; /* an event that is wanted before the window too, or NO_EVENT_ID */
	bool teaches; /* the catalog has events that name tasks */
	struct map asked; /* live: the round in which the source was last asked about a pid */
};

/* One buffer. */
struct selected_buffer {
	const struct tcmd_buffer *buffer;
	struct scope *scope;
	struct namer *namer; /* one of the scope's */
	bool chosen;
	size_t first_stream; /* its streams, among the cursor's */
	size_t stream_count;
	uint8_t *passed_levels; /* by CPU; see expr/stacks.h */
};

struct selection {
	VEC(struct scope *) scopes;
	const struct tcmd_catalog **catalogs; /* those of the scopes */
	VEC(struct selected_buffer) buffers; /* in the order that settles ties */
	struct map selected_buffer_of; /* from a buffer's address to its buffer */
	uint8_t *cpus; /* a flag per CPU; NULL for all */
	size_t cpu_count;
	uint64_t from_ts;
	uint64_t to_ts;
	uint8_t dropped_flags; /* of common_flags */
	bool filters; /* whether selection_passes() can say no */
	bool limits_tasks; /* a filter has processes or cgroups */
};

static inline unsigned int scope_traits(const struct scope *scope, uint32_t id)
{
	return id < scope->catalog->id_limit ? scope->traits[id] : 0;
}

/* Start from zeros; call selection_deinit() whatever the result. */
struct tcmd_error *selection_init(struct selection *selection, struct tcmd_reader *const *readers,
				  size_t count, const struct tcmd_cursor_opts *opts);
void selection_deinit(struct selection *selection);

/* The best that is known. NULL without memory. */
struct identities *scope_identities(const struct scope *scope);

/* Stop ruling records out by their event id, as a stage must see them all. */
void selection_want_all_ids(struct selection *selection);

static inline struct selected_buffer *selection_find_buffer(const struct selection *selection,
							    const struct tcmd_buffer *buffer)
{
	if (selection->buffers.count == 1)
		return selection->buffers.items;
	return map_find(&selection->selected_buffer_of, (uintptr_t)buffer)->ptr;
}

static inline bool selection_has_cpu(const struct selection *selection,
				     const struct selected_buffer *selected, uint32_t cpu)
{
	return selected->chosen && (!selection->cpus || selection->cpus[cpu]);
}

/* tasks_have_name() for all the traces, with the names that have been learnt so far. */
bool selection_knows_name(struct selection *selection, struct tcmd_nearest *nearest);

/* The name by which the task that has @pid at @raw_ts is chosen: see namer_find_last(). */
const char *selection_last_name(const struct selection *selection, const struct tcmd_buffer *buffer,
				int32_t pid, uint64_t raw_ts);

/* After a seek, no stack belongs to an event that has passed. */
void selection_forget_passes(const struct selection *selection);

/* Applies the filter to an event. Each CPU's records must come in order. */
bool selection_passes(const struct selection *selection, const struct tcmd_record *record);

#endif

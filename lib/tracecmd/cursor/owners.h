/* SPDX-License-Identifier: MIT */
/*
 * The tasks that have had each pid, worked out from sightings in order of raw time.
 *
 * A task table has one name for a pid: the saved one, which is its last owner's, or else the first
 * that was learnt, which is its first owner's. That name stands for a record unless it is another
 * task's. Then the record gets the last name that its own task was seen with.
 */
#ifndef CURSOR_OWNERS_H
#define CURSOR_OWNERS_H

#include "event/sightings.h"
#include "event/tasks.h"

struct owners;
struct tcmd_nearest;

enum owners_kind {
	OWNERS_OF_FILE,
	OWNERS_LIVE, /* keep no past, and take the table's names to be those of the first owners */
	OWNERS_LAST_NAMES, /* of a file: no learnt name stands, so each such task has its last */
};

/* What a pid is called from some time on. */
struct owner_name {
	const char *text; /* NULL where the task table's name stands; lasts as long as its source */
	uint64_t until_ts; /* raw and exclusive, as far as is known */
};

/* Borrows @tasks. Return: NULL without memory. */
struct owners *owners_create(const struct task_table *tasks, enum owners_kind kind);
void owners_destroy(struct owners *owners);

/* Takes no CHUNK sightings. */
void owners_note(struct owners *owners, const struct sighting *sighting, uint32_t buffer,
		 uint32_t cpu);

/*
 * All sightings up to @raw_ts must have been noted, and @is_complete says that there are no more.
 * Return: false if the answer depends on later ones.
 */
bool owners_find(struct owners *owners, int32_t pid, uint64_t raw_ts, bool is_complete,
		 struct owner_name *ret);

/*
 * Steps through the pids that have had several owners; start @position at 0. If some SIGHTING_RUNS
 * were not noted, any birth may be a second owner's. Return: 0 at the end.
 */
int32_t owners_next_reused(const struct owners *owners, bool may_have_run_unseen, size_t *position);

/* As tasks_have_name(), for the answers for any pid at any time, by what has been noted. */
bool owners_have_name(const struct owners *owners, struct tcmd_nearest *nearest);

/* Whether memory ran out, so that names may be wrong. */
bool owners_failed(const struct owners *owners);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * A run map has a step for each record of a chunk: how far it is from the one before, in time and
 * in bytes, or that no run goes on to it. The worker that unpacks a chunk makes the map, so that the
 * merging thread finds the end of a run (cursor/run.h) without reading the records.
 */
#ifndef CURSOR_RUN_MAP_H
#define CURSOR_RUN_MAP_H

#include "base/buf.h"
#include "cursor/selection.h"

/* A step has the rise in time above these bits, and the distance in 4-byte words below. */
#define RUN_STEP_WORD_BITS 10
#define RUN_STEP_WORD_MASK ((1u << RUN_STEP_WORD_BITS) - 1)
/* Or it has this, and the bytes from the record before to the next break's, to fetch that early. */
#define RUN_STEP_BREAK (1u << 31)

struct run_map {
	struct buf traits; /* a copy of the scope's, which the merging thread goes on changing */
	struct buf steps; /* uint32_t; a break follows the last record's */
};

static inline void run_map_deinit(struct run_map *map)
{
	buf_deinit(&map->traits);
	buf_deinit(&map->steps);
}

/* For the merging thread, before run_map_fill(). */
void run_map_prepare(struct run_map *map, const struct scope *scope);

/* Return: the steps, or NULL without memory. */
const uint32_t *run_map_fill(struct run_map *map, const struct tcmd_catalog *catalog,
			     const struct dat_pages *pages);

/* Whether @record has the trait @needed, and may follow one of @pid in a run. Return: its traits if so. */
static inline unsigned int run_admits(const struct dat_record *record, int32_t pid,
				      const uint8_t *traits, size_t id_limit,
				      enum event_trait needed, bool big_endian)
{
	uint16_t id = dat_record_event_id(record, big_endian);

	if (record->size < 8 || dat_record_pid(record, big_endian) != pid || id >= id_limit)
		return 0;
	return traits[id] & needed ? traits[id] : 0;
}

#endif

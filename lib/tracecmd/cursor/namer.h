/* SPDX-License-Identifier: MIT */
/*
 * A namer tells what a pid is called at a time, where the task table's name is another task's.
 * It serves the buffers of one kernel that share a clock.
 *
 * For a file it feeds cursor/owners.h with the sightings of every CPU, only as far as an answer
 * needs: mostly until the task is next seen with its saved name. So answers do not depend on what
 * a cursor selects. Sightings come from the index; failing that, from the chunks that the cursor
 * has unpacked; and failing that, from chunks that it reads itself.
 *
 * A live namer is given the records as they come, and knows only the present.
 */
#ifndef CURSOR_NAMER_H
#define CURSOR_NAMER_H

#include "cursor/owner_list.h"
#include "cursor/reader.h"

struct namer;
struct namer_track;
struct pool;

/* Borrows @tasks, the table of the buffer's catalog. It is live if the reader has no file. */
struct tcmd_error *namer_create(const struct tcmd_buffer *buffer, const struct task_table *tasks,
				struct namer **ret);
void namer_destroy(struct namer *namer);

bool namer_serves(const struct namer *namer, const struct tcmd_buffer *buffer);

/* Lets long looks ahead use @pool, which has @threads with the caller's and must end first. */
void namer_use_pool(struct namer *namer, struct pool *pool, unsigned int threads);

/* NULL if the namer has no use for the pages of @stream. */
struct namer_track *namer_track_of(const struct namer *namer, const struct dat_stream *stream);

/* Spares the namer reading a chunk. Any thread may call it. */
void namer_offer(struct namer_track *track, size_t chunk, const void *pages);

/*
 * Spares the cursor unpacking a chunk, if the namer has just done so. Any thread may call it.
 * Return: NULL, or the pages, to be freed, with room for any chunk of that stream.
 */
void *namer_hand_over(struct namer_track *track, size_t chunk);

/* Whether the namer is live, and namer_learn() needs the records of this event. */
bool namer_needs_event(const struct namer *namer, uint16_t id);

/* For a live namer: each of those records in order, before the task table learns from it. */
void namer_learn(struct namer *namer, const struct tcmd_record *record);

/* A live answer holds for no later record. */
struct owner_name namer_find(struct namer *namer, int32_t pid, uint64_t raw_ts);

/*
 * As the text of namer_find(), but a task without a saved name has its last, which is the one that
 * the kernel would have saved. The first such task has the whole file looked through.
 */
const char *namer_find_last(struct namer *namer, int32_t pid, uint64_t raw_ts);

/* As tasks_have_name(), for those answers. This and the next look through the whole file. */
bool namer_has_name(struct namer *namer, struct tcmd_nearest *nearest);
/* Adds the names of the reused pids, at all times, to @list. */
struct tcmd_error *namer_list(struct namer *namer, struct owner_list *list);

/* A new error if memory has run out. A chunk that cannot be read is the cursor's to report. */
struct tcmd_error *namer_error(const struct namer *namer);

#endif

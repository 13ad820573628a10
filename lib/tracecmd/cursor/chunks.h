/* SPDX-License-Identifier: MIT */
/*
 * The supply of streams that read files. It skips the chunks that an index rules out and has
 * workers unpack the others ahead, all within one memory budget.
 */
#ifndef CURSOR_CHUNKS_H
#define CURSOR_CHUNKS_H

#include "base/pool.h"
#include "cursor/stream.h"
#include "cursor/errors.h"

struct chunks;

/* @sources[i] becomes the supply of @streams[i]. @threads counts the caller's and @pool's. */
struct tcmd_error *chunks_create(struct stream *streams, const struct dat_stream *const *sources,
				 size_t count, struct pool *pool, unsigned int threads,
				 struct cursor_errors *errors, struct chunks **ret);

/* The pool must have been destroyed first. */
void chunks_destroy(struct chunks *chunks);

/* Return: whether chunks get run maps from now on, which takes workers and memory to spare. */
bool chunks_map_runs(struct chunks *chunks, bool is_wanted);

/* Pages of which a run was borrowed are kept after their stream has left them; see cursor_pass_loans(). */
void chunks_pass_loans(struct chunks *chunks, uint64_t present, uint64_t repaid);

void chunks_rewind(struct chunks *chunks);

#endif

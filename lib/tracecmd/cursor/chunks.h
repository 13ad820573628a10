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

void chunks_rewind(struct chunks *chunks);

#endif

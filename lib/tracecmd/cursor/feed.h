/* SPDX-License-Identifier: MIT */
/* The cursor's end of a feed: the supply of live streams. Sources use cursor/source.h. */
#ifndef CURSOR_FEED_H
#define CURSOR_FEED_H

#include <stdatomic.h>

#include "cursor/source.h"
#include "cursor/stream.h"
#include "cursor/errors.h"

/* Becomes the supply of @streams: every CPU of every buffer of @reader, in that order. */
struct tcmd_error *feed_create(const struct tcmd_reader *reader, struct stream *streams,
			       const struct feed_source *source, const atomic_bool *stopped,
			       struct cursor_errors *errors, struct feed **ret);

/* Releases the source. The stop flag must be set. */
void feed_destroy(struct feed *feed);

/*
 * Waits up to @timeout_ms for news, and makes the pages that have come available to the streams.
 * @ret_watermark: how far they may be merged. Return: false once no more will come.
 */
bool feed_collect(struct feed *feed, unsigned int timeout_ms, uint64_t *ret_watermark);

/* What the source ended with, if anything; asked for only after its last record is out. */
struct tcmd_error *feed_take_error(struct feed *feed);

/* Asks the source for the name of @pid, at most once between two collections. */
void feed_learn_name(struct feed *feed, struct scope *scope, int32_t pid);

#endif

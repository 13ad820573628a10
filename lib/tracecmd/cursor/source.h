/* SPDX-License-Identifier: MIT */
/*
 * Live page sources: the kernel, a socket or a replayed file.
 *
 * A source pushes each CPU's pages, in order, into a feed, and now and then
 * raises the watermark: its promise that every record stamped at or before it
 * has been pushed. The cursor merges up to the watermark and waits there. A
 * record that breaks the promise is late, not lost.
 *
 * A source either runs on its own threads, or is pulled by the cursor's.
 */
#ifndef CURSOR_SOURCE_H
#define CURSOR_SOURCE_H

#include <tracereel/cursor.h>

struct feed;

struct feed_source {
	void *context;
	/*
	 * If set, called on the cursor's thread whenever it has run dry. It pushes what
	 * there is, raises the watermark or ends the feed, and blocks for at most
	 * @timeout_ms. An error ends the cursor.
	 */
	struct tcmd_error *(*pull)(void *context, struct feed *feed, unsigned int timeout_ms);
	/* If set, asked on the cursor's thread for a name that the metadata lacks. */
	bool (*find_comm)(void *context, int32_t pid, char *comm, size_t comm_bytes);
	/* If set, called by tcmd_cursor_close() before the feed goes: stop pushing, and free. */
	void (*release)(void *context);
};

/*
 * Opens a cursor over the buffers of @reader (see reader_from_meta()), each with
 * tcmd_reader_cpu_count() CPUs. The cursor owns the feed, and copies @source. On
 * failure release() is not called.
 */
struct tcmd_error *cursor_open_live(struct tcmd_reader *reader, const struct tcmd_cursor_opts *opts,
				    const struct feed_source *source, struct tcmd_cursor **ret,
				    struct feed **ret_feed);

/* The calls below are thread-safe. */

/*
 * Copies whole pages of one CPU; @buffer indexes the dat_meta's buffers. Without pull(), it
 * blocks while the cursor is FEED_QUEUE_BYTES behind, and the cursor then stops waiting
 * for the watermark. Once the cursor is stopped or closing, pages are dropped.
 */
struct tcmd_error *feed_push(struct feed *feed, unsigned int buffer, unsigned int cpu,
			     const void *pages, size_t bytes);

#define FEED_QUEUE_BYTES (32u << 20)

/* Raises the watermark to a corrected timestamp. */
void feed_advance(struct feed *feed, uint64_t ts);

/*
 * Raises the watermark without reading a clock, so it suits every trace clock. Call it after
 * each round in which every CPU was drained, partial pages included: what was pushed
 * before the previous round ended is then safe to merge.
 */
void feed_end_round(struct feed *feed);

/* The highest corrected timestamp pushed so far. */
uint64_t feed_newest(struct feed *feed);

/* No more pages will come. The feed takes @error, which may be NULL, for tcmd_cursor_error(). */
void feed_end(struct feed *feed, struct tcmd_error *error);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * A cursor yields the records of one or more traces in time order.
 *
 * Each CPU keeps its own order. Of equal timestamps, top buffers come before
 * instances, earlier inputs before later ones, and lower CPUs before higher.
 *
 * Threads: a cursor belongs to one thread at a time, but for tcmd_cursor_stop().
 */
#ifndef TRACEREEL_CURSOR_H
#define TRACEREEL_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tracereel/event.h>
#include <tracereel/reader.h>

TCMD_BEGIN_DECLS

struct tcmd_cursor;
struct tcmd_filter;

/* Whatever is selected, a record reads the same: task names are learnt from all of the trace. */
struct tcmd_cursor_opts {
	size_t size;
	const struct tcmd_filter *filter; /* not kept */
	/* One per reader, to use in place of @filter where it is not NULL; may be NULL itself. */
	const struct tcmd_filter *const *reader_filters;
	const char *cpus; /* a list such as "0,2-4", for every buffer; NULL for all */
	const char *const *buffers; /* names, "" for the top one, ending with NULL; NULL for all */
	/* Where a CPU's clock steps back, a record counts at the latest time that CPU has reached. */
	uint64_t from_ts; /* corrected time of the first record wanted */
	uint64_t to_ts; /* and of the last, inclusive; 0 for no limit */
	unsigned int threads; /* to work with, the caller's included; 0: one per CPU, up to 16 */
	bool gaps; /* also yield LOSS and DAMAGE records, which no filter hides */
	bool skip_hardirq; /* drop records made in hard interrupt context */
	bool skip_softirq; /* and in soft interrupt context */
};

/** tcmd_cursor_open - start reading @reader, which must outlive the cursor; @opts may be NULL */
TCMD_API struct tcmd_error *tcmd_cursor_open(struct tcmd_reader *reader,
					     const struct tcmd_cursor_opts *opts,
					     struct tcmd_cursor **ret);

/** tcmd_cursor_open_many - like tcmd_cursor_open(), merging @count traces */
TCMD_API struct tcmd_error *tcmd_cursor_open_many(struct tcmd_reader *const *readers, size_t count,
						  const struct tcmd_cursor_opts *opts,
						  struct tcmd_cursor **ret);

/** tcmd_cursor_close - free @cursor, which may be NULL */
TCMD_API void tcmd_cursor_close(struct tcmd_cursor *cursor);

/**
 * tcmd_cursor_next - step to the next record in time order
 *
 * The record and its payload are valid until the next call that moves @cursor.
 * A live cursor waits for one. Damaged data is passed over.
 *
 * Return: NULL at the end or on failure; tcmd_cursor_error() tells which.
 */
TCMD_API const struct tcmd_record *tcmd_cursor_next(struct tcmd_cursor *cursor);

/**
 * tcmd_cursor_error - what went wrong, once tcmd_cursor_next() has returned NULL
 *
 * Return: NULL if all was read; what stopped the cursor; or a TCMD_ERROR_CORRUPT
 * error that names the last damage passed over, any earlier having gone to the
 * reader's observer. The caller owns the error.
 */
TCMD_API struct tcmd_error *tcmd_cursor_error(struct tcmd_cursor *cursor);

/**
 * tcmd_cursor_wait - wait up to @timeout_ms for a live cursor's next record
 *
 * It moves the cursor, in that the current record does not outlive it.
 *
 * Return: true if tcmd_cursor_next() will not block, as is always so for files.
 */
TCMD_API bool tcmd_cursor_wait(struct tcmd_cursor *cursor, unsigned int timeout_ms);

/** tcmd_cursor_stop - make @cursor end early; safe from any thread and in a signal handler */
TCMD_API void tcmd_cursor_stop(struct tcmd_cursor *cursor);

/** tcmd_cursor_seek - go on from the first record at or after @ts; not for live cursors */
TCMD_API struct tcmd_error *tcmd_cursor_seek(struct tcmd_cursor *cursor, uint64_t ts);

/** tcmd_cursor_comm - what @pid is called in the trace of @buffer at the last record, or "<...>" */
TCMD_API const char *tcmd_cursor_comm(struct tcmd_cursor *cursor, const struct tcmd_buffer *buffer,
				      int32_t pid);

/**
 * tcmd_parse_time - turn a user's time into a corrected timestamp, exactly
 * @text: seconds as a report prints them ("12.000345"), or with a leading "+" a
 *	time since the first record, with a unit ("+1.5s", "+20ms", "+7us", "+9ns");
 *	for a clock that does not count time, ticks
 */
TCMD_API struct tcmd_error *tcmd_parse_time(struct tcmd_reader *const *readers, size_t count,
					    const char *text, uint64_t *ret);

/** tcmd_check_window - fail if a window lies before or after all events; a bound of 0 is none */
TCMD_API struct tcmd_error *tcmd_check_window(struct tcmd_reader *const *readers, size_t count,
					      uint64_t from_ts, uint64_t to_ts);

TCMD_END_DECLS

#endif

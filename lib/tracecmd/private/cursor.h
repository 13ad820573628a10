/* SPDX-License-Identifier: MIT */
/* Replay at the recorded pace, and what commands ask of a cursor besides its records. */
#ifndef PRIVATE_CURSOR_H
#define PRIVATE_CURSOR_H

#include <tracereel/cursor.h>

struct tcmd_replay_opts {
	size_t size;
	double speed; /* how many times faster than recorded; 0 means 1, and INFINITY never waits */
};

/**
 * tcmd_cursor_open_replay - a live cursor that yields @reader's records at their recorded pace
 * @opts, @replay_opts: may be NULL
 *
 * The pace starts at the first record, or at the options' from_ts.
 */
struct tcmd_error *tcmd_cursor_open_replay(struct tcmd_reader *reader,
					   const struct tcmd_cursor_opts *opts,
					   const struct tcmd_replay_opts *replay_opts,
					   struct tcmd_cursor **ret);

/**
 * tcmd_cursor_losses - count the losses met so far, whether or not a filter hid them
 * @events: if not NULL, receives the sum of those that the kernel counted
 *
 * Return: at how many places events were lost.
 */
uint64_t tcmd_cursor_losses(const struct tcmd_cursor *cursor, uint64_t *events);

/** tcmd_cursor_reader - the input at @index, or NULL past the last */
struct tcmd_reader *tcmd_cursor_reader(const struct tcmd_cursor *cursor, size_t index);

/** tcmd_reader_reopen - another reader of @reader's file, even if that was a pipe */
struct tcmd_error *tcmd_reader_reopen(const struct tcmd_reader *reader,
				      const struct tcmd_reader_opts *opts,
				      struct tcmd_reader **ret);

/** tcmd_reader_profiles_by_comm - whether its recorder was given the option by_comm */
bool tcmd_reader_profiles_by_comm(const struct tcmd_reader *reader);

#endif

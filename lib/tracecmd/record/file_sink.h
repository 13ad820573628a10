/* SPDX-License-Identifier: MIT */
/*
 * The sink that writes files. The newest is always valid and always has the
 * output's name. Cutting and trimming replace it by another, during a commit and
 * while chunks keep coming; a piece that was cut off is completed in the background.
 */
#ifndef RECORD_FILE_SINK_H
#define RECORD_FILE_SINK_H

#include "base/buf.h"
#include "record/piece.h"
#include "trace-dat/write/sink.h"

/* Strings are borrowed. */
struct file_sink_opts {
	const struct tcmd_observer *observer;
	const char *output;
	const char *temp_dir; /* if set, files get their names only when they are complete */
	struct piece_finish finish;
	uint64_t rotate_bytes, rotate_ns;
	unsigned int keep;
	bool is_series; /* pieces are cut as a matter of course, so an earlier trace joins them */

	/* If set, called from chunk() when the file has outgrown a limit and wants a commit. */
	void (*hurry)(void *context);
	void *context;
};

/* Checks the output's name, but makes no file. */
struct tcmd_error *file_sink_create(const struct file_sink_opts *opts, struct dat_sink **ret);

/*
 * After begin(): the recording is really under way, so it takes the output's name.
 * A sink that is destroyed without this leaves no trace.
 */
struct tcmd_error *file_sink_publish(struct dat_sink *base);

/* Has the next commit cut the file. Safe in a signal handler. */
void file_sink_request_cut(struct dat_sink *sink);

/*
 * For the thread that commits, in place of a commit. The file is cut with @meta as its metadata,
 * and the next begins with @next_meta. @path gets the name of the one that was cut.
 */
struct tcmd_error *file_sink_cut_now(struct dat_sink *base, const struct dat_meta *meta,
				     const struct dat_meta *next_meta, struct buf *path);

/* Likewise: only sees to the pieces that have been completed. */
struct tcmd_error *file_sink_tend(struct dat_sink *base);

/* A number that changes with each cut. For the thread that commits. */
unsigned long file_sink_cuts(const struct dat_sink *sink);

/* When the file will be old enough to cut, on CLOCK_MONOTONIC; UINT64_MAX for never. */
uint64_t file_sink_deadline_ns(const struct dat_sink *sink);

/* After finish(): how many files are left of this recording, and their total size. */
void file_sink_totals(const struct dat_sink *base, unsigned int *files, uint64_t *bytes);

#endif

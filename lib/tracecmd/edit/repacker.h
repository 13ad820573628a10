/* SPDX-License-Identifier: MIT */
/*
 * Writes the output of every edit, from whole chunks and single records in any
 * mixture. It works on one CPU at a time, so its memory is that of one chunk.
 */
#ifndef EDIT_REPACKER_H
#define EDIT_REPACKER_H

#include <tracereel/edit.h>

#include "base/cleanup.h"
#include "base/output_file.h"
#include "edit/ordinals.h"
#include "trace-dat/read/file.h"

struct repacker;

/* Checked output options. */
struct edit_output {
	const struct tcmd_observer *observer;
	struct dat_storage storage;
	int level;
	struct output_inputs inputs; /* borrowed until repacker_create() */
	const struct dat_file *original; /* if it is rewritten in place, and keeps mode and owner */
};

/* What @given, which may be NULL, leaves open is taken from @like, or else is the default. */
struct tcmd_error *edit_output_load(const struct tcmd_output_opts *given,
				    const struct dat_storage *like, struct edit_output *ret);

/* Notes what the output is made from, and refuses a @path that cannot be written, before any work. */
struct tcmd_error *edit_output_set_inputs(struct edit_output *output, const char *path,
					  const char *const *inputs, size_t count);

/* Nothing appears at @path before repacker_finish(). */
struct tcmd_error *repacker_create(const char *path, const struct edit_output *output,
				   const struct dat_meta *meta, struct repacker **ret);
void repacker_destroy(struct repacker *repacker);
DEFINE_CLEANUP(struct repacker *, repacker_destroy)

/* Have @watch see each chunk that is written. */
void repacker_watch(struct repacker *repacker,
		    struct tcmd_error *(*watch)(void *context, const struct dat_packed *chunk),
		    void *context);

/* Report progress towards @records in all, of which @done were written before. */
void repacker_expect(struct repacker *repacker, uint64_t done, uint64_t records);

/* End the present CPU, and direct what follows to another. */
struct tcmd_error *repacker_select(struct repacker *repacker, uint32_t buffer, uint32_t cpu);

/* @ordinal may be DAT_ORDINAL_NEXT. */
struct tcmd_error *repacker_add(struct repacker *repacker, uint64_t ts, const void *data,
				uint32_t size, uint64_t ordinal);

/* Mark a loss before the next record. If none comes, the mark stands alone at @ts. */
void repacker_lose(struct repacker *repacker, uint64_t ts, int64_t lost);
/* Add a page that holds a mark and nothing else. */
struct tcmd_error *repacker_add_mark(struct repacker *repacker, uint64_t ts, int64_t lost);

/*
 * Add the records and marks of pages that may be damaged; what cannot be read
 * becomes a loss. @ordinals may be NULL.
 */
struct tcmd_error *repacker_add_pages(struct repacker *repacker, const struct dat_pages *pages,
				      struct ordinal_reader *ordinals);

/* Let the next record start a new chunk. */
struct tcmd_error *repacker_end_chunk(struct repacker *repacker);

/* Whether a chunk of @stream could be copied now, as it is. */
bool repacker_can_copy(const struct repacker *repacker, const struct dat_stream *stream);
/* The chunk must have a summary with names. */
struct tcmd_error *repacker_copy(struct repacker *repacker, const struct dat_file *file,
				 const struct dat_stream *stream, size_t index);

/* For reading inputs on the repacker's thread. */
struct dat_codec *repacker_codec(struct repacker *repacker);

/* End the last CPU, so that the watcher has seen everything. */
struct tcmd_error *repacker_flush(struct repacker *repacker);

/* Put the file in place. A @meta that is not NULL replaces the first; its buffers are the same. */
struct tcmd_error *repacker_finish(struct repacker *repacker, const struct dat_meta *meta);

#endif

/* SPDX-License-Identifier: MIT */
/* What the library's own modules may know of a reader. Everything here is read-only. */
#ifndef CURSOR_READER_H
#define CURSOR_READER_H

#include <tracereel/cursor.h>

#include "base/cleanup.h"
#include "trace-dat/meta/clock.h"
#include "trace-dat/read/file.h"
#include "trace-dat/meta/origins.h"

struct tcmd_buffer {
	struct tcmd_reader *reader;
	struct tcmd_catalog *catalog; /* the reader's, or that of the buffer's origin */
	const char *name; /* empty for the top buffer */
	const char *clock;
	unsigned int index; /* among the buffers of the reader and of its dat_meta */
	uint32_t page_bytes;
};

struct tcmd_reader {
	struct dat_file *file; /* NULL for a reader made from metadata */
	const struct dat_meta *meta;
	struct tcmd_catalog *catalog;
	struct dat_origins origins; /* the kernels behind a merged file */
	struct tcmd_catalog **origin_catalogs;
	struct tcmd_buffer *buffers;
	struct dat_clock clock; /* with the options applied */
	struct tcmd_reader_opts opts;
};

DEFINE_CLEANUP(struct tcmd_reader *, tcmd_reader_close)
DEFINE_CLEANUP(struct tcmd_cursor *, tcmd_cursor_close)

/* A reader with no file, for a live cursor. @meta must outlive it unchanged; @opts may be NULL. */
struct tcmd_error *reader_from_meta(const struct dat_meta *meta,
				    const struct tcmd_reader_opts *opts, struct tcmd_reader **ret);

/* Takes @file, on failure too. */
struct tcmd_error *reader_from_file(struct dat_file *file, const struct tcmd_reader_opts *opts,
				    struct tcmd_reader **ret);

static inline struct dat_file *reader_file(const struct tcmd_reader *reader)
{
	return reader->file;
}

static inline const struct dat_meta *reader_meta(const struct tcmd_reader *reader)
{
	return reader->meta;
}

static inline struct tcmd_catalog *reader_catalog(const struct tcmd_reader *reader)
{
	return reader->catalog;
}

/* The file's streams; none without a file. */
const struct dat_stream *reader_streams(const struct tcmd_reader *reader, size_t *ret_count);

/* Applies every timestamp correction of the file and of the reader's options. */
static inline uint64_t reader_correct_ts(const struct tcmd_buffer *buffer, unsigned int cpu,
					 uint64_t raw_ts)
{
	return dat_clock_correct(&buffer->reader->clock, cpu, raw_ts);
}

enum reader_edge {
	READER_FIRST,
	READER_LAST,
};

/* The corrected time of a stream's first or last readable record; NOT_FOUND if it has none. */
struct tcmd_error *reader_stream_edge(const struct tcmd_reader *reader,
				      const struct dat_stream *stream, enum reader_edge edge,
				      uint64_t *ret);

/* The same over all streams of @count readers; 0 if they hold no record. */
struct tcmd_error *readers_edge(struct tcmd_reader *const *readers, size_t count,
				enum reader_edge edge, uint64_t *ret);

/* A TCMD_ERROR_CORRUPT if @catalog, of the file @path, had to leave out formats; else NULL. */
struct tcmd_error *reader_format_damage(const struct tcmd_catalog *catalog, const char *path);

/* By the index, a time before which @stream has no record and no loss; 0 if that is not known. */
uint64_t reader_stream_start(const struct tcmd_reader *reader, const struct dat_stream *stream);

/* Whether a buffer has the one clock of the kernel's that can be set back. */
bool reader_clock_may_step(const struct tcmd_reader *reader);

#endif

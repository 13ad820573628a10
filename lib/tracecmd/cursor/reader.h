/* SPDX-License-Identifier: MIT */
/* What the library's own modules may know of a reader. Everything here is read-only. */
#ifndef CURSOR_READER_H
#define CURSOR_READER_H

#include <tracereel/cursor.h>
#include <tracereel/reader.h>

struct catalog;
struct dat_file;
struct dat_meta;

struct tcmd_buffer {
	struct tcmd_reader *reader;
	struct catalog *catalog;
	const char *name; /* empty for the top buffer */
	const char *clock;
	unsigned int index; /* among the buffers of the reader and of its dat_meta */
	uint32_t page_bytes;
};

/* A reader with no file, for a live cursor. @meta must outlive it unchanged; @opts may be NULL. */
struct tcmd_error *reader_from_meta(const struct dat_meta *meta,
				    const struct tcmd_reader_opts *opts, struct tcmd_reader **ret);

/* NULL for a reader made from metadata. */
struct dat_file *reader_file(const struct tcmd_reader *reader);
const struct dat_meta *reader_meta(const struct tcmd_reader *reader);
struct catalog *reader_catalog(const struct tcmd_reader *reader);

/* Applies every timestamp correction of the file and of the reader's options. */
uint64_t reader_correct_ts(const struct tcmd_buffer *buffer, unsigned int cpu, uint64_t raw_ts);

#endif

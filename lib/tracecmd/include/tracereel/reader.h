/* SPDX-License-Identifier: MIT */
/*
 * An open trace file: its metadata, event formats and buffers.
 *
 * A reader holds no position; records come from cursors (<tracereel/cursor.h>).
 * Whatever a reader returns lives until it is closed.
 *
 * Threads: any number may share a reader, each with cursors of its own.
 */
#ifndef TRACEREEL_READER_H
#define TRACEREEL_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tracereel/base.h>

TCMD_BEGIN_DECLS

struct tcmd_buffer;
struct tcmd_catalog;
struct tcmd_reader;

struct tcmd_reader_opts {
	size_t size;
	const struct tcmd_observer *observer; /* hears of warnings and damage; kept */
	int64_t ts_offset; /* added to every timestamp, after all other corrections */
	uint64_t ts_hz; /* the clock's frequency, to turn its ticks into nanoseconds */
	bool raw_ts; /* apply no correction at all */
	bool no_date; /* leave out the offset that "record --date" stored */
	bool no_index; /* read every chunk even if the file has an index */
	/* A folder of programs and debug files that name user frames by build id; read at the open. */
	TCMD_AFTER_PADDING const char *symbols_from;
};

/**
 * tcmd_reader_open - open a trace.dat file of version 6 or 7
 * @opts: may be NULL
 *
 * A damaged file opens if its formats survive; cursors then report the damage.
 */
TCMD_API struct tcmd_error *tcmd_reader_open(const char *path, const struct tcmd_reader_opts *opts,
					     struct tcmd_reader **ret);

/** tcmd_reader_close - free @reader, which may be NULL, after its cursors */
TCMD_API void tcmd_reader_close(struct tcmd_reader *reader);

TCMD_API const char *tcmd_reader_path(const struct tcmd_reader *reader);

/**
 * tcmd_reader_fd - the plain trace, which is a nameless copy if the input was piped or packed
 *
 * Return: a descriptor that stays the reader's, or -1 for a live reader.
 */
TCMD_API int tcmd_reader_fd(const struct tcmd_reader *reader);

/** tcmd_reader_cpu_count - how many CPUs the traced machine had */
TCMD_API unsigned int tcmd_reader_cpu_count(const struct tcmd_reader *reader);

/** tcmd_reader_long_bytes - the size of a long in the traced kernel */
TCMD_API unsigned int tcmd_reader_long_bytes(const struct tcmd_reader *reader);

TCMD_API bool tcmd_reader_is_big_endian(const struct tcmd_reader *reader);

/** tcmd_reader_ts_is_ns - whether corrected timestamps count nanoseconds, not clock ticks */
TCMD_API bool tcmd_reader_ts_is_ns(const struct tcmd_reader *reader);

/** tcmd_reader_uname - "sysname nodename release machine", or NULL if not recorded */
TCMD_API const char *tcmd_reader_uname(const struct tcmd_reader *reader);

/** tcmd_reader_recorder_version - the version of the program that recorded, or NULL */
TCMD_API const char *tcmd_reader_recorder_version(const struct tcmd_reader *reader);

/** tcmd_reader_stats - part @index of the kernel's closing statistics, or NULL past the last */
TCMD_API const char *tcmd_reader_stats(const struct tcmd_reader *reader, size_t index);

/** tcmd_reader_dropped - the events that the statistics call lost and no page has a mark for */
TCMD_API uint64_t tcmd_reader_dropped(const struct tcmd_reader *reader);

/** tcmd_reader_catalog - the event types and symbols of the traced kernel */
TCMD_API const struct tcmd_catalog *tcmd_reader_catalog(const struct tcmd_reader *reader);

/**
 * tcmd_reader_time_range - the corrected times of the first and last record
 *
 * Both are 0 for a trace without records.
 */
TCMD_API struct tcmd_error *tcmd_reader_time_range(struct tcmd_reader *reader, uint64_t *first,
						   uint64_t *last);

/** tcmd_reader_buffer_count - the top buffer and the instances */
TCMD_API size_t tcmd_reader_buffer_count(const struct tcmd_reader *reader);

/** tcmd_reader_buffer - the buffer at @index, or NULL past the last */
TCMD_API const struct tcmd_buffer *tcmd_reader_buffer(const struct tcmd_reader *reader,
						      size_t index);

/** tcmd_buffer_name - the instance's name; empty for the top buffer */
TCMD_API const char *tcmd_buffer_name(const struct tcmd_buffer *buffer);

/** tcmd_buffer_clock - the trace clock's name; empty if not recorded */
TCMD_API const char *tcmd_buffer_clock(const struct tcmd_buffer *buffer);

TCMD_API const struct tcmd_catalog *tcmd_buffer_catalog(const struct tcmd_buffer *buffer);

TCMD_API struct tcmd_reader *tcmd_buffer_reader(const struct tcmd_buffer *buffer);

/* Who a task is. Each 0 and NULL is unknown. */
struct tcmd_identity {
	int32_t tgid; /* its process */
	int32_t ppid; /* that process's parent */
	int32_t ns_pid; /* its pid in its own pid namespace */
	const char *cgroup; /* the path; lives as long as the reader */
};

/**
 * tcmd_buffer_identity - who had @pid at @raw_ts, such as a record's, on the machine of @buffer
 *
 * If the recorder did not store that, the first call searches the file's events.
 */
TCMD_API void tcmd_buffer_identity(const struct tcmd_buffer *buffer, int32_t pid, uint64_t raw_ts,
				   struct tcmd_identity *ret);

/**
 * tcmd_index - add an index to the version 7 file at @path, so that cursors can skip chunks
 * @observer: may be NULL
 *
 * The index is appended and no other byte changes. A file that has one is left alone.
 */
TCMD_API struct tcmd_error *tcmd_index(const char *path, const struct tcmd_observer *observer);

TCMD_END_DECLS

#endif

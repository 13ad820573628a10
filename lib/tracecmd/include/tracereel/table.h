/* SPDX-License-Identifier: MIT */
/*
 * Events as typed columns, one table for each event type, handed over through
 * the Arrow C data and stream interfaces. See libtracecmd-table(3).
 *
 * Threads: a scan or a stream belongs to one thread at a time. Batches and
 * what is exported from them may be used and released on any thread.
 */
#ifndef TRACEREEL_TABLE_H
#define TRACEREEL_TABLE_H

#include <tracereel/base.h>

TCMD_BEGIN_DECLS

/* Arrow's specification fixes these structures and their guards. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
	const char *format;
	const char *name;
	const char *metadata;
	int64_t flags;
	int64_t n_children;
	struct ArrowSchema **children;
	struct ArrowSchema *dictionary;
	void (*release)(struct ArrowSchema *);
	void *private_data;
};

struct ArrowArray {
	int64_t length;
	int64_t null_count;
	int64_t offset;
	int64_t n_buffers;
	int64_t n_children;
	const void **buffers;
	struct ArrowArray **children;
	struct ArrowArray *dictionary;
	void (*release)(struct ArrowArray *);
	void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
	int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
	int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
	const char *(*get_last_error)(struct ArrowArrayStream *);
	void (*release)(struct ArrowArrayStream *);
	void *private_data;
};
#endif

struct tcmd_batch;
struct tcmd_event;
struct tcmd_filter;
struct tcmd_reader;
struct tcmd_rows;
struct tcmd_scan;

struct tcmd_scan_opts {
	size_t size;
	const struct tcmd_filter *filter; /* not kept */
	uint64_t from_ts; /* corrected time of the first record wanted */
	uint64_t to_ts; /* and of the last, inclusive; 0 for no limit */
	unsigned int threads; /* as for a cursor; above 1, others build the columns */
	unsigned int batch_rows; /* the most in a batch; default 65536 */
	const struct tcmd_observer
		*on_damage; /* if set, damage is its warning and no error; kept */
	/* For tcmd_table_stream(): "FIELD_symbol" or "prev_state_letter", ending with NULL; not kept */
	TCMD_AFTER_PADDING const char *const *extra_columns;
};

/**
 * tcmd_scan_open - start one pass over @reader that fills several tables
 * @events: @count events of the reader's catalog, or NULL for all
 *
 * A scan holds about 32 MiB of rows, however large the trace is.
 */
TCMD_API struct tcmd_error *tcmd_scan_open(struct tcmd_reader *reader,
					   const struct tcmd_event *const *events, size_t count,
					   const struct tcmd_scan_opts *opts,
					   struct tcmd_scan **ret);
TCMD_API void tcmd_scan_close(struct tcmd_scan *scan);

/**
 * tcmd_scan_next - the next batch of any of the tables, or NULL at the end
 *
 * Each table's batches come in order. Damage is returned in place of the end,
 * after all the rows that survive.
 */
TCMD_API struct tcmd_error *tcmd_scan_next(struct tcmd_scan *scan, struct tcmd_batch **ret);

/* The event is valid while the reader is open; the batch does not need it. */
TCMD_API const struct tcmd_event *tcmd_batch_event(const struct tcmd_batch *batch);
TCMD_API size_t tcmd_batch_rows(const struct tcmd_batch *batch);

/** tcmd_batch_export - share the rows as a struct array, which may outlive the batch */
TCMD_API struct tcmd_error *tcmd_batch_export(struct tcmd_batch *batch, struct ArrowArray *ret);
TCMD_API void tcmd_batch_destroy(struct tcmd_batch *batch);

/** tcmd_table_schema - the columns of @event's table */
TCMD_API struct tcmd_error *tcmd_table_schema(const struct tcmd_event *event,
					      struct ArrowSchema *ret);

/** tcmd_table_stream - one event's table as a stream, to be released before @reader is closed */
TCMD_API struct tcmd_error *tcmd_table_stream(struct tcmd_reader *reader,
					      const struct tcmd_event *event,
					      const struct tcmd_scan_opts *opts,
					      struct ArrowArrayStream *ret);

/**
 * tcmd_batches_stream - batches of @event as a stream, which needs neither them nor the reader
 */
TCMD_API struct tcmd_error *tcmd_batches_stream(const struct tcmd_event *event,
						struct tcmd_batch *const *batches, size_t count,
						struct ArrowArrayStream *ret);

/**
 * tcmd_rows_stream - a table of an analysis as a stream, to be released before its result is freed
 */
TCMD_API struct tcmd_error *tcmd_rows_stream(const struct tcmd_rows *rows,
					     struct ArrowArrayStream *ret);

TCMD_END_DECLS

#endif

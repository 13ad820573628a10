// SPDX-License-Identifier: MIT
/*
 * One pass over a trace. The tables are divided among a few workers. The caller's
 * thread reads a round of records into the workers' row buffers while other threads
 * turn the round before into columns, and then takes on what they have left.
 *
 * A row's sequence number is its position in the whole trace, whatever is
 * selected, so every record in the time window is counted, and those before it
 * are counted from the index.
 */
#include "base/opts.h"
#include "base/pool.h"
#include "cursor/partition.h"
#include "cursor/stage.h"
#include "arrow/scan.h"
#include "arrow/tables.h"

#define MAX_COLUMN_WORKERS 4
#define HELD_BYTES (32 * MIB)
#define ROUND_BYTES (2 * MIB) /* large, as each hand-over may have to wake a sleeping core */

/* Where the records of one event id go. */
struct route {
	bool known;
	bool wanted;
	uint32_t table;
	uint32_t worker;
};

/* While its job is under way, all of it is the job's. */
struct column_worker {
	struct pool_job job;
	struct buf handed_over;
	struct tables tables;
	struct tcmd_error *failure;
};

struct tcmd_scan {
	struct tcmd_cursor *cursor;
	const struct tcmd_catalog *catalog;
	const struct tcmd_observer *on_damage;
	struct extras extras;
	struct route *routes; /* by id, which holds across the catalogs of a merged file */
	bool *wanted; /* by table; NULL for all */
	bool filtered; /* the stage does the counting, as it sees what the filter hides */
	uint64_t records; /* so far, the present one included */
	const struct tcmd_record *staged;
	struct buf filling[MAX_COLUMN_WORKERS];
	bool read_all;

	batch_list ready;
	size_t given; /* of the ready ones */
	bool concluded; /* no more will become ready */
	struct tcmd_error *failure;

	struct pool *pool;
	unsigned int worker_count;
	struct column_worker workers[MAX_COLUMN_WORKERS];
};

static struct tcmd_error *count_push(void *context, const struct tcmd_record *record)
{
	struct tcmd_scan *scan = context;

	scan->records += record->kind == TCMD_RECORD_EVENT;
	scan->staged = record;
	return NULL;
}

static const struct tcmd_record *count_pull(void *context)
{
	struct tcmd_scan *scan = context;

	return take_ptr(scan->staged);
}

static struct tcmd_error *count_finish(void *context)
{
	return NULL;
}

static void count_destroy(void *context)
{
}

void tcmd_scan_close(struct tcmd_scan *scan)
{
	if (!scan)
		return;
	if (scan->pool)
		pool_destroy(scan->pool);
	for (unsigned int i = 0; i < scan->worker_count; i++) {
		tables_deinit(&scan->workers[i].tables);
		buf_deinit(&scan->workers[i].handed_over);
		tcmd_error_destroy(scan->workers[i].failure);
		buf_deinit(&scan->filling[i]);
	}
	tcmd_cursor_close(scan->cursor);
	vec_for_each(batch, &scan->ready)
		tcmd_batch_destroy(*batch);
	vec_deinit(&scan->ready);
	tcmd_error_destroy(scan->failure);
	extras_deinit(&scan->extras);
	free(scan->routes);
	free(scan->wanted);
	free(scan);
}
DEFINE_CLEANUP(struct tcmd_scan *, tcmd_scan_close)

static struct tcmd_error *choose_tables(struct tcmd_scan *scan,
					const struct tcmd_event *const *events, size_t count)
{
	scan->routes = calloc(scan->catalog->id_limit + 1, sizeof(*scan->routes));
	scan->wanted = events ? calloc(scan->catalog->event_count + 1, sizeof(bool)) : NULL;
	if (!scan->routes || (events && !scan->wanted))
		return error_nomem();
	for (size_t i = 0; events && i < count; i++) {
		if (!events[i] || events[i]->catalog != scan->catalog)
			return error_new(INVALID,
					 "a table was asked for an event of another catalog");
		scan->wanted[table_event(events[i])->index] = true;
	}
	return NULL;
}

static void build_columns(struct pool_job *job, unsigned int thread)
{
	struct column_worker *worker = container_of(job, struct column_worker, job);

	worker->failure = tables_add(&worker->tables, &worker->handed_over);
}

/* Their number does not depend on the threads, so neither do the batches. */
static struct tcmd_error *open_workers(struct tcmd_scan *scan, size_t table_count,
				       const struct tcmd_scan_opts *opts)
{
	unsigned int threads = opts->threads ?: available_cpus();

	scan->worker_count = (unsigned int)MAX(MIN(table_count, MAX_COLUMN_WORKERS), 1);
	for (unsigned int i = 0; i < scan->worker_count; i++) {
		scan->workers[i].job.run = build_columns;
		TRY(tables_init(&scan->workers[i].tables, scan->catalog, &scan->extras,
				opts->batch_rows ?: DEFAULT_BATCH_ROWS,
				HELD_BYTES / scan->worker_count));
	}
	return pool_create(MIN(threads - 1, scan->worker_count), "tcmd-columns", &scan->pool);
}

static struct tcmd_error *open_cursor(struct tcmd_scan *scan, struct tcmd_reader *reader,
				      const struct tcmd_scan_opts *opts)
{
	const struct cursor_stage counter = { scan, count_push, count_pull, count_finish,
					      count_destroy };
	const struct tcmd_cursor_opts cursor_opts = {
		.size = sizeof(cursor_opts),
		.filter = opts->filter,
		.from_ts = opts->from_ts,
		.to_ts = opts->to_ts,
		.threads = opts->threads,
	};

	TRY(partition_count_before(reader, opts->from_ts, &scan->records));
	TRY(tcmd_cursor_open(reader, &cursor_opts, &scan->cursor));
	scan->filtered = opts->filter;
	return scan->filtered ? cursor_set_stage(scan->cursor, &counter) : NULL;
}

struct tcmd_error *scan_open(struct tcmd_reader *reader, const struct tcmd_event *const *events,
			     size_t count, const struct tcmd_scan_opts *opts,
			     struct tcmd_scan **ret)
{
	cleanup_with(tcmd_scan_close) struct tcmd_scan *scan = calloc(1, sizeof(*scan));

	if (!scan)
		return error_nomem();
	scan->catalog = tcmd_reader_catalog(reader);
	scan->on_damage = opts->on_damage;
	TRY(extras_init(&scan->extras, reader, opts->extra_columns));
	TRY(choose_tables(scan, events, count));
	TRY(open_workers(scan, events ? count : scan->catalog->event_count, opts));
	TRY(open_cursor(scan, reader, opts));
	*ret = take_ptr(scan);
	return NULL;
}

struct tcmd_error *tcmd_scan_open(struct tcmd_reader *reader,
				  const struct tcmd_event *const *events, size_t count,
				  const struct tcmd_scan_opts *given, struct tcmd_scan **ret)
{
	struct tcmd_scan_opts opts;

	TRY(OPTS_LOAD(&opts, given));
	if (opts.extra_columns)
		return error_new(INVALID, "extra_columns is only for tcmd_table_stream()");
	return scan_open(reader, events, count, &opts, ret);
}

static struct route find_route(const struct tcmd_scan *scan, uint32_t id)
{
	const struct tcmd_event *event = catalog_event_by_id(scan->catalog, id);
	uint32_t table = event ? table_event(event)->index : 0;

	return (struct route){ true, event && (!scan->wanted || scan->wanted[table]), table,
			       table % scan->worker_count };
}

/* Return: whether there was any record to read. */
static bool read_round(struct tcmd_scan *scan)
{
	size_t bytes = 0;

	while (bytes < ROUND_BYTES && !scan->read_all) {
		const struct tcmd_record *record = tcmd_cursor_next(scan->cursor);

		scan->read_all = !record;
		scan->records += !scan->filtered;
		if (unlikely(!record || !record->event ||
			     record->event_id >= scan->catalog->id_limit))
			continue;

		struct route *route = &scan->routes[record->event_id];

		if (unlikely(!route->known))
			*route = find_route(scan, record->event_id);
		if (!route->wanted)
			continue;
		row_buffer_add(&scan->filling[route->worker], record, scan->records - 1,
			       route->table);
		bytes += row_bytes(record->size);
	}
	return bytes;
}

/* After the last batch, whose stacks may have been the first to need the symbols. */
static struct tcmd_error *reading_failure(struct tcmd_scan *scan)
{
	struct tcmd_error *err = tcmd_cursor_error(scan->cursor) ?: catalog_error(scan->catalog);

	if (!err || !scan->on_damage || tcmd_error_kind(err) != TCMD_ERROR_CORRUPT)
		return err;
	notice_warning(scan->on_damage, "%s", tcmd_error_message(err));
	tcmd_error_destroy(err);
	return NULL;
}

static struct tcmd_error *collect(struct tcmd_scan *scan, struct column_worker *worker, bool last)
{
	batch_list *finished = &worker->tables.finished;

	TRY(take_ptr(worker->failure));
	if (last)
		TRY(tables_finish(&worker->tables));
	vec_for_each(batch, finished) {
		if (!vec_push(&scan->ready, *batch))
			return error_nomem();
		*batch = NULL;
	}
	finished->count = 0;
	return NULL;
}

/* Read a round, collect the batches that the one before it finished, and hand it over. */
static struct tcmd_error *advance(struct tcmd_scan *scan)
{
	bool last = !read_round(scan);

	/* The pool's threads start at the first job, so this one starts at the last. */
	for (unsigned int i = scan->worker_count; i--;)
		pool_wait(scan->pool, &scan->workers[i].job);
	scan->ready.count = scan->given = 0;
	for (unsigned int i = 0; i < scan->worker_count; i++)
		TRY(buf_error(&scan->filling[i]) ?: collect(scan, &scan->workers[i], last));
	if (last) {
		scan->concluded = true;
		return reading_failure(scan);
	}
	for (unsigned int i = 0; i < scan->worker_count; i++) {
		struct column_worker *worker = &scan->workers[i];
		struct buf spent = worker->handed_over;

		worker->handed_over = scan->filling[i];
		spent.len = 0;
		scan->filling[i] = spent;
		pool_submit(scan->pool, &worker->job);
	}
	return NULL;
}

struct tcmd_error *tcmd_scan_next(struct tcmd_scan *scan, struct tcmd_batch **ret)
{
	while (scan->given == scan->ready.count && !scan->concluded) {
		scan->failure = advance(scan);
		scan->concluded |= scan->failure != NULL;
	}
	*ret = NULL;
	if (scan->given == scan->ready.count)
		return tcmd_error_copy(scan->failure);
	*ret = take_ptr(scan->ready.items[scan->given]);
	scan->given++;
	return NULL;
}

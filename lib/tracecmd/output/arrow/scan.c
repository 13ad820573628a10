// SPDX-License-Identifier: MIT
/*
 * One pass over a trace. The caller's thread reads records into one parcel
 * while another thread turns the parcel before it into columns.
 *
 * A row's sequence number is its position in the whole trace, whatever is
 * selected, so every record in the time window is counted, and those before it
 * are counted from the index.
 */
#include "base/opts.h"
#include "base/pool.h"
#include "cursor/partition.h"
#include "cursor/stage.h"
#include "output/arrow/tables.h"

#define DEFAULT_BATCH_ROWS 65536
#define PARCEL_BYTES (2 * MIB) /* large, as each hand-over may have to wake a sleeping core */

/* Where the records of one event id go. */
struct route {
	bool known;
	bool wanted;
	uint32_t table;
};

struct tcmd_scan {
	struct tcmd_cursor *cursor;
	const struct tcmd_catalog *catalog;
	const struct tcmd_observer *on_damage;
	struct route *routes; /* by id, which holds across the catalogs of a merged file */
	bool *wanted; /* by table; NULL for all */
	bool filtered; /* the stage does the counting, as it sees what the filter hides */
	uint64_t records; /* so far, the present one included */
	const struct tcmd_record *staged;
	struct buf filling;
	bool read_all;

	batch_list ready;
	size_t given; /* of the ready ones */
	bool concluded; /* no more will become ready */
	struct tcmd_error *failure;

	/* While the job is under way, these are its own. */
	struct pool *pool;
	struct pool_job job;
	struct buf handed_over;
	struct tables tables;
	struct tcmd_error *job_failure;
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
	tables_deinit(&scan->tables);
	tcmd_cursor_close(scan->cursor);
	vec_for_each(batch, &scan->ready)
		tcmd_batch_destroy(*batch);
	vec_deinit(&scan->ready);
	buf_deinit(&scan->filling);
	buf_deinit(&scan->handed_over);
	tcmd_error_destroy(scan->job_failure);
	tcmd_error_destroy(scan->failure);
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

static void build_columns(struct pool_job *job, unsigned int worker)
{
	struct tcmd_scan *scan = container_of(job, struct tcmd_scan, job);

	scan->job_failure = tables_add(&scan->tables, &scan->handed_over);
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

struct tcmd_error *tcmd_scan_open(struct tcmd_reader *reader,
				  const struct tcmd_event *const *events, size_t count,
				  const struct tcmd_scan_opts *given, struct tcmd_scan **ret)
{
	struct tcmd_scan_opts opts;

	TRY(OPTS_LOAD(&opts, given));

	cleanup_with(tcmd_scan_close) struct tcmd_scan *scan = calloc(1, sizeof(*scan));

	if (!scan)
		return error_nomem();
	scan->catalog = tcmd_reader_catalog(reader);
	scan->job.run = build_columns;
	scan->on_damage = opts.on_damage;
	TRY(choose_tables(scan, events, count));
	TRY(tables_init(&scan->tables, scan->catalog, opts.batch_rows ?: DEFAULT_BATCH_ROWS));
	TRY(pool_create((opts.threads ?: available_cpus()) > 1, "tcmd-columns", &scan->pool));
	TRY(open_cursor(scan, reader, &opts));
	*ret = take_ptr(scan);
	return NULL;
}

static struct route find_route(const struct tcmd_scan *scan, uint32_t id)
{
	const struct tcmd_event *event = catalog_event_by_id(scan->catalog, id);
	uint32_t table = event ? table_event(event)->index : 0;

	return (struct route){ true, event && (!scan->wanted || scan->wanted[table]), table };
}

static void fill_parcel(struct tcmd_scan *scan)
{
	struct buf parcel = scan->filling;

	for (parcel.len = 0; parcel.len < PARCEL_BYTES && !scan->read_all;) {
		const struct tcmd_record *record = tcmd_cursor_next(scan->cursor);

		scan->read_all = !record;
		scan->records += !scan->filtered;
		if (unlikely(!record || !record->event ||
			     record->event_id >= scan->catalog->id_limit))
			continue;

		struct route *route = &scan->routes[record->event_id];

		if (unlikely(!route->known))
			*route = find_route(scan, record->event_id);
		if (route->wanted)
			parcel_add(&parcel, record, scan->records - 1, route->table);
	}
	scan->filling = parcel;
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

/* Read a parcel, collect the batches that the one before it finished, and hand it over. */
static struct tcmd_error *advance(struct tcmd_scan *scan)
{
	fill_parcel(scan);
	pool_wait(scan->pool, &scan->job);
	TRY(take_ptr(scan->job_failure) ?: buf_error(&scan->filling));
	if (!scan->filling.len)
		TRY(tables_finish(&scan->tables));

	batch_list emptied = scan->ready;

	emptied.count = scan->given = 0;
	scan->ready = scan->tables.finished;
	scan->tables.finished = emptied;
	if (!scan->filling.len) {
		scan->concluded = true;
		return reading_failure(scan);
	}

	struct buf spent = scan->handed_over;

	scan->handed_over = scan->filling;
	scan->filling = spent;
	pool_submit(scan->pool, &scan->job);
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

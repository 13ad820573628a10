// SPDX-License-Identifier: MIT
/*
 * One pass over a trace, which sorts its records into tables.
 *
 * A row's sequence number is its position in the whole trace, whatever is
 * selected, so every record in the time window is counted, and those before it
 * are counted from the index.
 */
#include "base/opts.h"
#include "cursor/cursor.h"
#include "cursor/partition.h"
#include "cursor/stage.h"
#include "arrow/scan.h"
#include "arrow/tables.h"

/* Where the records of one event id go. */
struct route {
	bool known;
	struct table *table; /* NULL if they are not wanted */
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
	struct tables tables;
	bool read_all;

	batch_list ready;
	size_t given; /* of the ready ones */
	bool concluded; /* no more will become ready */
	struct tcmd_error *failure;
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
	tcmd_cursor_close(scan->cursor);
	tables_deinit(&scan->tables);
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
	TRY(open_cursor(scan, reader, opts));
	scan->tables = (struct tables){ scan->catalog, &scan->extras,
					opts->batch_rows ?: DEFAULT_BATCH_ROWS, scan->cursor->pool,
					scan->cursor->threads };
	TRY(tables_init(&scan->tables));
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

static struct tcmd_error *find_route(struct tcmd_scan *scan, uint32_t id, struct route *ret)
{
	const struct tcmd_event *event = catalog_event_by_id(scan->catalog, id);

	ret->known = true;
	if (!event || (scan->wanted && !scan->wanted[table_event(event)->index]))
		return NULL;
	ret->table = tables_get(&scan->tables, table_event(event));
	return ret->table ? NULL : error_nomem();
}

static struct tcmd_error *read_round(struct tcmd_scan *scan)
{
	while (!tables_round_is_full(&scan->tables)) {
		const struct tcmd_record *record = tcmd_cursor_next(scan->cursor);

		if (unlikely(!record)) {
			scan->read_all = true;
			break;
		}
		scan->records += !scan->filtered;
		if (unlikely(!record->event || record->event_id >= scan->catalog->id_limit))
			continue;

		struct route *route = &scan->routes[record->event_id];

		if (unlikely(!route->known))
			TRY(find_route(scan, record->event_id, route));
		if (route->table &&
		    unlikely(!tables_add(&scan->tables, route->table, record, scan->records - 1)))
			return error_nomem();
	}
	return NULL;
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

/* Read a round, collect the batches of the one before it, and hand it over. */
static struct tcmd_error *advance(struct tcmd_scan *scan)
{
	scan->ready.count = scan->given = 0;
	scan->concluded = scan->read_all;
	if (scan->concluded)
		return tables_collect(&scan->tables, &scan->ready) ?: reading_failure(scan);
	TRY(read_round(scan) ?: tables_collect(&scan->tables, &scan->ready));
	tables_hand_over(&scan->tables);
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

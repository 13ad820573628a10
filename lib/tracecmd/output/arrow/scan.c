// SPDX-License-Identifier: MIT
/*
 * One pass that deals records out to their tables. A row's sequence number is
 * its position in the whole trace, whatever is selected, so every record in
 * the time window is counted, and those before it are counted from the index.
 */
#include "base/opts.h"
#include "cursor/partition.h"
#include "cursor/reader.h"
#include "cursor/stage.h"
#include "event/catalog.h"
#include "output/arrow/batch.h"

#define DEFAULT_BATCH_ROWS 65536
#define BATCH_BYTES (16 * MIB)
#define SCAN_BYTES (32 * MIB)

struct table {
	const struct tcmd_event *event; /* set if it is wanted */
	struct tcmd_batch *batch; /* being filled; may be NULL or empty */
};

struct tcmd_scan {
	struct tcmd_cursor *cursor;
	const struct tcmd_catalog *catalog;
	struct table *tables; /* by the index of table_event() */
	struct table **by_id; /* filled in as events are met */
	bool wants_all;
	size_t batch_rows;
	size_t held_bytes;
	const struct tcmd_observer *on_damage;
	bool filtered; /* the stage does the counting, as it sees what the filter hides */
	uint64_t records; /* so far, the present one included */
	const struct tcmd_record *staged;
	bool ended;
	size_t flushed; /* tables emptied since the end */
	bool concluded; /* only the failure, if any, is left to give */
	struct tcmd_error *failure;
	struct message_decoder decoder;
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
	for (size_t i = 0; scan->tables && i < scan->catalog->event_count; i++)
		tcmd_batch_destroy(scan->tables[i].batch);
	free(scan->tables);
	free(scan->by_id);
	message_decoder_deinit(&scan->decoder);
	tcmd_error_destroy(scan->failure);
	free(scan);
}
DEFINE_CLEANUP(struct tcmd_scan *, tcmd_scan_close)

static struct tcmd_error *choose_tables(struct tcmd_scan *scan,
					const struct tcmd_event *const *events, size_t count)
{
	scan->tables = calloc(scan->catalog->event_count + 1, sizeof(*scan->tables));
	scan->by_id = calloc(scan->catalog->id_limit + 1, sizeof(struct table *));
	if (!scan->tables || !scan->by_id)
		return error_nomem();
	scan->wants_all = !events;
	for (size_t i = 0; events && i < count; i++) {
		if (!events[i] || events[i]->catalog != scan->catalog)
			return error_new(INVALID,
					 "a table was asked for an event of another trace");

		const struct tcmd_event *event = table_event(events[i]);

		scan->tables[event->index].event = event;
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
	scan->batch_rows = opts.batch_rows ?: DEFAULT_BATCH_ROWS;
	scan->on_damage = opts.on_damage;
	TRY(choose_tables(scan, events, count));
	TRY(open_cursor(scan, reader, &opts));
	*ret = take_ptr(scan);
	return NULL;
}

static struct tcmd_error *take_batch(struct tcmd_scan *scan, struct table *table,
				     struct tcmd_batch **ret)
{
	cleanup_with(tcmd_batch_destroy) struct tcmd_batch *batch = take_ptr(table->batch);

	scan->held_bytes -= batch_bytes(batch);
	TRY(batch_finish(batch, &scan->decoder));
	/* A table that filled one batch will probably fill the next. */
	if (batch->rows == scan->batch_rows && !scan->ended)
		TRY(batch_create(batch->event, batch, &table->batch));
	*ret = take_ptr(batch);
	return NULL;
}

static struct table *fullest_table(const struct tcmd_scan *scan, struct table *fullest)
{
	for (size_t i = 0; i < scan->catalog->event_count; i++) {
		struct table *table = &scan->tables[i];

		if (table->batch && batch_bytes(table->batch) > batch_bytes(fullest->batch))
			fullest = table;
	}
	return fullest;
}

/* Ids hold across the catalogs of a merged file. Return: NULL if the table is not wanted. */
static inline struct table *table_of(struct tcmd_scan *scan, const struct tcmd_record *record)
{
	const struct tcmd_event *event = catalog_event_by_id(scan->catalog, record->event_id);

	if (unlikely(!event || !record->event))
		return NULL;

	struct table *table = scan->by_id[event->id];

	if (unlikely(!table)) {
		event = table_event(event);
		table = scan->by_id[record->event_id] = &scan->tables[event->index];
		if (scan->wants_all)
			table->event = event;
	}
	return table->event ? table : NULL;
}

/* Read until some batch is due, or to the end. */
static struct tcmd_error *fill(struct tcmd_scan *scan, struct tcmd_batch **ret)
{
	const struct tcmd_record *record;

	while ((record = tcmd_cursor_next(scan->cursor))) {
		struct table *table = table_of(scan, record);

		scan->records += !scan->filtered;
		if (!table)
			continue;
		if (unlikely(!table->batch))
			TRY(batch_create(table->event, NULL, &table->batch));

		struct tcmd_batch *batch = table->batch;
		size_t before = batch_bytes(batch);

		TRY(batch_add(batch, record, scan->records - 1, &scan->decoder));
		scan->held_bytes += batch_bytes(batch) - before;
		if (unlikely(batch->rows == scan->batch_rows || batch_bytes(batch) >= BATCH_BYTES))
			return take_batch(scan, table, ret);
		if (unlikely(scan->held_bytes >= SCAN_BYTES))
			return take_batch(scan, fullest_table(scan, table), ret);
	}
	scan->ended = true;
	return NULL;
}

/* After the last batch, whose stacks may have been the first to need the symbols. */
static void conclude(struct tcmd_scan *scan)
{
	scan->concluded = true;
	scan->failure = tcmd_cursor_error(scan->cursor) ?: catalog_error(scan->catalog);
	if (scan->failure && scan->on_damage &&
	    tcmd_error_kind(scan->failure) == TCMD_ERROR_CORRUPT) {
		notice_warning(scan->on_damage, "%s", tcmd_error_message(scan->failure));
		tcmd_error_destroy(take_ptr(scan->failure));
	}
}

static struct tcmd_error *flush(struct tcmd_scan *scan, struct tcmd_batch **ret)
{
	while (scan->flushed < scan->catalog->event_count) {
		struct table *table = &scan->tables[scan->flushed++];

		if (table->batch && table->batch->rows)
			return take_batch(scan, table, ret);
	}
	return NULL;
}

struct tcmd_error *tcmd_scan_next(struct tcmd_scan *scan, struct tcmd_batch **ret)
{
	*ret = NULL;
	if (scan->concluded)
		return tcmd_error_copy(scan->failure);

	struct tcmd_error *err = scan->ended ? NULL : fill(scan, ret);

	if (!err && !*ret)
		err = flush(scan, ret);
	if (err) {
		/* A row may be half written, so nothing more is handed out. */
		scan->concluded = true;
		scan->failure = err;
	} else if (!*ret) {
		conclude(scan);
	}
	return tcmd_error_copy(scan->failure);
}

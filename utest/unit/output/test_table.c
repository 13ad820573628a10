// SPDX-License-Identifier: MIT
/* Threads and lifetimes of tables, for the sanitizers; utest/python checks their contents. */
#include "support/unit.h"

#include <tracereel/event.h>
#include <tracereel/reader.h>
#include <tracereel/table.h>

#include "support/fixture.h"

#define RECORDS 30000

static int setup(void **state)
{
	struct fixture *trace = *state = fixture_create(3);

	fixture_add_switches(trace, RECORDS);
	fixture_write(trace, NULL);
	return 0;
}

static int teardown(void **state)
{
	fixture_destroy(*state);
	return 0;
}

static struct tcmd_reader *open_stream(const struct fixture *trace, unsigned int threads,
				       struct ArrowArrayStream *ret)
{
	const struct tcmd_scan_opts opts = { sizeof(opts), .threads = threads, .batch_rows = 777 };
	const struct tcmd_event *event;
	struct tcmd_reader *reader;

	assert_ok(tcmd_reader_open(trace->path, NULL, &reader));
	assert_ok(tcmd_catalog_find_event(tcmd_reader_catalog(reader), "sched_switch", &event));
	assert_ok(tcmd_table_stream(reader, event, &opts, ret));
	return reader;
}

static void rows_come_in_order_for_any_thread_count(void **state)
{
	for (unsigned int threads = 1; threads <= 3; threads++) {
		struct ArrowArrayStream stream;
		struct tcmd_reader *reader = open_stream(*state, threads, &stream);
		struct ArrowArray batch;
		int64_t rows = 0;

		while (!stream.get_next(&stream, &batch) && batch.release) {
			const int64_t *seq = batch.children[0]->buffers[1];
			const uint64_t *ts = batch.children[1]->buffers[1];

			for (int64_t i = 0; i < batch.length; i++, rows++)
				assert_true(seq[i] == rows &&
					    ts[i] == FIXTURE_START_NS + 1000 * (uint64_t)rows);
			batch.release(&batch);
		}
		assert_null(stream.get_last_error(&stream));
		assert_int_equal(rows, RECORDS);
		stream.release(&stream);
		tcmd_reader_close(reader);
	}
}

static void a_moved_column_outlives_a_stream_given_up_early(void **state)
{
	struct ArrowArrayStream stream;
	struct tcmd_reader *reader = open_stream(*state, 2, &stream);
	struct ArrowArray batch;

	assert_int_equal(stream.get_next(&stream, &batch), 0);

	struct ArrowArray seq = *batch.children[0];

	batch.children[0]->release = NULL;
	batch.release(&batch);
	stream.release(&stream);
	tcmd_reader_close(reader);
	assert_int_equal(((const int64_t *)seq.buffers[1])[776], 776);
	seq.release(&seq);
}

/* Several rounds of them, so that reading and every lane overlap. */
static void tables_built_side_by_side_keep_their_own_order(void **state)
{
	enum {
		TABLES = 6,
		FIRST_ID = 400,
		ROWS = 20000
	};
	struct fixture *trace = fixture_create(2);
	struct tcmd_reader *reader;

	for (unsigned int i = 0; i < TABLES; i++)
		fixture_define(trace, "test", (char[]){ 'e', (char)('0' + i), 0 }, FIRST_ID + i, "",
			       "\"\"");
	for (uint32_t seq = 0; seq < TABLES * ROWS; seq++)
		fixture_add(trace, seq % 2, FIXTURE_START_NS + seq, FIRST_ID + seq % TABLES, 1,
			    &seq, sizeof(seq));
	assert_ok(tcmd_reader_open(fixture_write(trace, NULL), NULL, &reader));
	for (unsigned int threads = 1; threads <= 5; threads += 2) {
		const struct tcmd_scan_opts opts = { sizeof(opts), .threads = threads,
						     .batch_rows = 777 };
		int64_t rows[TABLES] = {};
		struct tcmd_batch *batch;
		struct tcmd_scan *scan;

		assert_ok(tcmd_scan_open(reader, NULL, 0, &opts, &scan));
		for (;;) {
			struct ArrowArray array;

			assert_ok(tcmd_scan_next(scan, &batch));
			if (!batch)
				break;
			assert_ok(tcmd_batch_export(batch, &array));

			int table = tcmd_event_name(tcmd_batch_event(batch))[1] - '0';
			const int64_t *seq = array.children[0]->buffers[1];

			for (int64_t i = 0; i < array.length; i++)
				assert_int_equal(seq[i], rows[table]++ * TABLES + table);
			array.release(&array);
			tcmd_batch_destroy(batch);
		}
		for (size_t i = 0; i < TABLES; i++)
			assert_int_equal(rows[i], ROWS);
		tcmd_scan_close(scan);
	}
	tcmd_reader_close(reader);
	fixture_destroy(trace);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_come_in_order_for_any_thread_count),
		cmocka_unit_test(a_moved_column_outlives_a_stream_given_up_early),
		cmocka_unit_test(tables_built_side_by_side_keep_their_own_order),
	};

	return cmocka_run_group_tests(tests, setup, teardown);
}

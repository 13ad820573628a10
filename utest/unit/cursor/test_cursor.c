// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <sys/mman.h>

#include <tracereel/report.h>

#include "base/io.h"
#include "base/pool.h"
#include "cursor/merge.h"
#include "cursor/reader.h"
#include "cursor/source.h"
#include "cursor/stage.h"
#include "private/cursor.h"
#include "support/fixture.h"
#include "support/unit.h"

#define CPUS 5
#define EVENTS 20000

struct setting {
	struct fixture *trace;
	struct tcmd_reader *reader;
};

static int set_up(void **state)
{
	struct setting *setting = *state = calloc(1, sizeof(*setting));

	setting->trace = fixture_create(CPUS);
	setting->trace->chunk_bytes = 8192;
	fixture_add_switches(setting->trace, EVENTS);
	assert_ok(tcmd_reader_open(fixture_write(setting->trace, NULL), NULL, &setting->reader));
	return 0;
}

static int tear_down(void **state)
{
	struct setting *setting = *state;

	tcmd_reader_close(setting->reader);
	fixture_destroy(setting->trace);
	free(setting);
	return 0;
}

static uint64_t ts_of(uint64_t number)
{
	return FIXTURE_START_NS + number * NS_PER_US;
}

static struct tcmd_cursor *open_cursor(struct tcmd_reader *reader, unsigned int threads)
{
	struct tcmd_cursor_opts opts = { .size = sizeof(opts), .threads = threads };
	struct tcmd_cursor *cursor;

	assert_ok(tcmd_cursor_open(reader, &opts, &cursor));
	return cursor;
}

static void expect_events(struct tcmd_cursor *cursor, uint64_t first, uint64_t end)
{
	for (uint64_t number = first; number < end; number++) {
		const struct tcmd_record *record = tcmd_cursor_next(cursor);

		assert_non_null(record);
		assert_int_equal(record->ts, ts_of(number));
		assert_int_equal(record->cpu, number % CPUS);
		assert_int_equal(record->ordinal, number / CPUS);
	}
}

static void expect_end(struct tcmd_cursor *cursor)
{
	assert_null(tcmd_cursor_next(cursor));
	assert_ok(tcmd_cursor_error(cursor));
	tcmd_cursor_close(cursor);
}

static void the_tree_finds_the_lowest_stream_with_the_smallest_key(void **state)
{
	uint64_t keys[37], seed = 1;
	struct merge merge;

	assert_true(merge_init(&merge, ARRAY_SIZE(keys)));
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		keys[i] = MERGE_KEY_NONE;
	for (int step = 0; step < 5000; step++) {
		size_t stream = unit_random(&seed) % ARRAY_SIZE(keys), best = 0;

		keys[stream] = MERGE_KEY_NONE - unit_random(&seed) % 8;
		merge_update(&merge, stream, keys[stream]);
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
			best = keys[i] < keys[best] ? i : best;
		assert_int_equal(merge_winner(&merge).key, keys[best]);
		if (keys[best] != MERGE_KEY_NONE)
			assert_int_equal(merge_winner(&merge).stream, best);
	}
	merge_deinit(&merge);
}

static void seeking_goes_both_ways_and_keeps_ordinals(void **state)
{
	struct tcmd_cursor *cursor = open_cursor(((struct setting *)*state)->reader, 3);
	uint64_t seed = 2;

	for (int i = 0; i < 100; i++) {
		uint64_t number = unit_random(&seed) % (EVENTS - 300);

		assert_ok(tcmd_cursor_seek(cursor, ts_of(number) - (uint64_t)i % 2));
		expect_events(cursor, number, number + unit_random(&seed) % 300);
	}
	assert_ok(tcmd_cursor_seek(cursor, ts_of(EVENTS)));
	assert_null(tcmd_cursor_next(cursor));
	assert_ok(tcmd_cursor_seek(cursor, 0));
	expect_events(cursor, 0, EVENTS);
	expect_end(cursor);
}

static void a_stopped_cursor_ends_without_an_error(void **state)
{
	struct tcmd_cursor *cursor = open_cursor(((struct setting *)*state)->reader, 3);

	expect_events(cursor, 0, 10);
	tcmd_cursor_stop(cursor);
	expect_end(cursor);
}

static void a_loss_is_a_record_and_a_mark_on_the_next_event(void **state)
{
	struct setting *setting = *state;
	struct tcmd_cursor_opts opts = { .size = sizeof(opts),
					 .gaps = true,
					 .from_ts = ts_of(EVENTS) };
	struct tcmd_cursor *cursor;
	uint64_t lost;

	fixture_lose(setting->trace, 1, 42);
	fixture_add_marker(setting->trace, 1, ts_of(EVENTS), 7, "after");
	tcmd_reader_close(setting->reader);
	assert_ok(tcmd_reader_open(fixture_write(setting->trace, NULL), NULL, &setting->reader));
	assert_ok(tcmd_cursor_open(setting->reader, &opts, &cursor));
	for (int i = 0; i < 2; i++) {
		const struct tcmd_record *record = tcmd_cursor_next(cursor);

		assert_int_equal(record->kind, i ? TCMD_RECORD_EVENT : TCMD_RECORD_LOSS);
		assert_int_equal(record->lost, 42);
		assert_int_equal(record->ts, ts_of(EVENTS));
	}
	assert_int_equal(tcmd_cursor_losses(cursor, &lost), 1);
	assert_int_equal(lost, 42);
	expect_end(cursor);
}

struct report_job {
	struct tcmd_cursor *cursor;
	pthread_t thread;
	int fd;
	bool ts_diff;
};

static void *run_report(void *argument)
{
	struct report_job *job = argument;
	struct tcmd_report_opts opts = { .size = sizeof(opts), .ts_diff = job->ts_diff };

	return tcmd_report(job->cursor, &opts, job->fd);
}

static void expect_equal_reports(struct tcmd_reader *reader, bool ts_diff)
{
	struct report_job jobs[4];
	struct buf texts[ARRAY_SIZE(jobs)] = {};

	for (unsigned int i = 0; i < ARRAY_SIZE(jobs); i++) {
		jobs[i].cursor = open_cursor(reader, 1 + 3 * i);
		jobs[i].ts_diff = ts_diff;
		jobs[i].fd = memfd_create("report", 0);
		assert_ok(thread_start("report", run_report, &jobs[i], &jobs[i].thread));
	}
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		void *err;

		pthread_join(jobs[i].thread, &err);
		assert_ok(err);
		lseek(jobs[i].fd, 0, SEEK_SET);
		assert_ok(io_read_all(jobs[i].fd, GIB, "report", &texts[i]));
		assert_true(texts[i].len > 80 * EVENTS);
		assert_int_equal(strcmp(buf_str(&texts[i]), buf_str(&texts[0])), 0);
		close(jobs[i].fd);
		tcmd_cursor_close(jobs[i].cursor);
	}
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		buf_deinit(&texts[i]);
}

static void reports_that_share_a_reader_agree_on_any_number_of_threads(void **state)
{
	struct setting *setting = *state;

	expect_equal_reports(setting->reader, true);
	/* These make long runs. */
	for (uint32_t i = 0; i < 4 * EVENTS; i++)
		fixture_add_marker(setting->trace, i % CPUS, ts_of(EVENTS + i),
				   (int32_t)(i / 100 % 3), "run");
	tcmd_reader_close(setting->reader);
	assert_ok(tcmd_reader_open(fixture_write(setting->trace, NULL), NULL, &setting->reader));
	expect_equal_reports(setting->reader, false);
}

/* Lets nothing through until the end, and then only the last record. */
struct last_only {
	struct tcmd_record last;
	size_t pushed;
	bool ready, destroyed;
};

static struct tcmd_error *keep_last(void *context, const struct tcmd_record *record)
{
	struct last_only *stage = context;

	stage->last = *record;
	stage->pushed++;
	return NULL;
}

static const struct tcmd_record *pull_last(void *context)
{
	struct last_only *stage = context;
	bool ready = stage->ready;

	stage->ready = false;
	return ready ? &stage->last : NULL;
}

static struct tcmd_error *release_last(void *context)
{
	((struct last_only *)context)->ready = true;
	return NULL;
}

static void destroy_last(void *context)
{
	((struct last_only *)context)->destroyed = true;
}

static void a_stage_sees_everything_and_decides_what_comes_out(void **state)
{
	struct tcmd_cursor *cursor = open_cursor(((struct setting *)*state)->reader, 2);
	struct last_only context = {};
	struct cursor_stage stage = { &context, keep_last, pull_last, release_last, destroy_last };

	assert_ok(cursor_set_stage(cursor, &stage));
	assert_error(tcmd_cursor_seek(cursor, 0), UNSUPPORTED, "cannot seek");
	expect_events(cursor, EVENTS - 1, EVENTS);
	expect_end(cursor);
	assert_int_equal(context.pushed, EVENTS);
	assert_true(context.destroyed);
}

static struct tcmd_cursor *open_live(struct setting *setting, struct feed **ret)
{
	struct feed_source source = {};
	struct tcmd_cursor *cursor;

	assert_ok(cursor_open_live(setting->reader, NULL, &source, &cursor, ret));
	return cursor;
}

static void push_cpus(struct setting *setting, struct feed *feed, uint32_t first, uint32_t end)
{
	for (uint32_t cpu = first; cpu < end; cpu++) {
		struct dat_pages pages = fixture_pages(setting->trace, 0, cpu);

		assert_ok(feed_push(feed, 0, cpu, pages.data, pages.size));
	}
}

static void a_live_merge_waits_for_the_watermark(void **state)
{
	struct feed *feed;
	struct tcmd_cursor *cursor = open_live(*state, &feed);

	push_cpus(*state, feed, 1, CPUS);
	feed_end_round(feed);
	assert_false(tcmd_cursor_wait(cursor, 1));
	push_cpus(*state, feed, 0, 1);
	feed_advance(feed, ts_of(99));
	expect_events(cursor, 0, 100);
	assert_false(tcmd_cursor_wait(cursor, 0));
	feed_end_round(feed);
	assert_true(tcmd_cursor_wait(cursor, 0));
	expect_events(cursor, 100, EVENTS);
	assert_error(feed_push(feed, 0, CPUS, "", 0), INVALID, "do not fit");
	feed_end(feed, error_new(OS, "the source broke"));
	assert_null(tcmd_cursor_next(cursor));
	assert_error(tcmd_cursor_error(cursor), OS, "the source broke");
	tcmd_cursor_close(cursor);
}

struct flood {
	struct feed *feed;
	struct dat_pages pages;
	size_t copies;
};

static void *push_flood(void *argument)
{
	struct flood *flood = argument;
	struct tcmd_error *err = NULL;

	for (size_t i = 0; !err && i < flood->copies; i++)
		err = feed_push(flood->feed, 0, 0, flood->pages.data, flood->pages.size);
	feed_end(flood->feed, err);
	return NULL;
}

static void a_source_that_never_raises_the_watermark_loses_nothing(void **state)
{
	struct flood flood = { .pages = fixture_pages(((struct setting *)*state)->trace, 0, 0) };
	struct tcmd_cursor *cursor = open_live(*state, &flood.feed);
	size_t count = 0;
	pthread_t thread;

	flood.copies = FEED_QUEUE_BYTES / flood.pages.size + 20;
	assert_ok(thread_start("flood", push_flood, &flood, &thread));
	while (tcmd_cursor_next(cursor))
		count++;
	pthread_join(thread, NULL);
	assert_int_equal(count, flood.copies * EVENTS / CPUS);
	expect_end(cursor);
}

static void a_record_leads_back_to_its_reader(void **state)
{
	struct setting *setting = *state;
	struct tcmd_cursor *cursor = open_cursor(setting->reader, 1);

	assert_ptr_equal(tcmd_buffer_reader(tcmd_cursor_next(cursor)->buffer), setting->reader);
	tcmd_cursor_close(cursor);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_tree_finds_the_lowest_stream_with_the_smallest_key),
		TEST(seeking_goes_both_ways_and_keeps_ordinals),
		TEST(a_record_leads_back_to_its_reader),
		TEST(a_stopped_cursor_ends_without_an_error),
		TEST(a_loss_is_a_record_and_a_mark_on_the_next_event),
		TEST(reports_that_share_a_reader_agree_on_any_number_of_threads),
		TEST(a_stage_sees_everything_and_decides_what_comes_out),
		TEST(a_live_merge_waits_for_the_watermark),
		TEST(a_source_that_never_raises_the_watermark_loses_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: MIT
/* The threaded paths of upstream's API, for the sanitizers; utest/python compares with Debian's. */
#include "support/unit.h"

#include <pthread.h>

#include <trace-cmd/trace-cmd.h>

#include "support/fixture.h"

#define RECORDS 30000

struct walk {
	unsigned long long offsets[RECORDS];
	long count;
	long step;
	struct tracecmd_input *input;
};

static unsigned long long time_of(long number)
{
	return FIXTURE_START_NS + 1000ull * (unsigned long long)number;
}

static int expect_next(struct tracecmd_input *input, struct tep_record *record, int cpu, void *data)
{
	struct walk *walk = data;

	assert_int_equal(record->ts, time_of(walk->count));
	walk->offsets[walk->count] = record->offset;
	walk->count += walk->step;
	return 0;
}

static void *read_at_random(void *data)
{
	const struct walk *walk = data;
	uint64_t seed = 1;

	for (int i = 0; i < 2000; i++) {
		long number = (long)(unit_random(&seed) % RECORDS);
		struct tep_record *record =
			tracecmd_read_at(walk->input, walk->offsets[number], NULL);
		bool right = record && record->ts == time_of(number);

		tracecmd_free_record(record);
		if (!right)
			return NULL;
	}
	return data;
}

static void every_way_of_reading_finds_each_record_across_many_chunks(void **state)
{
	static struct walk walk = { .step = 1 };
	struct fixture *trace = fixture_create(3);
	pthread_t thread;
	void *result;

	trace->chunk_bytes = 4096;
	fixture_add_switches(trace, RECORDS);
	walk.input = tracecmd_open(fixture_write(trace, NULL), TRACECMD_FL_LOAD_NO_PLUGINS);
	assert_int_equal(tracecmd_iterate_events(walk.input, NULL, 0, expect_next, &walk), 0);
	assert_int_equal(walk.count--, RECORDS);
	walk.step = -1;
	assert_int_equal(
		tracecmd_iterate_events_reverse(walk.input, NULL, 0, expect_next, &walk, true), 0);
	assert_true(walk.count == -1);

	assert_int_equal(pthread_create(&thread, NULL, read_at_random, &walk), 0);
	assert_non_null(read_at_random(&walk));
	pthread_join(thread, &result);
	assert_non_null(result);
	tracecmd_close(walk.input);
	fixture_destroy(trace);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_way_of_reading_finds_each_record_across_many_chunks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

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

static int list_times(struct tracecmd_input *input, struct tep_record *record, int cpu, void *data)
{
	*(unsigned int *)data |= 1u << (record->ts - time_of(0)) / 1000;
	return 0;
}

static void a_stack_passes_with_the_event_of_its_own_context(void **state)
{
	enum {
		STACK = 4,
		STEP = 310,
		OTHER,
		IN_IRQ = 0x08
	};
	static const uint8_t flags[] = { 0, IN_IRQ, IN_IRQ, 0, 0, 0 };
	static const uint16_t ids[] = { STEP, OTHER, STACK, STACK, OTHER, STACK };
	struct fixture *trace = fixture_create(1);
	unsigned int passed = 0;

	fixture_define(trace, "ftrace", "kernel_stack", STACK, "", "\"\"");
	fixture_define(trace, "demo", "step", STEP, "", "\"\"");
	fixture_define(trace, "demo", "other", OTHER, "", "\"\"");
	for (long i = 0; i < 6; i++) {
		trace->common_flags = flags[i];
		fixture_add(trace, 0, time_of(i), ids[i], 100, "", 0);
	}

	struct tracecmd_input *input = tracecmd_open(fixture_write(trace, NULL), 0);

	assert_non_null(tracecmd_filter_add(input, "step", false));
	assert_int_equal(tracecmd_iterate_events(input, NULL, 0, list_times, &passed), 0);
	assert_int_equal(passed, 1 << 0 | 1 << 3);
	tracecmd_close(input);
	fixture_destroy(trace);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stack_passes_with_the_event_of_its_own_context),
		cmocka_unit_test(every_way_of_reading_finds_each_record_across_many_chunks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

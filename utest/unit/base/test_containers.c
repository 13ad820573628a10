// SPDX-License-Identifier: MIT
#include "base/arena.h"
#include "base/buf.h"
#include "base/bytes.h"
#include "base/map.h"
#include "base/pool.h"
#include "support/unit.h"

static void map_agrees_with_an_array_under_random_changes(void **state)
{
	cleanup_map struct map map = {};
	uint64_t model[300] = {}, seed = 1;

	for (uint64_t step = 1; step < 50000; step++) {
		size_t slot = unit_random(&seed) % ARRAY_SIZE(model);
		uint64_t key = (uint64_t)slot << (slot % 2 * 40);
		struct map_entry *entry = map_find(&map, key);

		assert_int_equal(entry ? entry->value : 0, model[slot]);
		model[slot] = unit_random(&seed) % 2 ? step : 0;
		if (model[slot])
			map_put(&map, key)->value = step;
		else if (entry)
			map_remove(&map, entry);
	}

	uint64_t difference = 0;

	map_for_each(entry, &map)
		difference += entry->value;
	for (size_t i = 0; i < ARRAY_SIZE(model); i++)
		difference -= model[i];
	assert_int_equal(difference, 0);
}

static void bytes_read_back_in_either_order_and_stop_at_the_end(void **state)
{
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		cleanup_buf struct buf out = {};
		const char *text = NULL;
		uint32_t word = 0;
		uint64_t wide;

		buf_add_uint(&out, 0x01020304, 4, big_endian);
		buf_add(&out, "ab\0cd", 5);
		assert_int_equal(out.data[0], big_endian ? 1 : 4);

		struct bytes in = bytes_over(out.data, out.len, big_endian, "sample");

		assert_true(bytes_u32(&in, &word));
		assert_int_equal(word, 0x01020304);
		assert_false(bytes_u64(&in, &wide));
		assert_true(bytes_cstr(&in, &text));
		assert_string_equal(text, "ab");
		assert_false(bytes_cstr(&in, &text));
		assert_error(bytes_corrupt(&in, "no end"), CORRUPT, "sample, byte 7: no end");
	}
}

static void buf_grows_for_printf_and_remembers_failure(void **state)
{
	cleanup_buf struct buf out = {};

	buf_printf(&out, "%1000d", 7);
	buf_consume(&out, 998);
	assert_string_equal(buf_str(&out), " 7");
	assert_ok(buf_error(&out));
	assert_null(buf_reserve(&out, SIZE_MAX));
	assert_error(buf_error(&out), NOMEM, "out of memory");
}

struct counted_job {
	struct pool_job job;
	unsigned int runs;
	unsigned int worker;
};

static void count_run(struct pool_job *job, unsigned int worker)
{
	struct counted_job *counted = container_of(job, struct counted_job, job);

	counted->runs++;
	counted->worker = worker;
}

static void pool_runs_each_job_once_with_any_thread_count(void **state)
{
	for (unsigned int threads = 0; threads < 4; threads++) {
		struct counted_job jobs[200] = {};
		cleanup_with(pool_destroy) struct pool *pool = NULL;

		assert_ok(pool_create(threads, "test", &pool));
		for (unsigned int round = 1; round <= 5; round++) {
			for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
				jobs[i].job.run = count_run;
				pool_submit(pool, &jobs[i].job);
			}
			for (size_t i = ARRAY_SIZE(jobs); i-- > 0;) {
				pool_wait(pool, &jobs[i].job);
				assert_int_equal(jobs[i].runs, round);
				assert_in_range(jobs[i].worker, 0, threads);
			}
		}
	}
}

static void arena_aligns_objects_among_unpadded_bytes(void **state)
{
	struct arena arena = {};
	uint64_t seed = 1;

	for (int i = 0; i < 5000; i++) {
		size_t size = 1 + unit_random(&seed) % (i % 100 ? 40 : 9000);
		bool is_object = unit_random(&seed) % 2;
		char *memory = (is_object ? arena_alloc : arena_alloc_bytes)(&arena, size);

		assert_false(is_object && (uintptr_t)memory % 8);
		for (size_t at = 0; at < size; at++)
			assert_int_equal(memory[at]++, 0);
	}
	arena_deinit(&arena);
	for (int i = 0; i < 100000; i++)
		assert_non_null(arena_alloc_bytes(&arena, 3));
	assert_in_range(arena.used_bytes, 300000, 310000);
	arena_deinit(&arena);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_agrees_with_an_array_under_random_changes),
		cmocka_unit_test(bytes_read_back_in_either_order_and_stop_at_the_end),
		cmocka_unit_test(buf_grows_for_printf_and_remembers_failure),
		cmocka_unit_test(arena_aligns_objects_among_unpadded_bytes),
		cmocka_unit_test(pool_runs_each_job_once_with_any_thread_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

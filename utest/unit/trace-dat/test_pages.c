// SPDX-License-Identifier: MIT
/* The page decoder, the page builder, and time corrections. */
#include "support/unit.h"
#include "trace-dat/page/builder.h"
#include "trace-dat/meta/clock.h"

static const struct dat_page_format formats[] = {
	{ 4096, 8, false }, { 4096, 4, false }, { 65536, 8, true }, { 512, 4, true }
};

struct expected {
	uint64_t ts;
	uint32_t size;
	int64_t lost;
};

static struct expected next_expected(uint64_t *seed, uint64_t previous_ts)
{
	static const int64_t steps[] = {
		0, 1, 999, DAT_DELTA_MASK, 1 << 27, INT64_C(1) << 45, -500
	};
	static const int64_t losses[20] = { DAT_LOST_UNKNOWN, 1, 4000000000 };

	return (struct expected){
		.ts = previous_ts + (uint64_t)steps[unit_random(seed) % ARRAY_SIZE(steps)],
		.size = 4 * (1 + (uint32_t)(unit_random(seed) % 60)),
		.lost = losses[unit_random(seed) % ARRAY_SIZE(losses)],
	};
}

static void check_round_trip(const struct dat_page_format *format)
{
	struct expected expected = { NS_PER_S };
	struct dat_builder builder;
	uint8_t payload[240];
	uint64_t seed = 1;
	size_t count = 0;

	dat_builder_init(&builder, format);
	for (int i = 0; i < 3000; i++) {
		expected = next_expected(&seed, expected.ts);
		memset(payload, i, sizeof(payload));
		dat_builder_lose(&builder, expected.lost);
		assert_ok(dat_builder_add(&builder, expected.ts, payload, expected.size));
	}
	dat_builder_flush(&builder);
	seed = 1;
	expected.ts = NS_PER_S;
	for (size_t at = 0; at < builder.done_bytes; at += format->page_bytes) {
		struct dat_record record;
		struct dat_page page;

		dat_page_open(&page, format, builder.pages + at);
		for (int64_t lost = page.lost; dat_page_next(&page, &record); lost = 0) {
			expected = next_expected(&seed, expected.ts);
			assert_int_equal(record.ts, expected.ts);
			assert_int_equal(record.size, expected.size);
			assert_int_equal(lost, expected.lost);
			assert_int_equal(record.data[record.size - 1], (uint8_t)count++);
		}
		assert_false(page.damaged);
	}
	assert_int_equal(count, 3000);
	dat_builder_deinit(&builder);
}

static void built_pages_decode_to_the_same_records(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		check_round_trip(&formats[i]);
}

static void a_record_too_large_for_a_page_is_refused(void **state)
{
	static const uint8_t payload[4096];
	struct dat_builder builder;

	dat_builder_init(&builder, &formats[0]);
	assert_ok(dat_builder_add(&builder, 1, payload, 4072));
	assert_error(dat_builder_add(&builder, 1, payload, 4073), LIMIT, "cannot hold");
	dat_builder_deinit(&builder);
}

#define HEAD(type, delta) ((uint32_t)(delta) << 5 | (type))

static struct dat_page page_of(uint8_t data[4096], uint64_t ts, const uint32_t *words, size_t count)
{
	struct dat_page page;

	store_u64(data, ts, false);
	store_u64(data + 8, count * 4, false);
	for (size_t i = 0; i < count; i++)
		store_u32(data + 16 + 4 * i, words[i], false);
	dat_page_open(&page, &formats[0], data);
	return page;
}

static void padding_and_absolute_stamps_move_the_time(void **state)
{
	static const uint32_t words[] = { HEAD(29, 5), 8,	    0,		HEAD(1, 2),
					  1,	       HEAD(31, 7), 3,		HEAD(1, 0),
					  2,	       HEAD(29, 0), HEAD(1, 0), 3 };
	uint64_t top = UINT64_C(1) << 61;
	uint8_t data[4096];
	struct dat_page page = page_of(data, top + 100, words, ARRAY_SIZE(words));
	struct dat_record record;

	assert_true(dat_page_next(&page, &record));
	assert_int_equal(record.ts, top + 107);
	assert_true(dat_page_next(&page, &record));
	assert_int_equal(record.ts, top + (3 << 27) + 7);
	assert_false(dat_page_next(&page, &record));
	assert_false(page.damaged);
}

static void impossible_lengths_are_damage(void **state)
{
	static const uint32_t cases[][3] = { { HEAD(3, 0), 1, 2 },
					     { HEAD(0, 0), 12, 0 },
					     { HEAD(0, 0), UINT32_MAX, 0 },
					     { HEAD(0, 0), 4, 0 },
					     { HEAD(1, 0), 1, HEAD(30, 0) } };
	uint8_t data[4096];
	struct dat_record record;
	struct dat_page page;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		page = page_of(data, 0, cases[i], 3);
		while (dat_page_next(&page, &record))
			assert_int_equal(record.size, 4);
		assert_true(page.damaged);
	}
	store_u64(data + 8, 4081, false);
	dat_page_open(&page, &formats[0], data);
	assert_true(page.damaged);
}

static void corrections_apply_as_shift_then_scale_then_offsets(void **state)
{
	struct dat_shift_sample samples[] = { { 3000, 500, 1 },
					      { 1000, 100, 1 },
					      { 2000, 300, 1 } };
	struct dat_shift_cpu cpu = { samples, ARRAY_SIZE(samples) };
	cleanup_dat_meta struct dat_meta *meta = NULL;
	struct dat_clock clock;

	assert_ok(dat_meta_create(&meta));
	assert_ok(dat_meta_set_time_shift(meta, &(struct dat_time_shift){ 1, true, 1, &cpu }));
	assert_ok(dat_meta_set_tsc2nsec(meta, &(struct dat_tsc2nsec){ 3u << 29, 30, 999 }));
	assert_ok(dat_meta_add_option_text(meta, DAT_OPT_DATE, "0x10"));
	assert_ok(dat_meta_add_option_text(meta, DAT_OPT_OFFSET, "-10"));
	assert_ok(dat_meta_add_option_text(meta, DAT_OPT_OFFSET, "3"));
	assert_ok(dat_clock_init(&clock, meta));
	assert_int_equal(dat_clock_correct(&clock, 0, 1500), (1500 + 200) * 3 / 2 + 16000 - 7);
	assert_int_equal(dat_clock_correct(&clock, 0, 4000), (4000 + 700) * 3 / 2 + 16000 - 7);
	assert_int_equal(dat_clock_correct(&clock, 1, UINT64_C(1) << 62),
			 (UINT64_C(3) << 61) + 16000 - 7);
	dat_clock_deinit(&clock);
}

static void malformed_options_are_refused(void **state)
{
	static const uint16_t ids[] = { DAT_OPT_DATE,	  DAT_OPT_TRACEID, DAT_OPT_TIME_SHIFT,
					DAT_OPT_TSC2NSEC, DAT_OPT_GUEST,   DAT_OPT_KALLSYMS };
	cleanup_dat_meta struct dat_meta *meta = NULL;

	assert_ok(dat_meta_create(&meta));
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		assert_error(dat_meta_add_option_text(meta, ids[i], "junk"), CORRUPT, "malformed");
	assert_int_equal(meta->option_count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(built_pages_decode_to_the_same_records),
		cmocka_unit_test(a_record_too_large_for_a_page_is_refused),
		cmocka_unit_test(padding_and_absolute_stamps_move_the_time),
		cmocka_unit_test(impossible_lengths_are_damage),
		cmocka_unit_test(corrections_apply_as_shift_then_scale_then_offsets),
		cmocka_unit_test(malformed_options_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: MIT
/* Dropping records while their pages are summarised. */
#include "base/buf.h"
#include "base/cleanup.h"
#include "support/unit.h"
#include "trace-dat/page/builder.h"
#include "trace-dat/page/chunk.h"

#define RECORDS 20000
#define UNWANTED_PID 7
#define LOOKALIKE_PID (UNWANTED_PID + 65536)
#define UNWANTED_ID 9

static bool keeps(const void *context, const struct dat_page_format *format,
		  const struct dat_record *record)
{
	return dat_record_pid(record, format->big_endian) != UNWANTED_PID;
}

/* @all gets every record and loss, and @wanted the same without the unwanted task's records. */
static void build(struct dat_builder *all, struct dat_builder *wanted, uint64_t seed)
{
	bool big_endian = all->format.big_endian;
	uint32_t pid = 1;

	for (uint64_t i = 0, ts = 1000; i < RECORDS; i++) {
		static const uint32_t pids[] = { 1, 2, UNWANTED_PID, LOOKALIKE_PID };
		uint32_t size = 8 + 4 * (uint32_t)(unit_random(&seed) % 32);
		uint8_t data[160] = {};

		if (unit_random(&seed) % (i < RECORDS / 2 ? 3 : 200) == 0)
			pid = pids[unit_random(&seed) % ARRAY_SIZE(pids)];
		if (unit_random(&seed) % 500 == 0)
			dat_builder_lose(all, 3);
		ts += unit_random(&seed) % (i % 100 ? 1000 : UINT32_MAX);
		store_uint(data, pid == UNWANTED_PID ? UNWANTED_ID : 1 + i % 3, 2, big_endian);
		store_u32(data + DAT_PID_OFFSET, pid, big_endian);
		assert_ok(dat_builder_add(all, ts, data, size));
		if (pid != UNWANTED_PID)
			assert_ok(dat_builder_add(wanted, ts, data, size));
	}
	dat_builder_flush(all);
	dat_builder_flush(wanted);
}

static struct dat_pages pages_of(const struct dat_builder *builder)
{
	return (struct dat_pages){ .format = builder->format,
				   .data = builder->pages,
				   .size = builder->done_bytes };
}

/* Return: the number of records, whose times and payloads are appended to @out. */
static uint32_t list(const struct dat_builder *builder, struct buf *out)
{
	uint32_t records = 0;

	for (size_t at = 0; at < builder->done_bytes; at += builder->format.page_bytes) {
		struct dat_page page;
		struct dat_record record;

		dat_page_open(&page, &builder->format, builder->pages + at);
		for (; dat_page_next(&page, &record); records++) {
			buf_add(out, &record.ts, sizeof(record.ts));
			buf_add(out, record.data, record.size);
		}
	}
	return records;
}

static void only_the_unwanted_records_go(void **state)
{
	static struct dat_unwanted unwanted = { .suspect_pids[UNWANTED_PID] = true,
						.keeps = keeps };

	for (uint64_t seed = 1; seed <= 8; seed++) {
		struct dat_page_format format = { 4096, seed & 1 ? 8 : 4, seed & 2 };
		cleanup_dat_codec struct dat_codec *codec = NULL;
		cleanup_buf struct buf found = {}, expected = {};
		struct dat_builder all, wanted;
		struct dat_summary before, after;

		dat_builder_init(&all, &format);
		dat_builder_init(&wanted, &format);
		build(&all, &wanted, seed);

		struct dat_pages pages = pages_of(&all);

		assert_ok(dat_codec_create(0, &codec));
		assert_true(dat_summarise(codec, &pages, &before));
		assert_true(dat_summarise_without(codec, &pages, &unwanted, &after));
		assert_true(after.records < before.records && before.lost);
		assert_int_equal(after.records, list(&wanted, &expected));
		assert_int_equal(after.records, list(&all, &found));
		assert_int_equal(found.len, expected.len);
		assert_memory_equal(found.data, expected.data, found.len);
		assert_int_equal(after.lost, before.lost);
		assert_int_equal(after.loss_marks, before.loss_marks);
		assert_int_equal(after.id_count, before.id_count - 1);
		dat_builder_deinit(&all);
		dat_builder_deinit(&wanted);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(only_the_unwanted_records_go) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}

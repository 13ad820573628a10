// SPDX-License-Identifier: MIT
/* Chunks that were stored in a hurry, and what the closing copy makes of them. */
#include <stdio.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "support/fixture.h"
#include "support/unit.h"
#include "trace-dat/page/codec.h"

#define CPUS 3
#define CHUNK_BYTES (32 * KIB)

static struct fixture *varied_trace(uint64_t seed)
{
	struct fixture *trace = fixture_create(CPUS);

	for (uint64_t i = 0, ts = FIXTURE_START_NS; i < 20000; i++)
		fixture_add_switch(trace, i % CPUS, ts += unit_random(&seed) % 5000,
				   (int32_t)(unit_random(&seed) % 500),
				   (int32_t)(unit_random(&seed) % 500));
	return trace;
}

/* Makes drafts of about @percent of the chunks. Return: the size of the linked file. */
static uint64_t record(struct fixture *trace, unsigned int percent, struct dat_storage storage,
		       struct buf *stored)
{
	cleanup_dat_codec struct dat_codec *codec = NULL;
	cleanup_dat_writer struct dat_writer *writer = NULL;
	uint64_t seed = percent;

	assert_ok(dat_codec_create(storage.level, &codec));
	assert_ok(dat_writer_create(trace->path, trace->meta, DAT_WRITER_NO_SYNC, &writer));
	for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
		const struct dat_pages all = fixture_pages(trace, 0, cpu);

		for (size_t at = 0; at < all.size; at += CHUNK_BYTES) {
			bool draft = unit_random(&seed) % 100 < percent;
			struct dat_pages pages = all;
			struct dat_packed view;

			pages.data = (const char *)all.data + at;
			pages.size = MIN(all.size - at, CHUNK_BYTES);
			assert_true(dat_summarise(codec, &pages, &view.summary));
			assert_ok(dat_pack_view(codec, &pages, draft, &view));
			assert_int_equal(dat_is_draft(view.data, view.packed_bytes), draft);
			assert_ok(dat_writer_append(writer, &view));
		}
	}
	assert_ok(dat_writer_finish(writer, NULL));
	assert_ok(dat_writer_store(writer, &storage));
	assert_ok(io_read_file(trace->path, 16 * MIB, stored));
	assert_int_equal(remove(trace->path), 0);
	return dat_writer_bytes(writer);
}

static void drafts_leave_no_mark_on_the_finished_file(void **state)
{
	static const struct dat_storage forms[] = {
		{},
		{ .level = 5, .threads = 3 },
		{ .compression = DAT_COMPRESSION_NONE },
		{ .version = 6 },
	};
	struct fixture *trace = varied_trace(1);

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		cleanup_buf struct buf proper = {};
		uint64_t proper_bytes = record(trace, 0, forms[i], &proper);

		for (unsigned int percent = 50; percent <= 100; percent += 50) {
			cleanup_buf struct buf drafted = {};

			assert_true(record(trace, percent, forms[i], &drafted) >
				    proper_bytes * 3 / 2);
			assert_int_equal(drafted.len, proper.len);
			assert_memory_equal(drafted.data, proper.data, proper.len);
		}
	}
	fixture_destroy(trace);
}

static void pages_that_repeat_themselves_are_compressed_even_as_drafts(void **state)
{
	cleanup_dat_codec struct dat_codec *codec = NULL;
	cleanup_free char *pages = calloc(1, CHUNK_BYTES);

	for (size_t i = 0; i < CHUNK_BYTES; i++)
		pages[i] = (char)(i % 96);
	assert_ok(dat_codec_create(0, &codec));
	for (int round = 0; round < 3; round++) {
		cleanup_buf struct buf frame = {};

		assert_ok(dat_compress_draft(codec, pages, CHUNK_BYTES, &frame));
		assert_true(frame.len < CHUNK_BYTES / 16);
	}
}

static void pages_that_nearly_repeat_themselves_are_packed_only_once(void **state)
{
	static char pages[DAT_CHUNK_BYTES];
	uint64_t seed = 1;

	for (size_t i = 0; i < sizeof(pages); i++)
		pages[i] = (char)(i % 256 ? i % 96 : unit_random(&seed));
	/* A level that the user chose may take any time. */
	for (int level = 0; level <= 9; level += 9) {
		cleanup_dat_codec struct dat_codec *codec = NULL;

		assert_ok(dat_codec_create(level, &codec));
		for (int round = 0; round < 3; round++) {
			cleanup_buf struct buf frame = {};

			assert_ok(dat_compress_draft(codec, pages, sizeof(pages), &frame));
			assert_int_equal(dat_is_draft(frame.data, frame.len), level || !round);
		}
	}
}

static void equal_chunks_do_not_take_turns_at_being_drafts(void **state)
{
	static char pages[DAT_CHUNK_BYTES];
	uint64_t seed = 1;

	/* Their frames range from above the size that counts as tiny to below it. */
	for (size_t apart = 100; apart < 1000; apart += 11) {
		cleanup_dat_codec struct dat_codec *codec = NULL;
		bool is_draft[3];

		for (size_t i = 0; i < sizeof(pages); i++)
			pages[i] = (char)(i % apart ? i % 96 : 100 + unit_random(&seed) % 4);
		assert_ok(dat_codec_create(0, &codec));
		for (size_t round = 0; round < ARRAY_SIZE(is_draft); round++) {
			cleanup_buf struct buf frame = {};

			assert_ok(dat_compress_draft(codec, pages, sizeof(pages), &frame));
			is_draft[round] = dat_is_draft(frame.data, frame.len);
		}
		assert_int_equal(is_draft[1], is_draft[2]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(drafts_leave_no_mark_on_the_finished_file),
		cmocka_unit_test(pages_that_repeat_themselves_are_compressed_even_as_drafts),
		cmocka_unit_test(pages_that_nearly_repeat_themselves_are_packed_only_once),
		cmocka_unit_test(equal_chunks_do_not_take_turns_at_being_drafts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

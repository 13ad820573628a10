// SPDX-License-Identifier: MIT
/* Whatever the decoder finds in pages lies inside them, and survives being packed again. */
#include <assert.h>

#include "base/cleanup.h"
#include "fuzz/fuzz.h"
#include "trace-dat/page/builder.h"

#define PAGE_BYTES 256

static void check_repacking(const struct dat_page_format *format, const uint8_t *data)
{
	struct dat_page_format roomy = { 4 * PAGE_BYTES, format->long_bytes, format->big_endian };
	struct dat_record record, copy;
	struct dat_page page, again = {};
	struct dat_builder builder;
	size_t at = 0;

	dat_builder_init(&builder, &roomy);
	for (dat_page_open(&page, format, data); dat_page_next(&page, &record);) {
		assert(record.data > data && record.data + record.size <= data + PAGE_BYTES);

		struct tcmd_error *err =
			dat_builder_add(&builder, record.ts, record.data, record.size);

		assert(!err);
	}
	dat_builder_flush(&builder);
	for (dat_page_open(&page, format, data); dat_page_next(&page, &record);) {
		for (; !dat_page_next(&again, &copy); at += roomy.page_bytes) {
			assert(!again.damaged && at < builder.done_bytes);
			dat_page_open(&again, &roomy, builder.pages + at);
		}
		assert(copy.ts == record.ts && copy.size == record.size);
		assert(memcmp(copy.data, record.data, record.size) == 0);
	}
	dat_builder_deinit(&builder);
}

/* The first byte picks the byte order and the word size. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (size_t at = 1; at + PAGE_BYTES <= size; at += PAGE_BYTES) {
		struct dat_page_format format = { PAGE_BYTES, *data & 2 ? 4 : 8, *data & 1 };
		cleanup_free uint8_t *page = malloc(PAGE_BYTES);

		check_repacking(&format, memcpy(page, data + at, PAGE_BYTES));
	}
	return 0;
}

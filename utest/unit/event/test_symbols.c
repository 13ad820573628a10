// SPDX-License-Identifier: MIT
#include "support/unit.h"

#include <event-parse.h>
#include <inttypes.h>

#include "base/buf.h"
#include "event/printk.h"
#include "event/symbols.h"
#include "trace-dat/meta/modules.h"

#define BASE 0xffffffff81abcd00ull

static void assert_name(const struct symbol *symbol, const char *name)
{
	assert_int_equal(symbol->name_length, strlen(name));
	assert_memory_equal(symbol->name, name, symbol->name_length);
}

static void symbols_have_sizes_and_modules(void **state)
{
	static const char text[] = "0000000000000010 A absolute\n"
				   "ffffffff81000000 T _text\n"
				   "ffffffff81000000 T _stext\n"
				   "ffffffff81000008 t $x\n"
				   "FFFFFFFF81000040 t helper\n"
				   "ffffffffc0001000 t late\t[xfs]\n"
				   "ffffffffc0000000 t early\t[xfs]\n"
				   "ffffffffc000200g t malformed\n"
				   "ffffffffc0003000 t ignored\n";
	struct symbol_table *table = symbols_create(text, strlen(text));
	struct symbol symbol;

	assert_int_equal(symbols_count(table), 5);
	assert_false(symbols_find(table, 0x10, &symbol));
	assert_true(symbols_find_first(table, 0xffffffff81000010, &symbol));
	assert_name(&symbol, "_text");
	assert_int_equal(symbol.size, 0x40);
	assert_null(symbol.module);

	assert_true(symbols_find(table, 0xffffffffc0000fff, &symbol));
	assert_name(&symbol, "early");
	assert_int_equal(symbol.module_length, 3);
	assert_memory_equal(symbol.module, "xfs", 3);
	assert_false(symbols_find(table, 0xffffffffc0001001, &symbol));

	assert_true(symbols_find_name(table, "late", &symbol));
	assert_int_equal(symbol.address, 0xffffffffc0001000);
	assert_false(symbols_find_name(table, "lat", &symbol));
	symbols_destroy(table);
}

static void an_address_that_no_symbol_covers_has_no_name(void **state)
{
	static const char text[] = "0000000000034000 D __per_cpu_end\n"
				   "ffffffff81000000 T _stext\n"
				   "ffffffff83000010 B _end\n"
				   "ffffffffc0000000 t long_one\t[a]\n"
				   "ffffffffc0002800 t last\t[a]\n"
				   "ffffffffc0008000 d data\t[a]\n"
				   "ffffffffc0010000 r constant\t[a]\n"
				   "ffffffffc0020000 t other\t[b]\n";
	static const uint64_t covered[] = { 0xffffffff82000000, 0xffffffffc00027ff,
					    0xffffffffc0002fff, 0xffffffffc0008010 };
	static const uint64_t bare[] = { 0x7f0000000000, 0xffffffffa0000000, 0xffffffffc0003000,
					 0xffffffffc0009000, 0xffffffffc0011000 };
	struct symbol_table *table = symbols_create(text, strlen(text));
	struct symbol symbol;

	for (size_t i = 0; i < ARRAY_SIZE(covered); i++)
		assert_true(symbols_find(table, covered[i], &symbol));
	for (size_t i = 0; i < ARRAY_SIZE(bare); i++)
		assert_false(symbols_find(table, bare[i], &symbol));
	symbols_destroy(table);
}

static void update(struct symbol_table *table, const struct dat_module_span *spans, size_t count)
{
	cleanup_dat_meta struct dat_meta *meta = NULL;
	cleanup_buf struct buf blob = {};

	for (size_t i = 0; i < count; i++)
		dat_module_span_encode(&spans[i], &blob);
	assert_null(dat_meta_create(&meta));
	assert_null(dat_meta_set_blob(meta, DAT_MODULES_TAG, blob.data, blob.len));
	assert_true(symbols_update_modules(table, meta));
}

static void assert_name_at(const struct symbol_table *table, uint64_t address, uint64_t ts,
			   const char *name)
{
	struct symbol symbol;

	assert_int_equal(symbols_find_at(table, address, ts, &symbol), name != NULL);
	if (name)
		assert_name(&symbol, name);
}

static void an_address_of_two_modules_is_named_only_when_the_time_decides(void **state)
{
	static const char text[] =
		"c0001000 t old\t[a]\nc0009000 t stays\t[s]\nc0009100 t end\t[s]\n";
	static const struct dat_module_span spans[] = {
		{ 0, 200, 0, 0, "c0001000 t old\t[a]\n" },
		{ 150, DAT_TO_THE_END, 0, 0, "c0001008 t new\t[b]\nc0002000 t alone\t[b]\n" },
		{ 300, 400, 0, UINT64_MAX, "" },
	};
	struct symbol_table *table = symbols_create(text, strlen(text));

	update(table, spans, 2);
	update(table, spans, 2);
	assert_int_equal(symbols_version(table), 1);
	assert_name_at(table, 0xc0001010, 149, "old");
	assert_name_at(table, 0xc0001010, 150, NULL);
	assert_name_at(table, 0xc0001010, 200, "new");
	assert_name_at(table, 0xc0001010, SYMBOLS_ANY_TIME, NULL);
	assert_name_at(table, 0xc0001000, 200, NULL);
	assert_name_at(table, 0xc0002010, 149, NULL);
	assert_name_at(table, 0xc0002010, SYMBOLS_ANY_TIME, "alone");

	update(table, spans, 3);
	assert_int_equal(symbols_version(table), 2);
	assert_name_at(table, 0xc0002010, 350, NULL);
	assert_name_at(table, 0xc0002010, 400, "alone");
	assert_name_at(table, 0xc0009010, 350, "stays");
	symbols_destroy(table);
}

static void every_address_resolves_as_in_libtraceevent_aliases_included(void **state)
{
	cleanup_buf struct buf text = {};
	struct tep_handle *tep = tep_alloc();
	uint64_t seed = 1;

	for (uint64_t i = 0; i < 3000; i++) {
		uint64_t offset = i < 2000 ? i / 3 * 8 : unit_random(&seed) % 1000 * 8;

		buf_printf(&text, "%016" PRIx64 " t name%" PRIu64 "\n", (uint64_t)BASE + offset, i);
	}
	assert_int_equal(tep_parse_kallsyms(tep, buf_str(&text)), 0);

	struct symbol_table *table = symbols_create(text.data, text.len);

	for (uint64_t address = BASE - 4; address < BASE + 8100; address += 2) {
		const char *expected = tep_find_function(tep, address);
		struct symbol symbol;

		assert_int_equal(symbols_find(table, address, &symbol), expected != NULL);
		if (expected)
			assert_name(&symbol, expected);
	}
	symbols_destroy(table);
	tep_free(tep);
}

static void printk_formats_are_found_by_address_and_decoded(void **state)
{
	static const char text[] = "0xc020 : \"say \\\"%s\\\"\\t\\x\\n\"\n"
				   "not a format\n"
				   "0xc010 : \"first\"\n"
				   "0xc010 : \"second\"\n"
				   "0xc030 : \"\"";
	struct printk_table *table = printk_create(text, strlen(text));

	assert_int_equal(printk_count(table), 3);
	assert_string_equal(printk_find(table, 0xc010)->text, "first");
	assert_string_equal(printk_find(table, 0xc020)->text, "say \"%s\"\t\\x\n");
	assert_string_equal(printk_find(table, 0xc020)->escaped, "say \\\"%s\\\"\\t\\x\\n");
	assert_int_equal(printk_find(table, 0xc030)->length, 0);
	assert_null(printk_find(table, 0xc011));
	printk_destroy(table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_have_sizes_and_modules),
		cmocka_unit_test(an_address_that_no_symbol_covers_has_no_name),
		cmocka_unit_test(an_address_of_two_modules_is_named_only_when_the_time_decides),
		cmocka_unit_test(every_address_resolves_as_in_libtraceevent_aliases_included),
		cmocka_unit_test(printk_formats_are_found_by_address_and_decoded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

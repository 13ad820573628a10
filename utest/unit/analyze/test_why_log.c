// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "analyze/why/log.h"
#include "support/unit.h"

#define IN_MEMORY (LOG_MEMORY_BLOCKS * LOG_BLOCK_ENTRIES)
#define ENTRIES (IN_MEMORY + 2 * LOG_CACHED_BLOCKS * LOG_BLOCK_ENTRIES + 5)

static void entries_come_back_from_the_file(void **state)
{
	struct log log = {};
	uint32_t wrong = 0;

	for (uint32_t i = 1; i <= ENTRIES; i++)
		wrong += log_add(&log, &(struct log_entry){ .task = i }) != i;
	assert_true(log.has_file);
	for (uint32_t i = ENTRIES; i; i--)
		wrong += log_get(&log, i).task != i;
	assert_int_equal(wrong, 0);
	assert_null(log.error);
	log_deinit(&log);
}

static void only_a_long_log_needs_a_folder(void **state)
{
	struct log log = {};

	setenv("TMPDIR", "/absent", 1);
	while (log_add(&log, &(struct log_entry){}))
		;
	unsetenv("TMPDIR");
	assert_int_equal(log.count, IN_MEMORY);
	assert_non_null(strstr(tcmd_error_message(log.error), "/absent"));
	log_deinit(&log);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(entries_come_back_from_the_file),
		cmocka_unit_test(only_a_long_log_needs_a_folder),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: MIT
#include "base/opts.h"
#include "base/util.h"
#include "private/parse.h"
#include "support/unit.h"

static uint64_t size_of(const char *text)
{
	uint64_t bytes = 0;

	assert_ok(tcmd_parse_size(text, KIB, &bytes));
	return bytes;
}

static uint64_t duration_of(const char *text)
{
	uint64_t ns = 0;

	assert_ok(tcmd_parse_duration(text, NS_PER_S, &ns));
	return ns;
}

static void sizes_take_units_and_a_bare_number_keeps_its_own(void **state)
{
	assert_int_equal(size_of("10"), 10 * KIB);
	assert_int_equal(size_of("10M"), 10 * MIB);
	assert_int_equal(size_of(" 10 mb "), 10 * MIB);
	assert_int_equal(size_of("1.5GiB"), 1536 * MIB);
	assert_int_equal(size_of("7B"), 7);
}

static void durations_are_exact_to_the_nanosecond(void **state)
{
	assert_int_equal(duration_of("1798182123.123456789"), 1798182123123456789ULL);
	assert_int_equal(duration_of(".5ms"), 500 * NS_PER_US);
	assert_int_equal(duration_of("2min"), 120 * NS_PER_S);
	assert_int_equal(duration_of("18446744073709551615ns"), UINT64_MAX);
}

static void malformed_quantities_are_refused(void **state)
{
	static const char *const malformed[] = {
		"", ".", "M", "-1", "1,5M", "1e3", "1.2.3", "1Mx"
	};
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_error(tcmd_parse_size(malformed[i], 1, &value), INVALID, "is not a size");
	assert_error(tcmd_parse_size("99999999T", 1, &value), INVALID, "too large");
	assert_error(tcmd_parse_duration("18446744073709551616", 1, &value), INVALID, "too large");
}

static void numbers_are_decimal_or_hex_and_within_bounds(void **state)
{
	int64_t value;

	assert_ok(tcmd_parse_int("010", 0, 99, &value));
	assert_int_equal(value, 10);
	assert_ok(tcmd_parse_int("-0x10", -99, 99, &value));
	assert_int_equal(value, -16);
	assert_error(tcmd_parse_int("100", 0, 99, &value), INVALID, "between 0 and 99");
	assert_error(tcmd_parse_int("1x", 0, 99, &value), INVALID, "not a whole number");
}

static void assert_hint(const char *wanted, const char *hint)
{
	static const char *const names[] = { "vfs_readv", "vfs_read", "sched_switch", "irq" };
	struct tcmd_nearest nearest = { .wanted = wanted };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		tcmd_nearest_offer(&nearest, names[i]);
	assert_string_equal(tcmd_nearest_hint(&nearest), hint);
}

static void only_the_nearest_names_are_suggested(void **state)
{
	assert_hint("vfs_raed", "; did you mean 'vfs_read'?");
	assert_hint("vfs_readx", "; did you mean 'vfs_readv' or 'vfs_read'?");
	assert_hint("switch", "; did you mean 'sched_switch'?");
	assert_hint("kmalloc", "");
}

static void options_from_older_and_newer_programs_load(void **state)
{
	struct {
		size_t size, first, second;
	} ours, theirs = { 2 * sizeof(size_t), 1, 2 };

	assert_ok(opts_load(&ours, sizeof(ours), &theirs));
	assert_int_equal(ours.first, 1);
	assert_int_equal(ours.second, 0);

	theirs.size = sizeof(theirs);
	assert_error(opts_load(&ours, 2 * sizeof(size_t), &theirs), UNSUPPORTED, "lacks");
	theirs.second = 0;
	assert_ok(opts_load(&ours, 2 * sizeof(size_t), &theirs));
	theirs.size = 0;
	assert_error(opts_load(&ours, sizeof(ours), &theirs), INVALID, "size");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_take_units_and_a_bare_number_keeps_its_own),
		cmocka_unit_test(durations_are_exact_to_the_nanosecond),
		cmocka_unit_test(malformed_quantities_are_refused),
		cmocka_unit_test(numbers_are_decimal_or_hex_and_within_bounds),
		cmocka_unit_test(only_the_nearest_names_are_suggested),
		cmocka_unit_test(options_from_older_and_newer_programs_load),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

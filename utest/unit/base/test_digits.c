// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "base/digits.h"
#include "support/unit.h"

static void assert_as_printf(uint64_t value, int width)
{
	cleanup_buf struct buf ours = {};
	char expected[128];

	buf_add_unsigned(&ours, value);
	buf_add_char(&ours, ' ');
	buf_add_signed(&ours, (int64_t)value);
	buf_add_char(&ours, ' ');
	buf_add_zero_padded(&ours, value, (unsigned int)width);
	buf_add_hex(&ours, " 0x", value, (unsigned int)width);
	snprintf(expected, sizeof(expected), "%" PRIu64 " %" PRId64 " %0*" PRIu64 " 0x%0*" PRIx64,
		 value, (int64_t)value, width, value, width, value);
	assert_string_equal(buf_str(&ours), expected);
}

static void numbers_read_as_printf_writes_them(void **state)
{
	uint64_t seed = 1;

	for (uint64_t value = 0; value <= 10000; value++)
		assert_as_printf(value, 1 + (int)(value % 16));
	for (uint64_t power = 1, digits = 1; digits <= 20; digits++, power *= 10) {
		for (int width = 1; width <= 16; width++) {
			assert_as_printf(power - 1, width);
			assert_as_printf(power, width);
			assert_as_printf(-power, width);
		}
	}
	assert_as_printf((uint64_t)INT64_MIN, 1);
	for (int i = 0; i < 20000; i++)
		assert_as_printf((unit_random(&seed) << 32 ^ unit_random(&seed)) >> i % 64,
				 1 + i / 64 % 16);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_read_as_printf_writes_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: MIT
#include "base/digits.h"

/* clang-format off */
/* A macro cannot use itself, so each place has its own. */
#define ONES(s) s "0" s "1" s "2" s "3" s "4" s "5" s "6" s "7" s "8" s "9"
#define TENS(s) ONES(s "0") ONES(s "1") ONES(s "2") ONES(s "3") ONES(s "4") \
		ONES(s "5") ONES(s "6") ONES(s "7") ONES(s "8") ONES(s "9")
#define HUNDREDS(s) TENS(s "0") TENS(s "1") TENS(s "2") TENS(s "3") TENS(s "4") \
		    TENS(s "5") TENS(s "6") TENS(s "7") TENS(s "8") TENS(s "9")

const char digits_fours[] = HUNDREDS("0") HUNDREDS("1") HUNDREDS("2") HUNDREDS("3") HUNDREDS("4")
			    HUNDREDS("5") HUNDREDS("6") HUNDREDS("7") HUNDREDS("8") HUNDREDS("9");
/* clang-format on */

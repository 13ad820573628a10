// SPDX-License-Identifier: MIT
#include "support/unit.h"

#include <string.h>

void unit_expect_error(struct tcmd_error *err, int kind, const char *words, const char *file,
		       int line)
{
	int found_kind = err ? (int)tcmd_error_kind(err) : 0;
	const char *message = err ? tcmd_error_message(err) : "success";
	bool as_expected = found_kind == kind && (!words || strstr(message, words));

	if (!as_expected)
		print_error("expected kind %d \"%s\", got kind %d \"%s\"\n", kind,
			    words ? words : "", found_kind, message);
	tcmd_error_destroy(err);
	if (!as_expected)
		_fail(file, line);
}

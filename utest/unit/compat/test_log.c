// SPDX-License-Identifier: MIT
/* What upstream's API writes to standard error. */
#include "support/unit.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include <trace-cmd/trace-cmd.h>

static void open_a_missing_file(char *said, size_t size)
{
	int saved = dup(STDERR_FILENO), log = memfd_create("log", 0);

	dup2(log, STDERR_FILENO);

	struct tracecmd_input *input = tracecmd_open("/nonexistent/trace.dat", 0);
	int errnum = errno;

	dup2(saved, STDERR_FILENO);
	memset(said, 0, size);
	assert_true(pread(log, said, size - 1, 0) >= 0);
	close(saved);
	close(log);
	assert_null(input);
	assert_int_equal(errnum, ENOENT);
}

static void a_failure_is_printed_only_when_asked_for(void **state)
{
	char said[256];

	open_a_missing_file(said, sizeof(said));
	assert_string_equal(said, "");

	tracecmd_set_loglevel(TEP_LOG_ALL);
	open_a_missing_file(said, sizeof(said));
	assert_ptr_equal(strstr(said, "libtracecmd: "), said);
	assert_non_null(strstr(said, "/nonexistent/trace.dat"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_failure_is_printed_only_when_asked_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: MIT
/*
 * A line of options with ';' between them, and then a trace, for everything that stands on the
 * model. The trace has no checksums, so that changes reach its records and blobs.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include <tracereel/export.h>
#include <tracereel/report.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/list.h"
#include "fuzz/fuzz.h"

#define MAX_OPTIONS 8

/* The first word names an analysis, "calls", "diff" or the number of an export format. */
static struct tcmd_error *answer(struct tcmd_cursor **cursors, const char *const *words, int out)
{
	const struct tcmd_report_opts calls = { sizeof(calls), .calls = true };
	const struct tcmd_export_opts export = { sizeof(export), .format = *words[0] - '0' };
	struct tcmd_result *result = NULL;

	if (str_equal(words[0], "calls"))
		return tcmd_report(cursors[0], &calls, out);
	if (export.format <= TCMD_EXPORT_SVG)
		return tcmd_export_fd(cursors[0], &export, out);

	struct tcmd_error *err = str_equal(words[0], "diff") ?
					 tcmd_diff(cursors[0], cursors[1], words + 1, &result) :
					 tcmd_analyze(cursors[0], words[0], words + 1, &result);

	err = err ?: tcmd_result_write(result, NULL, out);
	tcmd_result_destroy(result);
	return err;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct tcmd_cursor_opts opts = { sizeof(opts), .threads = 1, .gaps = true };
	const uint8_t *end = memchr(data, '\n', size);
	cleanup_free char *line = end ? strndup((const char *)data, (size_t)(end - data)) : NULL;
	cleanup_close int in = memfd_create("fuzz", MFD_CLOEXEC);
	cleanup_close int out = open("/dev/null", O_WRONLY | O_CLOEXEC);
	const char *words[MAX_OPTIONS + 1] = {};
	struct tcmd_cursor *cursors[2] = {};
	struct tcmd_reader *reader = NULL;
	char path[32], *rest = line;

	for (size_t i = 0; i < MAX_OPTIONS; i++)
		words[i] = list_next(&rest, ";");
	if (!words[0])
		return 0;
	if (io_write(in, end + 1, (size_t)(data + size - end - 1), "the input"))
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", in);

	struct tcmd_error *err = tcmd_reader_open(path, NULL, &reader);

	for (size_t i = 0; i < ARRAY_SIZE(cursors); i++)
		err = err ?: tcmd_cursor_open(reader, &opts, &cursors[i]);
	tcmd_error_destroy(err ?: answer(cursors, words, out));
	for (size_t i = 0; i < ARRAY_SIZE(cursors); i++)
		tcmd_cursor_close(cursors[i]);
	tcmd_reader_close(reader);
	return 0;
}

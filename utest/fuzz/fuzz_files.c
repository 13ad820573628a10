// SPDX-License-Identifier: MIT
/*
 * A file, perhaps packed, for the reports and the edits. The seeds have no checksums, so that changes
 * reach their records, their BTF, the symbols of earlier boots, and the blobs.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include <tracereel/edit.h>
#include <tracereel/filter.h>
#include <tracereel/report.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "fuzz/fuzz.h"
#include "private/filter.h"

#define NOWHERE "/dev/null"
/* Enough for long runs. */
#define MANY_THREADS 8

static struct tcmd_error *report(const char *path, enum tcmd_report_format format,
				 unsigned int threads)
{
	const struct tcmd_cursor_opts choice = { sizeof(choice), .threads = threads, .gaps = true };
	const struct tcmd_report_opts opts = { sizeof(opts), .format = format };
	cleanup_close int out = open(NOWHERE, O_WRONLY | O_CLOEXEC);
	struct tcmd_reader *reader = NULL;
	struct tcmd_cursor *cursor = NULL;
	struct tcmd_error *err = tcmd_reader_open(path, NULL, &reader);

	err = err ?: tcmd_cursor_open(reader, &choice, &cursor);
	err = err ?: tcmd_report(cursor, &opts, out);
	tcmd_cursor_close(cursor);
	tcmd_reader_close(reader);
	return err;
}

static struct tcmd_error *split(const char *path)
{
	struct tcmd_filter *filter = NULL;
	struct tcmd_error *err =
		tcmd_filter_create(&filter) ?: tcmd_filter_add_pids(filter, "0", true);
	const struct tcmd_split_opts opts = { sizeof(opts), .filter = filter };

	err = err ?: tcmd_split(path, NOWHERE, &opts, NULL);
	tcmd_filter_destroy(filter);
	return err;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_close int in = memfd_create("fuzz", MFD_CLOEXEC);
	char path[32];

	if (io_write(in, data, size, "the input"))
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", in);
	tcmd_error_destroy(report(path, TCMD_REPORT_TEXT, 1));
	tcmd_error_destroy(report(path, TCMD_REPORT_JSON, MANY_THREADS));
	tcmd_error_destroy(split(path));
	tcmd_error_destroy(tcmd_redact(path, NOWHERE, NULL));
	tcmd_error_destroy(tcmd_merge((const char *[]){ path }, 1, NOWHERE, NULL));
	return 0;
}

// SPDX-License-Identifier: MIT
#include "read/why_page.h"

#include <strings.h>

#include <tracereel/export.h>

struct tcmd_error *why_check_page(const char *path)
{
	if (path && strcasecmp(strrchr(path, '.') ?: "", ".html") != 0)
		return cli_usage_error("-o writes a page, whose name must end with .html");
	return NULL;
}

static uint64_t time_in(const struct tcmd_rows *rows, size_t row, const char *column)
{
	union tcmd_cell cell = {};
	const char *name;

	for (size_t i = 0; (name = tcmd_rows_column(rows, i, NULL)); i++) {
		if (str_equal(name, column))
			tcmd_rows_cell(rows, row, i, &cell);
	}
	return cell.number;
}

/* Each finding, and a quarter of its length on either side. */
static void choose_window(const struct tcmd_rows *findings, struct tcmd_cursor_opts *opts)
{
	opts->from_ts = UINT64_MAX;
	for (size_t row = 0; row < tcmd_rows_count(findings); row++) {
		uint64_t from = time_in(findings, row, "ts"), to = time_in(findings, row, "end_ts");
		uint64_t margin = (to - from) / 4 + 1;

		opts->from_ts = MIN(opts->from_ts, from - MIN(from, margin));
		opts->to_ts = MAX(opts->to_ts, to + margin);
	}
}

struct tcmd_error *why_write_page(const struct input_args *input, const struct cli_words *pairs,
				  const struct tcmd_result *result, const char *path)
{
	/* Filters and CPUs chose what to explain, and must hide none of its causes. */
	struct tcmd_cursor_opts part = { sizeof(part), .buffers = input->opts.buffers,
					 .threads = input->opts.threads, .gaps = true };
	struct tcmd_export_opts opts = { sizeof(opts), &cli_observer, TCMD_EXPORT_HTML,
					 .findings = result,
					 .pairs = (const char *const *)pairs->items };
	struct tcmd_cursor *cursor = NULL;
	const struct tcmd_rows *findings;
	struct tcmd_error *err = tcmd_result_find_table(result, "findings", &findings);

	if (err)
		return err;
	if (!tcmd_rows_count(findings))
		return tcmd_error_create(TCMD_ERROR_NOT_FOUND,
					 "with no finding, %s was not written; "
					 "'trace-cmd export' makes a page of the whole trace",
					 path);
	choose_window(findings, &part);
	err = tcmd_cursor_open_many(input->readers, input->count, &part, &cursor);
	err = err ?: tcmd_export(cursor, &opts, path);
	tcmd_cursor_close(cursor);
	return err;
}

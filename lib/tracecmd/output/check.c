// SPDX-License-Identifier: MIT
#include "base/cleanup.h"
#include "base/io.h"
#include "base/opts.h"
#include "base/quote.h"
#include "event/catalog.h"
#include "print/print.h"
#include "private/check.h"

DEFINE_CLEANUP(struct print_set *, print_set_destroy)

struct tcmd_error *tcmd_check_formats(const struct tcmd_catalog *catalog,
				      const struct tcmd_report_opts *caller_opts, int fd)
{
	cleanup_with(print_set_destroy) struct print_set *set = NULL;
	cleanup_buf struct buf list = {};
	size_t failures = catalog->skipped_count;
	struct tcmd_report_opts opts;

	TRY(OPTS_LOAD(&opts, caller_opts));
	TRY(print_set_for_report(catalog, &opts, &set));
	for (size_t i = 0; i < catalog->event_count; i++) {
		const struct tcmd_event *event = &catalog->events[i];
		const char *problem = print_set_check(set, event);

		if (problem)
			buf_printf(&list, "%s:%s: %s\n", event->system, event->name, problem);
		failures += problem != NULL;
	}
	if (catalog->skipped_count)
		buf_printf(&list, "%zu more lack a name or an id\n", catalog->skipped_count);
	quote_controls(&list, 0, true);
	TRY(buf_error(&list));
	TRY(io_write(fd, list.data, list.len, "the list of formats"));
	if (!failures)
		return NULL;
	return error_new(UNSUPPORTED, "%zu of %zu event formats cannot be printed in full",
			 failures, catalog->event_count + catalog->skipped_count);
}

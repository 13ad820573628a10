// SPDX-License-Identifier: MIT
#include "base/io.h"
#include "event/catalog.h"
#include "event/btf/facts.h"
#include "private/check.h"
#include "private/kernel.h"
#include "trace-dat/meta/meta.h"
#include "tracefs/ftrace.h"
#include "tracefs/inventory.h"

static struct tcmd_error *add_format(struct dat_meta *meta, const char *event)
{
	cleanup_free char *system = strndup(event, strcspn(event, ":"));
	cleanup_buf struct buf text = {};

	if (!system)
		return error_nomem();
	TRY(ftrace_read(event_path("", event, "format"), &text));
	return dat_meta_add_format(meta, system, buf_str(&text), text.len);
}

struct tcmd_error *tcmd_kernel_check_formats(const struct tcmd_report_opts *opts, int fd)
{
	cleanup_dat_meta struct dat_meta *meta = NULL;
	cleanup_with(catalog_destroy) struct tcmd_catalog *catalog = NULL;
	cleanup_names struct names events = {};
	cleanup_buf struct buf kallsyms = {};

	TRY(ftrace_require(R_OK));
	TRY(dat_meta_create(&meta));
	TRY(inventory_events(&events));
	for (size_t i = 0; i < events.count; i++)
		TRY(add_format(meta, events.at[i]));
	/* Without symbols, the formats that need a kernel variable are listed. */
	tcmd_error_destroy(io_read_file("/proc/kallsyms", GIB, &kallsyms));
	TRY(dat_meta_set_text(meta, DAT_TEXT_KALLSYMS, buf_str(&kallsyms), kallsyms.len));
	TRY(facts_capture(meta, ""));
	TRY(catalog_create(meta, &catalog));
	return tcmd_check_formats(catalog, opts, fd);
}
